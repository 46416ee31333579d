// What lowering leaves over: pairs of codecs, biases apart from their layers, broadcasts that are implied.
#include <algorithm>

#include "canonical/dialect.h"
#include "passes/operands.h"
#include "passes/pass.h"

namespace circlet::canonical {
namespace {

// Decode(Encode(x))  =>  x, or a Transpose of it        Encode(Decode(v))  =>  v, if the layouts are equal
Rewrite cancel(const Match& m, Builder& build) {
  const bool gives_tensor = m.type().domain == Domain::kTensor;
  const Codec& codec = codec_of((gives_tensor ? m["first"]->type : m.type()).domain);
  const std::string from = codec.layout_of(m.node("first")), to = codec.layout_of(m.root());
  if (from == to) return m["x"];
  if (!gives_tensor) return decline("the layouts differ");
  return build.transpose(m["x"], permutation_between(from, to));
}

std::vector<Rule> cancellations() {
  std::vector<Rule> rules;
  for (const Codec& codec : {kFeature, kFilter, kDepthwiseFilter, kBias, kMatrix}) {
    rules.push_back({.name = "cancel_codecs",
                     .pattern = formatted("{0}(first:{1}(x)) | {1}(first:{0}(x))",
                                          Opcode(codec.decoder).name(), Opcode(codec.encoder).name()),
                     .rewrite = cancel,
                     .phase = Phase::kRecognise,
                     .may_be_shared = {"first"}});
  }
  return rules;
}

// layer(x, W, 0) + b  =>  layer(x, W, b), whatever W is, and also through the crop of a TransposeConv.
Rewrite fuse_bias(const Match& m, Builder& build) {
  const Node& layer = m.node("layer");
  const Value* old = layer.operand("bias");
  if (old && !(old->is_constant() && is_all(*old, 0))) return decline("the layer has a bias already");
  if (layer.operand("input")->type.element != Element::FLOAT32) return decline("the layer is quantized");
  const int channels = m["layer"]->shape()[-1];
  if (m["b"]->shape() != Shape{channels})
    return decline("the constant is not one value for each output channel");

  if (!is_finite(m["b"]->constant().reals())) return decline("the constant is not finite");

  std::vector<Value*> operands = layer.operands();
  operands.resize(definition_of(layer).position_of("bias"));
  operands.push_back(m["b"]);
  Value* result = build.add(layer, operands, m["layer"]->type);
  if (!m["crop"]) return result;
  const Node& crop = m.node("crop");
  const bool keeps_channels = crop.options.integer("new_axis_mask") == 0 && m["crop"]->shape().rank() == 4 &&
                              m["crop"]->shape()[3] == channels && is_all(*m["steps"], 1);
  if (!keeps_channels) return decline("the slice is not a crop of the height and the width");
  return build.add(crop, {result, m["begin"], m["end"], m["steps"]});
}

// Tile(x) + y  =>  x + y, where Tile repeats only axes of size 1, and y has their sizes.
Rewrite bypass_broadcast(const Match& m, Builder& build) {
  const Shape &narrow = m["x"]->shape(), &wide = m["wide"]->shape();
  if (!wide.is_static() || m["y"]->shape() != wide) return decline("the other operand has another shape");
  for (int axis = 0; axis < wide.rank(); ++axis) {
    if (narrow[axis] != 1 && narrow[axis] != wide[axis]) return decline("the Tile is not a broadcast");
  }
  std::vector<Value*> operands = m.root().operands();
  *std::ranges::find(operands, m["wide"]) = m["x"];
  return build.add(m.root(), operands);
}

const Pass kPassesForCleanup[]{
    {"cancel_codecs", "Removes an encoder and a decoder that meet, or makes one Transpose of them.", 1,
     cancellations()},
    {"fuse_bias_add",
     "Makes the vector that is added to a layer without a bias its bias.",
     2,
     {{"fuse_bias_add",
       "(layer:CONV_2D() | layer:DEPTHWISE_CONV_2D() | layer:FULLY_CONNECTED() | layer:TRANSPOSE_CONV() |"
       " crop:STRIDED_SLICE(layer:TRANSPOSE_CONV(), begin, end, #steps)) + #b",
       fuse_bias}}},
    {"bypass_broadcast",
     "Removes a Tile that the broadcasting of an Add, Sub, Mul, Div or Maximum implies.",
     2,
     {{.name = "bypass_broadcast",
       .pattern =
           "wide:TILE(x) + y | wide:TILE(x) * y | wide:TILE(x) - y | y - wide:TILE(x) | wide:TILE(x) / y |"
           " y / wide:TILE(x) | MAXIMUM(wide:TILE(x), y) | MAXIMUM(y, wide:TILE(x))",
       .rewrite = bypass_broadcast,
       .may_be_shared = {"wide"},
       .keeps_activation = true}}},
};

}  // namespace
}  // namespace circlet::canonical
