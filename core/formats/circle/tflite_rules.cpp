#include "formats/circle/tflite_rules.h"

#include <algorithm>
#include <map>

#include "passes/rules/tflite.h"
#include "support/text.h"

namespace circlet {
namespace {

constexpr std::string_view kLowerIt = "lower it with `circlet optimize --lower_for_tflite`";
constexpr std::string_view kKeepCircle = "no pass lowers it, so save the model as .circle";

// The first offender of each kind, with its remedy.
class Offences {
 public:
  void add(const std::string& kind, const std::string& where, std::string_view remedy) {
    lines_.try_emplace(kind, formatted("{}: {}; {}", where, kind, remedy));
  }
  void report() const {
    require(lines_.empty(), "TFLite cannot express {}", join(lines_ | std::views::values, "\n  and "));
  }

 private:
  std::map<std::string, std::string> lines_;
};

void check_for_tflite(const Node& node, Offences& offences) {
  using enum schema::BuiltinOperator;
  const Code code = node.code();
  if (code < ADD) {
    const bool lowers = code == INSTANCE_NORM || code == RMS_NORM || code == ROPE || code == GRU;
    offences.add(node.opcode.name() + " exists only in Circle", describe(node),
                 lowers ? kLowerIt : kKeepCircle);
  }
  if (is_cropping_transpose_conv(node))
    offences.add("a TRANSPOSE_CONV whose size does not follow from its input runs only in Circle",
                 describe(node), kLowerIt);
  using Layout = schema::FullyConnectedOptionsWeightsFormat;
  if (code == FULLY_CONNECTED &&
      node.options.choice<Layout>("weights_format") == Layout::SHUFFLED16x1FLOAT32) {
    offences.add("SHUFFLED16x1FLOAT32 weights exist only in Circle", describe(node), kLowerIt);
  }
}

void check_for_tflite(const Value& value, Offences& offences) {
  const auto offend = [&](const std::string& what) {
    offences.add(what + " exists only in Circle", "tensor " + quote(value.name), kKeepCircle);
  };
  if (value.type.element < Element::FLOAT32) {
    offend(name_of(value.type.element));
  } else if (value.type.quantization.mx_axis) {
    offend("MX quantization");
  }
  if (value.stored.huffman_coded) offend("Huffman coding");
}

// Zeros, in the type and with the scales (input scale × weight scale) that the kernels check for.
Tensor zero_bias(const Type& input, const Type& filter, int channels) {
  Type type{Element::FLOAT32, {channels}};
  if (input.is_quantized() && !input.quantization.scale.empty()) {
    type.element = input.element == Element::INT16 ? Element::INT64 : Element::INT32;
    for (const float scale : filter.quantization.scale)
      type.quantization.scale.push_back(scale * input.quantization.scale[0]);
  }
  return {type, Bytes(std::vector<uint8_t>(type.byte_size()))};
}

void add_missing_bias(Graph& graph, Node& node) {
  const bool is_depthwise = node.code() == Code::DEPTHWISE_CONV_2D;
  if ((node.code() != Code::CONV_2D && !is_depthwise) || node.operand(2) || !node.operand(0) ||
      !node.operand(1))
    return;
  const Type& filter = node.operand(1)->type;
  const Tensor bias = zero_bias(node.operand(0)->type, filter, filter.shape[is_depthwise ? 3 : 0]);
  node.set_operand(2, &graph.add_constant(node.result().name + "/bias", bias));
}

}  // namespace

Module adapted_to_tflite(Module module) {
  Offences offences;
  for (Graph& graph : module.graphs) {
    for (const Value& value : graph.values()) check_for_tflite(value, offences);
    for (Node& node : graph.nodes()) {
      check_for_tflite(node, offences);
      in_context([&] { return describe(node); }, [&] { add_missing_bias(graph, node); });
      node.version = std::max(node.version, tflite_version(node));
    }
  }
  offences.report();
  return module;
}

}  // namespace circlet
