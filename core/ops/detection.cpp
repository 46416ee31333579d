// Operators that choose among overlapping boxes.
#include <cmath>

#include "ops/custom_options.h"
#include "ops/sizes.h"
#include "ops/widening.h"

namespace circlet {
namespace {

// Two opposite corners, as y, x, y, x.
using Box = std::array<float, 4>;

std::span<Box> boxes_in(const Slot& slot) {
  const std::span<float> floats = slot.values<float>();
  return {reinterpret_cast<Box*>(floats.data()), floats.size() / 4};
}

// The intersection over the union.
float overlap(const Box& a, const Box& b) {
  float area_a = 1, area_b = 1, shared = 1;
  for (const int axis : {0, 1}) {
    const auto [low_a, high_a] = std::minmax(a[axis], a[axis + 2]);
    const auto [low_b, high_b] = std::minmax(b[axis], b[axis + 2]);
    area_a *= high_a - low_a;
    area_b *= high_b - low_b;
    shared *= std::max(0.F, std::min(high_a, high_b) - std::max(low_a, low_b));
  }
  return area_a > 0 && area_b > 0 ? shared / (area_a + area_b - shared) : 0;
}

struct Candidate {
  int box;
  float score;
  int label = 0;
};

// Takes the best box that is left, drops those that overlap it, and so on.
struct Suppression {
  int most;
  float overlap_limit;      // A box that overlaps a chosen one this much is dropped.
  float score_limit;        // So is one that scores no more than this.
  float sigma = 0;          // If positive, a smaller overlap o multiplies the score by exp(−o² / 2σ).
  bool may_repeat = false;  // A chosen box stays a candidate.

  std::vector<Candidate> choose(std::span<const Box> boxes, std::vector<Candidate> left) const {
    const auto is_weak = [&](const Candidate& candidate) { return !(candidate.score > score_limit); };
    std::erase_if(left, is_weak);
    const size_t wanted = std::min<size_t>(std::max(most, 0), left.size());
    std::vector<Candidate> chosen;
    while (chosen.size() < wanted && !left.empty()) {
      const auto best = std::ranges::max_element(left, {}, &Candidate::score);
      chosen.push_back(*best);
      if (!may_repeat) left.erase(best);
      for (Candidate& other : left) {
        const float shared = overlap(boxes[chosen.back().box], boxes[other.box]);
        if (sigma > 0) other.score *= std::exp(-0.5F / sigma * shared * shared);
        if (shared >= overlap_limit) other.score = score_limit;
      }
      std::erase_if(left, is_weak);
    }
    return chosen;
  }
};

float scalar(const Slot& slot) {
  require(slot.count() == 1, "a threshold is not a scalar");
  return slot.values<float>()[0];
}

// The results are the chosen indices, for version 5 their scores, and their number. Zeros fill them up.
Run suppress(const Call& call) {
  return [call] {
    const Slot* sigma = call.optional(5);
    const float overlap_limit = scalar(call.operand("overlap_threshold"));
    // In LiteRT, what drops a chosen box is its overlap with itself.
    const Suppression suppression{call.result().shape()[0], overlap_limit,
                                  scalar(call.operand("score_threshold")), sigma ? scalar(*sigma) : 0,
                                  overlap_limit > 1};
    std::vector<Candidate> all;
    for (const float score : call.operand("scores").values<float>())
      all.push_back({static_cast<int>(all.size()), score});
    const std::vector<Candidate> chosen = suppression.choose(boxes_in(call.operand("boxes")), std::move(all));
    for (const Slot* result : call.results) std::fill_n(result->data, result->byte_size, 0);
    call.results.back()->values<int64_t>()[0] = std::ssize(chosen);
    std::ranges::transform(chosen, call.result(0).values<int64_t>().begin(), &Candidate::box);
    if (sigma) std::ranges::transform(chosen, call.result(1).values<float>().begin(), &Candidate::score);
  };
}

std::vector<Shape> suppression_shapes(const Call& call) {
  expect_shape(call, "scores", {expect_shape(call, "boxes", {kDynamic, 4})[0]});
  const Shape chosen = known_integers(call, "most", 1) ? shape_in(call.operand("most")) : Shape{kDynamic};
  if (call.optional(5)) return {chosen, chosen, {}};
  return {chosen, {}};
}

Operator suppression(Code code) {
  std::vector<Operand> operands{"boxes", "scores", operand::parameter("most"), "overlap_threshold",
                                "score_threshold"};
  if (code == Code::NON_MAX_SUPPRESSION_V5) operands.emplace_back("sigma");
  return {
      .code = code,
      .operands = std::move(operands),
      .shape = suppression_shapes,
      .element =
          [](const Call& call, int result) {
            return result == 1 && call.optional(5) ? Element::FLOAT32 : Element::INT32;
          },
      .kernel = widening(suppress),
  };
}

const Operator kSuppressions[] = {suppression(Code::NON_MAX_SUPPRESSION_V4),
                                  suppression(Code::NON_MAX_SUPPRESSION_V5)};

// Sorts the `count` best to the front, equals in their old order, and drops the rest.
void keep_best(std::vector<Candidate>& candidates, size_t count) {
  std::erase_if(candidates, [](const Candidate& candidate) { return std::isnan(candidate.score); });
  std::ranges::stable_sort(candidates, std::greater(), &Candidate::score);
  candidates.resize(std::min(count, candidates.size()));
}

// The last stage of an SSD detector: decodes boxes against their anchors, and chooses among them.
class Detector {
 public:
  explicit Detector(const Call& call) : call_(call) {
    const CustomOptions options(*call.node);
    classes_ = options.integer("num_classes");
    most_ = options.integer("max_detections");
    labels_a_box_ = options.integer("max_classes_per_detection");
    is_by_class_ = options.flag("use_regular_nms");
    scales_ = {options.real("y_scale"), options.real("x_scale"), options.real("h_scale"),
               options.real("w_scale")};
    // Here a box at either threshold stays.
    suppression_ = {is_by_class_ ? options.integer("detections_per_class", 100) : most_,
                    std::nextafter(options.real("nms_iou_threshold"), INFINITY),
                    std::nextafter(options.real("nms_score_threshold"), -INFINITY)};
    require(classes_ > 0 && most_ >= 0 && labels_a_box_ > 0,
            "its numbers of classes and detections are not positive");

    const Shape encodings = expect_shape(call, "encodings", {1, kDynamic, kDynamic});
    const int columns = expect_shape(call, "scores", {1, encodings[1], kDynamic})[2];
    expect_shape(call, "anchors", {encodings[1], 4});
    require(encodings[2] == kDynamic || encodings[2] >= 4, "a box needs four numbers");
    require(columns == kDynamic || columns == classes_ || columns - 1 == classes_,
            "it has {} scores for {} classes", columns, classes_);
  }

  // Of the boxes, their classes, their scores and their number.
  std::vector<Shape> shapes() const {
    const int rows = size_product(most_, labels_a_box_);
    return {{1, rows, 4}, {1, rows}, {1, rows}, {1}};
  }

  void operator()() {
    decode_boxes();
    for (const Slot* result : call_.results) std::ranges::fill(result->values<float>(), 0);
    const std::vector<Candidate> chosen = is_by_class_ ? choose_by_class() : choose_by_best_class();
    for (size_t i = 0; i < chosen.size(); ++i) {
      size_t row = is_by_class_ ? i : i * labels_a_box_;
      for (const Candidate& found : is_by_class_ ? std::vector{chosen[i]} : best_labels(chosen[i].box)) {
        boxes_in(call_.result(0))[row] = boxes_[found.box];
        call_.result(1).values<float>()[row] = static_cast<float>(found.label);
        call_.result(2).values<float>()[row++] = found.score;
      }
    }
    call_.result(3).values<float>()[0] = static_cast<float>(chosen.size());
  }

 private:
  // An anchor is a centre and a size. An encoding is a shift in units of that size, and a logarithm of
  // growth.
  void decode_boxes() {
    const Slot& encodings = call_.operand("encodings");
    const float* encoding = encodings.values<float>().data();
    boxes_.clear();
    for (const Box& anchor : boxes_in(call_.operand("anchors"))) {
      Box& box = boxes_.emplace_back();
      for (const int axis : {0, 1}) {
        const float centre = encoding[axis] / scales_[axis] * anchor[axis + 2] + anchor[axis];
        const float half = std::exp(encoding[axis + 2] / scales_[axis + 2]) * anchor[axis + 2] / 2;
        box[axis] = centre - half;
        box[axis + 2] = centre + half;
      }
      encoding += encodings.shape()[2];
    }
  }

  // A first column for the background is left out.
  std::span<const float> scores_of(int box) const {
    const Slot& scores = call_.operand(1);
    return scores.values<float>().first((box + 1) * scores.shape()[2]).last(classes_);
  }

  std::vector<Candidate> best_labels(int box) const {
    std::vector<Candidate> labels;
    for (const float score : scores_of(box)) labels.push_back({box, score, static_cast<int>(labels.size())});
    keep_best(labels, labels_a_box_);
    return labels;
  }

  std::vector<Candidate> choose_by_best_class() const {
    std::vector<Candidate> all(boxes_.size());
    for (int box = 0; box < std::ssize(all); ++box) all[box] = {box, std::ranges::max(scores_of(box))};
    return suppression_.choose(boxes_, std::move(all));
  }

  std::vector<Candidate> choose_by_class() const {
    std::vector<Candidate> chosen, all(boxes_.size());
    for (int label = 0; !all.empty() && label < classes_; ++label) {
      for (int box = 0; box < std::ssize(all); ++box) all[box] = {box, scores_of(box)[label], label};
      std::ranges::copy(suppression_.choose(boxes_, all), std::back_inserter(chosen));
    }
    keep_best(chosen, most_);
    return chosen;
  }

  Call call_;
  int classes_, most_, labels_a_box_;
  bool is_by_class_;
  Box scales_;
  Suppression suppression_;
  std::vector<Box> boxes_;
};

const Operator kDetectionPostProcess{
    .code = Opcode::custom("TFLite_Detection_PostProcess"),
    .operands = {"encodings", "scores", "anchors"},
    .shape = [](const Call& call) { return Detector(call).shapes(); },
    .element = always<Element::FLOAT32>,
    .kernel = [](const Call& call) -> Run { return Detector(call); },
};

}  // namespace
}  // namespace circlet
