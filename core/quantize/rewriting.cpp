#include "quantize/rewriting.h"

#include "ops/layer_geometry.h"
#include "quantize/bias_correction.h"
#include "quantize/operands.h"
#include "quantize/ranges.h"
#include "quantize/runtimes.h"
#include "quantize/tables.h"
#include "quantize/weights.h"
#include "support/text.h"

namespace circlet {
namespace {

class PlanWriter {
 public:
  PlanWriter(Graph& graph, const CalibratedGraph& subject, const QuantizationPlan& plan,
             const QuantizeSettings& settings, const ChosenWeights& chosen, std::vector<Note>& notes)
      : graph_(graph),
        subject_(subject),
        plan_(plan),
        settings_(settings),
        chosen_(chosen),
        notes_(notes),
        is_tflite_(is_tflite(rules_for(settings))) {}

  void run() {
    std::vector<Node*> nodes;
    for (Node& node : graph_.nodes()) nodes.push_back(&node);
    // Layers first, while they still have the float types that their geometry is checked on.
    for (Node* node : nodes) {
      if (!is_layer(*node) || plan_.precisions[node->id()].weights == Element::FLOAT32) continue;
      in_context([&] { return describe(*node); }, [&] { write_layer(*node); });
    }
    for (Value& value : graph_.values()) {
      if (is_activation(value) && was_float(value)) retype(value);
    }
    for (Node* node : nodes) connect(*node);
    for (int position = 0; position < std::ssize(plan_.outputs); ++position) connect_output(position);
    std::vector<Node*> lookups;
    for (Node* node : nodes) {
      const Precision precision = plan_.precisions[node->id()];
      if (precision.is_float() && precision.weights != Element::FLOAT32 && is_table_lookup(*node))
        lookups.push_back(node);
      drop_if_idle(*node);
    }
    quantize_tables(graph_, lookups);
    release_replaced_constants();
    note_large_biases();
  }

 private:
  bool was_float(const Value& value) const {
    return value.id() < std::ssize(plan_.writes) &&
           (value.type.element == Element::FLOAT32 || !plan_.writes[value.id()].is_float());
  }

  void retype(Value& value) {
    const Coding coding = plan_.writes[value.id()];
    if (!coding.is_float()) value.type = coding.type(value.shape());
    if (!settings_.save_ranges) return;
    const Range range = choose_range(subject_.seen(value), settings_.ranges, coding.element);
    if (range.is_empty()) return;
    value.type.quantization.min = {range.min};
    value.type.quantization.max = {range.max};
  }

  // Readers that need the same codes share them.
  Value& constant_like(Value& original, Tensor codes) {
    std::vector<Value*>& forms = forms_[original.id()];
    for (Value* form : forms) {
      if (form->constant() == codes) return *form;
    }
    forms.push_back(&graph_.add_constant(original.name, std::move(codes)));
    return *forms.back();
  }

  void write_layer(Node& layer) {
    const Precision precision = plan_.precisions[layer.id()];
    const int input = definition_of(layer).position_of("input");
    const float input_scale = precision.is_float() ? 0 : plan_.reads[layer.id()][input].grid.scale;
    const auto found = chosen_.find(subject_.key_of(layer.result()));
    const LayerWeights* chosen = found == chosen_.end() ? nullptr : &found->second;
    const std::vector<float> own_bias = bias_of(layer);
    std::vector<float> bias = chosen && !chosen->bias.empty() ? chosen->bias : own_bias;

    const auto [codes, coarsened] =
        round_layer(layer, precision, bias, input_scale, chosen ? &chosen->codes : nullptr);
    if (coarsened > 0) large_biases_.emplace_back(subject_.key_of(layer.result()), coarsened);
    // Means are kept by channel only in the main graph.
    if (settings_.correct_biases.value_or(false) && subject_.index == 0 && !(chosen && !chosen->bias.empty()))
      correct_bias(layer, codes, subject_.seen(*layer.operand(input)), bias);
    layer.set_operand(1, &constant_like(*layer.operand(1), codes));
    if (layer.options.has("weights_format")) layer.options.set("weights_format", 0);
    // LiteRT would otherwise round the layer's input too, as it runs.
    if (precision.is_float() && is_tflite_ && !codes.type.quantization.blocks)
      layer.set_operand(1, &converted(*layer.operand(1), {}, &layer));

    Value* const old = layer.operand(bias_position(layer));
    // Runtimes demand a bias of a quantized convolution.
    const bool needs_one = layer.code() == Code::CONV_2D || layer.code() == Code::DEPTHWISE_CONV_2D;
    if (bias == own_bias && (precision.is_float() || (!old && !needs_one))) return;
    Tensor stored = precision.is_float() ? Tensor::list(bias)
                                         : bias_codes(bias, input_scale, codes.type, precision.activations);
    layer.set_operand(bias_position(layer),
                      old ? &constant_like(*old, std::move(stored))
                          : &graph_.add_constant(layer.result().name + "/bias", std::move(stored)));
  }

  Tensor codes_for(const Node& node, int position, Coding coding) const {
    const Tensor reals = as_floats(node.operand(position)->constant());
    const Shape& shape = reals.shape();
    const bool has_channel_values =
        definition_of(node).operand_at(position).kind == Operand::Kind::kChannelValues && shape.rank() > 0 &&
        shape[-1] == shape.count();
    if (has_channel_values && !is_tflite_ && plan_.precisions[node.id()].granularity == Granularity::kChannel)
      return channel_value_codes(reals, coding.element);
    // Fast kernels take a constant right operand as weights.
    if (node.code() == Code::BATCH_MATMUL && position == 1)
      coding.grid = weight_grid(Range::of(reals), coding.element);
    return round_to(coding.type(shape), reals.values<float>());
  }

  void connect(Node& node) {
    const std::vector<Coding>& reads = plan_.reads[node.id()];
    const Operator* definition = find_definition(node.opcode);
    if (definition && definition->reads_only_shapes) return;
    if (node.code() == Code::QUANTIZE &&
        can_convert(source_of(*node.operand(0)), Coding::of(node.result().type)))
      return node.set_operand(0, &source_of(*node.operand(0)));
    for (int position = 0; position < std::ssize(node.operands()); ++position) {
      Value* const operand = node.operand(position);
      if (!operand || !was_float(*operand)) continue;
      const Coding coding = position < std::ssize(reads) ? reads[position] : Coding{};
      if (!operand->is_constant()) {
        node.set_operand(position, &converted(*operand, coding, &node));
      } else if (!coding.is_float()) {
        node.set_operand(position, &constant_like(*operand, codes_for(node, position, coding)));
      }
    }
    // TFLite's default means scales that are powers of two.
    if (is_tflite_ && plan_.precisions[node.id()].activations == Element::INT16 &&
        node.options.has("pot_scale_int16"))
      node.options.set("pot_scale_int16", false);
  }

  void connect_output(int position) {
    Value& value = *graph_.outputs()[position];
    const Coding coding = plan_.outputs[position];
    if (!was_float(value) || (value.is_constant() && coding.is_float())) return;
    Value& output = value.is_constant()
                        ? constant_like(value, round_to(coding.type(value.shape()), value.constant().reals()))
                        : converted(value, coding, nullptr);
    graph_.set_output(position, output);
    if (settings_.keep_output_names && value.producer() && !value.is_output() && !output.is_input())
      output.name = std::exchange(value.name, value.name + "_unconverted");
  }

  // The codes that a float tensor was made from, in a model that was partly quantized; or else itself.
  static Value& source_of(Value& value) {
    const Node* producer = value.producer();
    const bool is_decoded = producer && producer->code() == Code::DEQUANTIZE &&
                            !Coding::of(producer->operand(0)->type).is_float();
    return is_decoded ? *producer->operand(0) : value;
  }

  // With one Quantize. TFLite has none between uint8 and int16.
  bool can_convert(const Value& value, Coding coding) const {
    const auto is_pair = [&](Element from, Element to) {
      return value.type.element == from && coding.element == to;
    };
    return !coding.is_float() && !(is_tflite_ && (is_pair(Element::UINT8, Element::INT16) ||
                                                  is_pair(Element::INT16, Element::UINT8)));
  }

  Value& converted(Value& value, Coding coding, Node* reader) {
    if (Coding::of(value.type) == coding && !value.is_constant()) return value;
    Value* source = &source_of(value);
    if (source != &value && Coding::of(source->type) == coding) return *source;
    for (Value* form : forms_[value.id()]) {
      if (Coding::of(form->type) == coding) return *form;
    }
    if (!coding.is_float() && !can_convert(*source, coding)) source = &converted(value, {}, reader);
    Value& form = graph_.add_value(value.name + (coding.is_float() ? "_Dequantize" : "_Quantize"),
                                   coding.type(value.shape()));
    form.stored = value.stored;
    Node& conversion =
        graph_.add_node(coding.is_float() ? Code::DEQUANTIZE : Code::QUANTIZE, {source}, {&form}, reader);
    if (const Node* neighbour = reader ? reader : value.producer()) conversion.origins = neighbour->origins;
    forms_[value.id()].push_back(&form);
    return form;
  }

  // The conversions of a partly quantized model that are no longer needed.
  void drop_if_idle(Node& node) {
    if (node.code() != Code::QUANTIZE && node.code() != Code::DEQUANTIZE) return;
    Value& result = node.result();
    if (node.operand(0)->type.same_encoding(result.type) && !result.is_output())
      graph_.replace_all_uses(result, *node.operand(0));
    if (result.is_read()) return;
    graph_.erase(node);
    graph_.erase_if_unused(result);
  }

  void release_replaced_constants() {
    std::vector<Value*> replaced;
    for (Value& value : graph_.values()) {
      if (value.is_constant() && forms_.contains(value.id())) replaced.push_back(&value);
    }
    for (Value* value : replaced) graph_.erase_if_unused(*value);
  }

  void note_large_biases() {
    if (large_biases_.empty()) return;
    int channels = 0;
    for (const int count : large_biases_ | std::views::values) channels += count;
    notes_.push_back(
        {Note::Kind::kLargeBias, large_biases_[0].first,
         formatted("The bias of {}{} would have overflowed where it dwarfs the weights ({} channels in all); "
                   "those weights got a coarser scale instead.",
                   quote(large_biases_[0].first), and_more(large_biases_.size() - 1), channels)});
  }

  Graph& graph_;
  const CalibratedGraph& subject_;
  const QuantizationPlan& plan_;
  const QuantizeSettings& settings_;
  const ChosenWeights& chosen_;
  std::vector<Note>& notes_;
  const bool is_tflite_;
  std::vector<std::pair<std::string, int>> large_biases_;  // Layers, with their numbers of channels.
  std::map<int, std::vector<Value*>> forms_;               // By value id: the same reals in other codings.
};

}  // namespace

void apply_plan(Graph& graph, const CalibratedGraph& subject, const QuantizationPlan& plan,
                const QuantizeSettings& settings, const ChosenWeights& chosen, std::vector<Note>& notes) {
  PlanWriter(graph, subject, plan, settings, chosen, notes).run();
}

}  // namespace circlet
