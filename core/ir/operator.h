#pragma once

#include <string_view>
#include <vector>

#include "ir/call.h"

namespace circlet {

// One named operand of an operator. A bare name is data.
struct Operand {
  enum class Kind : uint8_t {
    kData,           // Activations, or constants in their place.
    kChannelValues,  // Like data, but meant to hold one constant a channel: PRelu's alpha, a norm's gamma.
    kIndices,        // Integers or bools that are read at run time. Never quantized.
    kState,          // Updated in place.
    // A kernel may read the next three while it is prepared. If one is computed, it is prepared for each run.
    kWeights,
    kBias,
    kParameter,  // A shape, axes, paddings. Never quantized.
  };

  Operand(const char* name, Kind kind = Kind::kData, int channel_axis = 0)
      : name(name), kind(kind), channel_axis(channel_axis) {}

  std::string_view name;
  Kind kind;
  int channel_axis;  // Of weights: the axis of the output channels.
  bool is_optional = false;
  bool repeats = false;  // The last operand only: any number of them, at least one unless optional.

  bool is_read_to_prepare() const { return kind >= Kind::kWeights; }
  bool holds_reals() const { return kind != Kind::kIndices && kind != Kind::kParameter; }
};

namespace operand {

inline Operand channel_values(const char* name) { return {name, Operand::Kind::kChannelValues}; }
inline Operand indices(const char* name) { return {name, Operand::Kind::kIndices}; }
inline Operand state(const char* name) { return {name, Operand::Kind::kState}; }
inline Operand weights(const char* name, int channel_axis = 0) {
  return {name, Operand::Kind::kWeights, channel_axis};
}
inline Operand bias(const char* name = "bias") { return {name, Operand::Kind::kBias}; }
inline Operand parameter(const char* name) { return {name, Operand::Kind::kParameter}; }
Operand optional(Operand operand);
Operand many(Operand operand);

}  // namespace operand

// How an operator's results get their ranges when a model is quantized.
enum class Role : uint8_t {
  kStaysFloat,    // It has no quantized form.
  kOwnRange,      // Calibrated. Also for results that are not reals, as of a comparison or ArgMax.
  kSameRange,     // Data and results share one range: pools, resizing, Maximum.
  kMovesValues,   // The same, and the kernel only copies elements, so it runs on codes of any type.
  kWholeNumbers,  // Calibrated, with a whole scale: Floor, Ceil.
  // Fixed by the runtime:
  kUnitRange,        // [0, 1]: Logistic.
  kSignedUnitRange,  // [−1, 1]: Tanh, L2Normalization.
  kProbabilities,    // Softmax.
  kLogProbabilities  // LogSoftmax.
};

// Everything that Circlet knows about one operator. Defining one at namespace scope enrols it.
struct Operator {
  // One shape a result. Operands are ranked, but sizes may be kDynamic and data may be missing; a result
  // may be dynamic or unranked in turn. If it still is once all data is there, the kernel allocates it.
  // The rule fails on operands that do not fit, so that the kernel can trust them.
  using ShapeRule = std::vector<Shape> (*)(const Call&);
  using ElementRule = Element (*)(const Call&, int result);
  // Checks types, packs weights and chooses code, for the shapes in the call.
  using Kernel = std::function<Run(const Call&)>;

  Opcode code;
  std::vector<Operand> operands;
  ShapeRule shape;
  ElementRule element = nullptr;  // If null, results are encoded like the first data operand.
  std::optional<Domain> domain;   // If empty, results are in the domain of that operand.
  Role quantization = Role::kStaysFloat;

  bool is_elementwise = false;      // Result i depends on element i of each operand, after broadcasting.
  bool fuses_activation = false;    // The kernel applies `fused_activation_function` to its result.
  bool has_effects = false;         // It uses state or subgraphs, so it is never folded, merged or dropped.
  bool reads_only_shapes = false;   // It needs no operand's data: Shape, Rank.
  bool takes_stored_types = false;  // The kernel converts or forwards types itself: Cast, Dequantize, If.
  int64_t (*multiply_adds)(const Call&) = nullptr;

  // Sees quantized and 16-bit float tensors as float32, unless the role or `takes_stored_types` says
  // otherwise.
  Kernel kernel;
  // Tried first if anything is quantized. It declines by returning an empty Run.
  Kernel integer_kernel;

  struct Enrolment {
    explicit Enrolment(const Operator* definition);
  } enrolment{this};

  // Fails if there is no such operand.
  const Operand& operand_at(int position) const;
  int position_of(std::string_view name) const;
};

// Null for an operator that Circlet can only carry along.
const Operator* find_definition(const Opcode& opcode);
// Fails for such an operator.
const Operator& definition_of(const Operation& operation);
// Sorted by name.
std::vector<const Operator*> all_definitions();

// Whether the node must stay, and stay in order, whoever reads its results. True of unknown operators
// that have no results or touch a variable.
bool has_effects(const Node& node);

}  // namespace circlet
