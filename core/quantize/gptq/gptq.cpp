#include "quantize/gptq/gptq.h"

#include <algorithm>

#include "ir/inference.h"
#include "ir/summary.h"
#include "quantize/gptq/drift.h"
#include "quantize/gptq/hessians.h"
#include "quantize/trials.h"
#include "quantize/weights.h"
#include "support/text.h"

namespace circlet {
namespace {

using Turn = std::vector<LayerPair>;

bool has_hessians(const Statistics& statistics) {
  return std::ranges::any_of(statistics.averages,
                             [](const auto& array) { return array.first.starts_with("hessian/"); });
}

// Only the samples tell how large a model with dynamic sizes is.
std::vector<Sample> samples_that_fit(const Draft& draft) {
  if (draft.samples.empty()) return {};
  const auto bytes = [](const Sample& sample) {
    size_t sum = 0;
    for (const Tensor& input : sample) sum += input.data.size();
    return sum;
  };
  const Sample& largest = *std::ranges::max_element(draft.samples, {}, bytes);
  Module sized = draft.model;
  for (size_t i = 0; Value* input : sized.main().inputs()) input->type.shape = largest.at(i++).shape();
  infer_shapes(sized.main());
  return spread_evenly(draft.samples,
                       gptq_samples_wanted(sized, draft.settings, static_cast<int>(draft.samples.size())));
}

class Gptq : public Stage {
 public:
  Gptq(Draft& draft, bool corrects_biases)
      : draft_(draft),
        corrects_biases_(corrects_biases),
        samples_(samples_that_fit(draft)),
        quantized_(quantize(draft.model, draft.statistics, draft.settings).module) {
    const bool replays = !samples_.empty() && Legs::suit(draft.model.main());
    for (int graph = 0; graph < std::ssize(quantized_.graphs); ++graph) {
      list_turns(graph);
      if (graph == 0 && replays) start_replays();
    }
    if (!samples_.empty() && replayed_turns_ < turns_.size()) record_hessians(replays ? 1 : 0);
    draft.notes.push_back({Note::Kind::kChoice, "",
                           samples_.empty() ? "GPTQ used the recorded Hessians."
                                            : formatted("GPTQ used {} of the samples.", samples_.size())});
    note_skipped();
  }

  bool step() override {
    if (agenda_.empty() && turn_ < turns_.size()) plan_turn();
    if (!agenda_.empty() && !agenda_.front()()) agenda_.pop_front();
    return !agenda_.empty() || turn_ < turns_.size();
  }

  Progress progress() const override {
    return {"Rounding with GPTQ", static_cast<int>(turn_), static_cast<int>(turns_.size())};
  }

 private:
  // The quantizer keeps the ids of nodes.
  void list_turns(int graph) {
    std::vector<const Node*> originals(quantized_.graphs[graph].node_id_limit());
    for (const Node& node : draft_.model.graphs[graph].nodes()) originals[node.id()] = &node;
    for (const Siblings& siblings : sibling_layers(quantized_.graphs[graph])) {
      Turn turn;
      for (const Node* plain : siblings) {
        const Node* original = originals[plain->id()];
        if (!plain->operand(1)->type.is_quantized() || !is_float(original->operand(1)->type.element))
          continue;
        const LayerPair layer{original, plain, statistics_key(graph, original->result().name), graph};
        const std::string reason = obstacle_to(*original);
        reason.empty() ? turn.push_back(layer) : skipped_[reason].push_back(layer.key);
      }
      if (!turn.empty()) turns_.push_back(std::move(turn));
    }
  }

  static std::string obstacle_to(const Node& layer) {
    if (layer.operand(1)->uses().size() > 1) return "other operators share the weights";
    if (WeightMatrix(layer).depth <= kMostHessianDepth) return "";
    return formatted("an output has more than {} weights", kMostHessianDepth);
  }

  void note_skipped() {
    for (const auto& [reason, keys] : std::exchange(skipped_, {})) {
      draft_.notes.push_back({Note::Kind::kChoice, keys[0],
                              formatted("GPTQ leaves {}{} to plain rounding: {}.", quote(keys[0]),
                                        and_more(keys.size() - 1), reason)});
    }
  }

  void start_replays() {
    const auto nodes = [&](const Node* LayerPair::* side) {
      std::vector<Siblings> turns;
      for (const Turn& turn : turns_) turns.emplace_back(std::from_range, turn | std::views::transform(side));
      return turns;
    };
    original_replay_.emplace(draft_.model, nodes(&LayerPair::original), samples_);
    quantized_replay_.emplace(quantized_, nodes(&LayerPair::plain), samples_);
    replayed_turns_ = turns_.size();
  }

  // For the layers that cannot be replayed.
  void record_hessians(int first_graph) {
    auto observer = std::make_shared<HessianObserver>(draft_.model, first_graph);
    auto interpreter =
        std::make_shared<Interpreter>(draft_.model, std::vector<ExecutionObserver*>{observer.get()});
    agenda_.emplace_back([this, observer, interpreter] {
      interpreter->reset_state();
      interpreter->run_in_place(samples_[recorded_.samples++]);
      if (recorded_.samples < std::ssize(samples_)) return true;
      recorded_.averages = observer->take(recorded_.samples);
      return false;
    });
  }

  // One phase at a time holds its packed weights.
  void plan_turn() {
    const Turn& turn = turns_[turn_];
    if (turn_ < replayed_turns_) {
      agenda_.emplace_back([this] { return original_replay_->step(); });
      agenda_.emplace_back([this] { return quantized_replay_->step(); });
      agenda_.emplace_back([this, &turn] { return observe(turn); });
    } else {
      set_objectives(turn, recorded_moments(samples_.empty() ? draft_.statistics : recorded_, turn[0].key,
                                            WeightMatrix(*turn[0].original)));
    }
    agenda_.emplace_back([this, group = size_t{0}]() mutable {
      if (group < objectives_.size() && !objectives_[group].step()) ++group;
      return group < objectives_.size();
    });
    for (int first_output = 0; const LayerPair& layer : turn) {
      agenda_.emplace_back([this, &layer, first_output] { return round(layer, first_output); });
      first_output += WeightMatrix(*layer.original).group_rows();
    }
    agenda_.emplace_back([this] {
      objectives_.clear();
      if (++turn_ == turns_.size()) note_skipped();
      return false;
    });
  }

  bool observe(const Turn& turn) {
    if (!observer_) observer_.emplace(turn, *original_replay_, *quantized_replay_, samples_.size());
    if (observer_->step()) return true;
    std::vector<Moments> moments = observer_->take();
    observer_.reset();
    set_objectives(turn, std::move(moments));
    return false;
  }

  void set_objectives(const Turn& turn, std::vector<Moments> groups) {
    const bool have_biases = corrects_biases_ && std::ranges::all_of(turn, [](const LayerPair& layer) {
                               return layer.plain->operand("bias");
                             });
    for (Moments& moments : groups) objectives_.emplace_back(std::move(moments), have_biases);
  }

  bool round(const LayerPair& layer, int first_output) {
    if (!rounder_) {
      if (objectives_.empty() || !std::ranges::all_of(objectives_, &Objective::is_usable)) {
        skipped_["the samples gave it no input, or one that is not finite"].push_back(layer.key);
        return false;
      }
      rounder_.emplace(layer, objectives_, first_output);
    }
    if (rounder_->step()) return true;
    install(layer, draft_.weights[layer.key] = rounder_->take());
    draft_.gains.push_back(rounder_->gain());
    rounder_.reset();
    return false;
  }

  // So that later layers see what this one will give. The interpreter rounds a float bias as the quantizer
  // will.
  void install(const LayerPair& layer, const LayerWeights& chosen) {
    Graph& graph = quantized_.graphs[layer.graph];
    Node& node = *layer.plain->result().producer();
    Value& rounded_plainly = *node.operand(1);
    node.set_operand(1, &graph.add_constant("", chosen.codes));
    graph.erase_if_unused(rounded_plainly);

    node.set_operand(bias_position(node), &graph.add_constant("", Tensor::list(chosen.bias)));
  }

  Draft& draft_;
  const bool corrects_biases_;
  const std::vector<Sample> samples_;
  Module quantized_;  // Plainly at first, and by GPTQ up to the current turn.
  std::vector<Turn> turns_;
  size_t replayed_turns_ = 0;
  std::optional<Replay> original_replay_;
  std::optional<Replay> quantized_replay_;
  Statistics recorded_;
  std::map<std::string, std::vector<std::string>> skipped_;  // Layers, by the reason.

  size_t turn_ = 0;
  std::deque<std::function<bool()>> agenda_;  // Each is called until it gives false.
  std::optional<DriftObserver> observer_;
  std::vector<Objective> objectives_;  // By group.
  std::optional<LayerRounder> rounder_;
};

}  // namespace

bool wants_gptq(const QuantizeSettings& settings) {
  if (settings.rounding) return settings.rounding == Rounding::kGptq;
  const auto has_four_bits = [](const LayerSettings& layer) {
    return bits_of(layer.weights.value_or(layer.activations)) == 4;
  };
  return bits_of(settings.weight_type()) == 4 || std::ranges::any_of(settings.layers, has_four_bits);
}

int gptq_samples_wanted(const Module& module, const QuantizeSettings& settings, int available) {
  if (!wants_gptq(settings)) return 0;
  constexpr int64_t kMultiplyAdds = 100'000'000'000;
  const int64_t in_time =
      std::clamp<int64_t>(kMultiplyAdds / (summarize(module).multiply_adds + 1), 128, 1024);
  // The float model and the quantized one each hold their tensors, beside the sample itself.
  int64_t bytes = 1 + 2 * Legs(module.main(), sibling_layers(module.main())).peak_bytes();
  for (const Value* input : module.main().inputs()) bytes += 4 * input->shape().settled().count();
  return static_cast<int>(
      std::min({int64_t{available}, in_time, std::max<int64_t>(kGptqActivationBytes / bytes, 1)}));
}

std::unique_ptr<Stage> gptq_stage(Draft& draft, bool corrects_biases) {
  if (!wants_gptq(draft.settings)) return nullptr;
  if (!draft.samples.empty() || has_hessians(draft.statistics))
    return std::make_unique<Gptq>(draft, corrects_biases);
  require(!draft.settings.rounding, "GPTQ needs samples: give --data, or --stats from `calibrate --hessian`");
  draft.notes.push_back({Note::Kind::kChoice, "",
                         "Four-bit weights were rounded to the nearest, which loses much; with --data, or "
                         "--stats from `calibrate --hessian`, GPTQ keeps far more."});
  return nullptr;
}

}  // namespace circlet
