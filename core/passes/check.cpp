#include "passes/check.h"

#include <algorithm>
#include <cmath>

#include "interpreter/folding.h"
#include "interpreter/interpreter.h"
#include "ir/operator.h"
#include "passes/seeded_inputs.h"
#include "support/text.h"

namespace circlet {
namespace {

using KnownTensors = Evaluator<Tensor>::Values;

constexpr int kEnoughElements = 16;
constexpr int64_t kMostElements = int64_t{1} << 25;
constexpr int kCroppedSide = 8;

// Adds the wanted values, and all that they need, to `known`.
std::vector<Tensor> compute(const std::vector<Value*>& wanted, KnownTensors& known) {
  Evaluator<Tensor> evaluator({.universal = run_operator, .source = &Value::constant}, known);
  std::vector<Tensor> results;
  for (const Value* value : wanted) results.push_back(evaluator.evaluate(*value));
  return results;
}

Tensor next_codes(const Tensor& tensor, int step) {
  const CodeRange range = code_range(tensor.type.element);
  std::vector<int64_t> codes = tensor.integers();
  for (int64_t& code : codes) code = std::clamp(code + step, range.min, range.max);
  return Tensor::from_integers(tensor.type, codes);
}

bool is_inexact(const Type& type) { return is_float(type.element) || type.is_quantized(); }

// Whether the operator does the same at each pixel, so that a small picture tests it as well as a large one.
bool is_same_at_each_pixel(const Node* node) {
  if (node->code() == Code::CONV_2D || node->code() == Code::DEPTHWISE_CONV_2D)
    return node->operand(1)->is_constant();
  return definition_of(*node).is_elementwise &&
         std::ranges::all_of(node->operands(), [](const Value* operand) {
           const Shape& shape = operand->shape();
           return operand->is_constant() ? shape.rank() == 0 || shape.count() == shape[-1]
                                         : shape.rank() == 4;
         });
}

class RewriteCheck {
 public:
  RewriteCheck(const Match& match, const std::vector<Value*>& results, bool may_crop, int64_t& elements_left)
      : match_(match),
        results_(results),
        may_crop_(may_crop),
        elements_left_(elements_left),
        random_(match.root().id()) {}

  bool run() {
    for (const InputStyle& style : kInputStyles) {
      if (try_style(style) && (compared_ >= kEnoughElements || match_.shape().count() == 0)) return true;
      may_crop_ = false;
    }
    return compared_ > 0;
  }

 private:
  // Whether the original ran, and gave only finite results.
  bool try_style(const InputStyle& style) {
    KnownTensors original;
    std::vector<Tensor> expected;
    try {
      original = inputs_ = draw_inputs(style);
      expected = compute(match_.root().results(), original);
    } catch (const Error&) {
      return false;
    }
    // The graph may know more than the match: a computed shape is not just any shape.
    for (const auto& [value, tensor] : original) {
      if (!may_crop_ && !tensor.shape().agrees_with(value->shape())) return false;
    }
    KnownTensors rewritten = inputs_;
    const std::vector<Tensor> actual = compute(results_, rewritten);
    bool finite = true;
    for (int i = 0; i < std::ssize(actual); ++i) finite &= compare(i, actual[i], expected[i], original);
    return finite;
  }

  KnownTensors draw_inputs(const InputStyle& style) {
    KnownTensors inputs;
    for (const Node* node : match_.nodes()) {
      for (const Value* operand : node->operands()) {
        if (!operand || operand->is_constant() || inputs.contains(operand)) continue;
        if (std::ranges::contains(match_.nodes(), operand->producer())) continue;
        Shape shape = operand->shape();
        std::ranges::replace(shape, kDynamic, style.dynamic_size);
        for (int axis = 1; may_crop_ && axis <= 2; ++axis) shape[axis] = std::min(shape[axis], kCroppedSide);
        const int64_t elements =
            std::max(shape.count(), may_crop_ ? 0 : node->result().shape().settled().count());
        require(elements <= std::min(kMostElements, elements_left_), "too large to check");
        elements_left_ -= elements;
        inputs.emplace(operand, seeded_tensor(operand->type.with_shape(shape), style,
                                              node->code() == Code::SQRT, random_));
      }
    }
    return inputs;
  }

  bool compare(int result, const Tensor& actual, const Tensor& expected, const KnownTensors& original) {
    if (actual.shape() != expected.shape())
      fail("the shape is {} instead of {}", to_string(actual.shape()), to_string(expected.shape()));
    if (!is_inexact(expected.type)) {
      require(actual.data == expected.data, "the values differ");
      compared_ += expected.count();
      return true;
    }
    const std::vector<float> got = actual.reals();
    const std::vector<float> wanted = expected.reals();
    const float step = expected.type.is_quantized() ? finite_peak(expected.type.quantization.scale) : 0;
    float tolerance = 1.01F * step + 1e-5F * finite_peak(wanted);
    bool widened = false;
    bool finite = true;
    for (size_t i = 0; i < wanted.size(); ++i) {
      finite &= std::isfinite(wanted[i]);
      if (!std::isfinite(wanted[i])) continue;
      ++compared_;
      const float excess = std::abs(got[i] - wanted[i]) - 1e-4F * std::abs(wanted[i]);
      if (excess > tolerance && !std::exchange(widened, true))
        tolerance += sensitivity(result, wanted, original);
      require(excess <= tolerance, "element {} is {} instead of {}", i, got[i], wanted[i]);
    }
    return finite;
  }

  // How much rounding alone may move a result of the original: more where terms cancel or a function is
  // steep.
  float sensitivity(int result, const std::vector<float>& wanted, const KnownTensors& original) {
    float most = 0;
    for (const Node* node : match_.nodes())
      most = std::max(most, is_float(node->result().type.element)
                                ? 1e-6F * finite_peak(original.at(&node->result()).reals())
                                : 0);
    for (int trial = 0; trial < 4; ++trial) {
      KnownTensors nudged = inputs_;
      // A fused operator no longer rounds to the grid of the tensor in between.
      for (const Node* node : match_.nodes() | std::views::drop(1)) {
        const Tensor& between = original.at(&node->result());
        if (between.type.element == Element::INT16 && between.type.is_quantized())
          nudged[&node->result()] = next_codes(between, trial % 2 * 2 - 1);
      }
      for (auto& [value, tensor] : nudged) {
        if (tensor.type.element != Element::FLOAT32) continue;
        std::vector<float> reals = tensor.reals();
        for (size_t i = 0; i < reals.size(); ++i) reals[i] *= 1 + Random(i * 4 + trial).real(-1e-4F, 1e-4F);
        tensor = Tensor::from_reals(tensor.type, reals);
      }
      std::vector<float> change = compute(match_.root().results(), nudged)[result].reals();
      std::ranges::transform(change, wanted, change.begin(), std::minus());
      most = std::max(most, finite_peak(change));
    }
    return most;
  }

  const Match& match_;
  const std::vector<Value*>& results_;
  bool may_crop_;
  int64_t& elements_left_;
  Random random_;
  KnownTensors inputs_;
  int64_t compared_ = 0;
};

}  // namespace

bool check_rewrite(const Match& match, const std::vector<Node*>& new_nodes,
                   const std::vector<Value*>& results, int64_t& elements_left) {
  std::vector<const Node*> nodes = match.nodes();
  nodes.insert(nodes.end(), new_nodes.begin(), new_nodes.end());
  const auto is_in_reach = [](const Node* node) {
    return can_run(*node) && !has_effects(*node) && node->result().shape().settled().count() <= kMostElements;
  };
  if (!std::ranges::all_of(nodes, is_in_reach)) return false;
  return RewriteCheck(match, results, std::ranges::all_of(nodes, is_same_at_each_pixel), elements_left).run();
}

}  // namespace circlet
