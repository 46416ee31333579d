// The domains, and the operators that lead into and out of them.
#include "canonical/dialect.h"

#include <algorithm>

#include "ops/view.h"
#include "passes/operands.h"
#include "schema/canonical_bfbs_generated.h"
#include "support/text.h"

namespace circlet::canonical {
namespace {

const Codec& codec_in(const Call& call) {
  for (const Codec* codec : {&kFeature, &kFilter, &kDepthwiseFilter, &kBias}) {
    if (call.node->opcode == codec->encoder || call.node->opcode == codec->decoder) return *codec;
  }
  return kMatrix;
}

// A value is stored in the order of its shape, so a codec is a transposition.
std::vector<int> codec_permutation(const Call& call) {
  const Codec& codec = codec_in(call);
  const std::string layout = codec.layout_of(*call.node);
  const bool encodes = call.node->opcode == codec.encoder;
  const Shape& shape = shape_in_domain(call, 0, encodes ? Domain::kTensor : codec.domain);
  require(shape.rank() == std::ssize(layout), "a {} has {} axes, but the operand has the shape {}",
          codec.name, layout.size(), to_string(shape));
  return encodes ? permutation_between(layout, codec.axes) : permutation_between(codec.axes, layout);
}

Operator converter(Kind kind, Domain domain) {
  return {.code = kind,
          .operands = {"input"},
          .shape = [](const Call& call) -> std::vector<Shape> {
            return {permuted(call.operand(0).shape(), codec_permutation(call))};
          },
          .domain = domain,
          .kernel = [](const Call& call) -> Run {
            return Moves().copy(View(call.operand(0)).permuted(codec_permutation(call)), call.result());
          }};
}

Operator encoder(const Codec& codec) { return converter(codec.encoder, codec.domain); }
Operator decoder(const Codec& codec) { return converter(codec.decoder, Domain::kTensor); }

const Operator kCodecs[]{
    encoder(kFeature),         decoder(kFeature),         encoder(kFilter), decoder(kFilter),
    encoder(kDepthwiseFilter), decoder(kDepthwiseFilter), encoder(kBias),   decoder(kBias),
    encoder(kMatrix),          decoder(kMatrix),
};

}  // namespace

const Dialect& dialect_of(Kind /*kind*/) {
  static const Dialect dialect("canonical.", CanonicalBinarySchema::data(), "circlet.canonical.Kind");
  return dialect;
}

std::string Codec::layout_of(const Operation& operation) const {
  if (axes.size() == 1) return std::string(axes);
  const std::string layout = operation.options.has("layout") ? operation.options.text("layout") : "";
  require(std::ranges::is_permutation(layout, axes),
          "the layout is {}, but must be the letters {} in the order of the tensor's axes", quote(layout),
          axes);
  return layout;
}

Operation Codec::with_layout(Kind kind, std::string_view layout) const {
  if (axes.size() == 1) return kind;
  return {kind, {{"layout", std::string(layout.empty() ? axes : layout)}}};
}

const Codec& codec_of(Domain domain) {
  for (const Codec* codec : {&kFeature, &kFilter, &kDepthwiseFilter, &kBias, &kMatrix}) {
    if (codec->domain == domain) return *codec;
  }
  fail("a Tensor has no codec");
}

std::vector<int> permutation_between(std::string_view from, std::string_view to) {
  std::vector<int> permutation;
  for (const char axis : to) permutation.push_back(static_cast<int>(from.find(axis)));
  return permutation;
}

const Shape& shape_in_domain(const Call& call, int position, Domain domain) {
  const Type& type = call.operand(position).type;
  const auto name = [](Domain some) { return some == Domain::kTensor ? "Tensor" : codec_of(some).name; };
  const std::string_view operand = definition_of(*call.node).operand_at(position).name;
  require(type.element == Element::FLOAT32, "the operand '{}' is {}, but the canonical dialect is float32",
          operand, name_of(type.element));
  require(type.domain == domain, "the operand '{}' is a {}, but must be a {}", operand, name(type.domain),
          name(domain));
  require(domain == Domain::kTensor || type.shape.rank() == std::ssize(codec_of(domain).axes),
          "a {} cannot have the shape {}", name(domain), to_string(type.shape));
  return type.shape;
}

std::vector<int> option_list(const Options& options, std::string_view name, int count, int least) {
  if (!options.has(name)) return std::vector(count, least);
  const std::vector<int64_t> list = options.integers(name);
  require(std::ssize(list) == count &&
              std::ranges::all_of(list, [&](int64_t item) { return item >= least && item <= INT32_MAX; }),
          "'{}' is [{}], but must be {} numbers of at least {}", name, join(list), count, least);
  return {list.begin(), list.end()};
}

}  // namespace circlet::canonical
