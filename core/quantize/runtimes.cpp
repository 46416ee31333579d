#include "quantize/runtimes.h"

#include <set>

#include "ops/activation.h"
#include "quantize/operands.h"
#include "support/text.h"

namespace circlet {
namespace {

using enum schema::BuiltinOperator;
using enum schema::TensorType;

enum Kernels : uint8_t {
  kOne = 1,  // uint8 and int16.
  kLiteU8 = 2,
  kLite8 = 4,
  kLite16 = 8,
  kMicro8 = 16,
  kMicro16 = 32,
  kLite = kLiteU8 | kLite8 | kLite16,
  kMicro = kMicro8 | kMicro16,
};

struct Support {
  int kernels;
  std::vector<Code> codes;
};

// LiteRT's comparisons are left out: they abort on a scale of 1 or more.
const std::vector<Support>& support_table() {
  static const std::vector<Support> kTable{
      {kOne | kLite | kMicro,
       {ADD,
        AVERAGE_POOL_2D,
        BROADCAST_TO,
        CONCATENATION,
        CONV_2D,
        DEPTHWISE_CONV_2D,
        EXPAND_DIMS,
        FULLY_CONNECTED,
        LEAKY_RELU,
        LOGISTIC,
        MAXIMUM,
        MAX_POOL_2D,
        MEAN,
        MINIMUM,
        MUL,
        PACK,
        PAD,
        PADV2,
        RELU,
        RELU6,
        RESHAPE,
        RESIZE_NEAREST_NEIGHBOR,
        SLICE,
        SOFTMAX,
        SPLIT,
        SPLIT_V,
        SQUEEZE,
        STRIDED_SLICE,
        SUB,
        SUM,
        TANH,
        TRANSPOSE,
        TRANSPOSE_CONV,
        UNPACK}},
      {kOne | kLite8 | kLite16 | kMicro, {ABS, BATCH_MATMUL, RSQRT, SELECT_V2}},
      {kOne | kLite | kMicro8,
       {BATCH_TO_SPACE_ND, GATHER, MIRROR_PAD, REDUCE_MAX, REDUCE_MIN, RESIZE_BILINEAR, SPACE_TO_BATCH_ND}},
      {kOne | kLiteU8 | kLite8 | kMicro8,
       {ARG_MAX, ARG_MIN, DEPTH_TO_SPACE, L2_NORMALIZATION, LOG_SOFTMAX, PRELU, SPACE_TO_DEPTH}},
      {kOne | kLite8 | kMicro8, {ELU}},
      {kOne | kLite8 | kMicro, {SQUARED_DIFFERENCE}},
      {kOne | kLiteU8 | kLite8, {GELU, TILE, TOPK_V2}},
      {kOne | kLite8 | kLite16, {EXP}},
      {kOne | kMicro8, {DIV, EQUAL, GREATER, GREATER_EQUAL, LESS, LESS_EQUAL, NOT_EQUAL}},
      {kOne,
       {ADD_N, CEIL, FLOOR, FLOOR_DIV, FLOOR_MOD, INSTANCE_NORM, LOCAL_RESPONSE_NORMALIZATION, NEG, ONE_HOT,
        POW, REDUCE_PROD, REVERSE_SEQUENCE, RMS_NORM, SQRT, UNIQUE}},
      {kLiteU8 | kLite8 | kMicro8, {HARD_SWISH}},
      {kLite | kMicro8, {GATHER_ND}},
      {kLite8 | kLite16 | kMicro8, {FILL}},
      {kLite, {REVERSE_V2, SELECT}},
      {kLiteU8 | kLite8, {RELU_0_TO_1, RELU_N1_TO_1}},
  };
  return kTable;
}

int kernel_for(Target target, Element element) {
  if (target == Target::kOne) return kOne;
  if (target == Target::kTfliteMicro) return element == INT8 ? kMicro8 : element == INT16 ? kMicro16 : 0;
  return element == UINT8 ? kLiteU8 : element == INT8 ? kLite8 : kLite16;
}

bool takes_types(Target target, Element activations, Element weights) {
  const bool is_narrow = weights == INT8 || weights == INT4;
  if (activations == FLOAT32) {
    if (target == Target::kTfliteMicro) return false;
    return is_narrow || weights == FLOAT32 ||
           (target != Target::kLiteRt && (weights == INT16 || weights == UINT8 || weights == UINT4));
  }
  if (activations == UINT8)
    return target != Target::kTfliteMicro &&
           (weights == UINT8 || (weights == UINT4 && target == Target::kAny));
  if (activations == INT8) return is_narrow && target != Target::kOne;
  if (activations != INT16) return false;
  return weights == INT16  ? !is_tflite(target)
         : weights == INT8 ? target != Target::kOne
                           : weights == INT4 && target == Target::kAny;
}

std::string_view types_of(Target target) {
  switch (target) {
    case Target::kOne:
      return "uint8 or int16 activations with weights of the same type, or weights only";
    case Target::kLiteRt:
      return "int8 or int16 activations with int8 weights, uint8 with uint8, or weights only in int8 or int4";
    case Target::kTfliteMicro:
      return "int8 or int16 activations with int8 weights";
    default:
      return "uint8 activations with uint8 or uint4 weights, int8 with int8 or int4, int16 with int16, int8 "
             "or int4, "
             "or weights only";
  }
}

// The operators that TFLite Micro has besides those with quantized kernels.
bool is_micro_plumbing(Code code) {
  return std::ranges::contains(
      std::array{ASSIGN_VARIABLE, BROADCAST_ARGS, CALL_ONCE, CAST, IF, LOGICAL_AND, LOGICAL_NOT, LOGICAL_OR,
                 READ_VARIABLE, SVDF, UNIDIRECTIONAL_SEQUENCE_LSTM, VAR_HANDLE, WHILE, ZEROS_LIKE},
      code);
}

// It plans all sizes in advance, gives indices only as int32, and pads a batch with the code 0.
bool suits_micro(const Node& node) {
  const Operator& definition = definition_of(node);
  for (int i = 0; i < std::ssize(node.operands()); ++i) {
    if (node.operand(i) && definition.operand_at(i).kind == Operand::Kind::kParameter &&
        !node.operand(i)->is_constant() && node.code() != RESHAPE)
      return false;
  }
  if (node.code() == ARG_MAX || node.code() == ARG_MIN) return node.result().type.element == INT32;
  return node.code() != SPACE_TO_BATCH_ND || std::ranges::max(node.operand(2)->constant().integers()) == 0;
}

bool runs_on_micro(const Node& node) {
  const auto is_uint8 = [](const Value* value) {
    return value && value->type.element == UINT8 && !value->is_input() && !value->is_output();
  };
  if (std::ranges::any_of(node.results(), is_uint8)) return false;
  if (node.code() == QUANTIZE || node.code() == DEQUANTIZE || node.code() == SHAPE) return true;
  const auto is_real = [](const Value* value) { return value && is_float(value->type.element); };
  if (std::ranges::any_of(node.operands(), is_real) || std::ranges::any_of(node.results(), is_real))
    return false;
  return is_micro_plumbing(node.code()) || has_kernel(Target::kTfliteMicro, node, INT8);
}

}  // namespace

std::string_view name_of(Target target) {
  return std::array{"Circlet", "ONE", "LiteRT", "TFLite Micro"}[std::to_underlying(target)];
}

Target rules_for(const QuantizeSettings& settings) {
  const bool is_int8 =
      !settings.weights_only && (settings.weight_type() == INT8 || settings.weight_type() == INT4);
  return settings.target == Target::kAny && is_int8 ? Target::kLiteRt : settings.target;
}

void require_types(Target target, Element activations, Element weights) {
  require(takes_types(target, activations, weights),
          "{} has no layers with {} activations and {} weights; it takes {}", name_of(target),
          name_of(activations), name_of(weights), types_of(target));
}

bool has_kernel(Target target, const Node& node, Element element) {
  if (target == Target::kAny) return true;
  if (is_tflite(target) && !clamp_of(node.activation())) return false;
  const bool is_listed = std::ranges::any_of(support_table(), [&](const Support& row) {
    return (row.kernels & kernel_for(target, element)) != 0 && std::ranges::contains(row.codes, node.code());
  });
  return is_listed && (target != Target::kTfliteMicro || suits_micro(node));
}

bool clamps_without_rescaling(Target target, const Node& node) {
  return target == Target::kTfliteMicro && node.code() == RELU6;
}

bool has_channel_scales(Target target, Code code, Element activations) {
  if (target == Target::kOne) return code != FULLY_CONNECTED || activations == INT16 || activations == INT8;
  return target == Target::kAny || activations != UINT8;
}

std::optional<Grid> fixed_grid(Target target, Role role, Element element) {
  const bool is_wide = element == INT16;
  const int64_t lowest = code_range(element).min;
  switch (role) {
    case Role::kProbabilities:
      if (!is_tflite(target) && element != INT8) return Grid{is_wide ? 1.0F / 32767 : 1.0F / 255};
      [[fallthrough]];
    case Role::kUnitRange:
      return is_wide ? Grid{0x1p-15F} : Grid{0x1p-8F, lowest};
    case Role::kSignedUnitRange:
      return is_wide ? Grid{0x1p-15F} : Grid{0x1p-7F, lowest + 128};
    case Role::kLogProbabilities:
      return is_wide ? std::nullopt : std::optional(Grid{0x1p-4F, lowest + 255});
    default:
      return std::nullopt;
  }
}

void require_runnable(Target target, const Module& module,
                      const std::function<bool(int, const Node&)>& will_be_quantized) {
  if (!is_tflite(target)) return;
  std::set<std::string> kinds;
  std::vector<std::string> offenders;
  for (int index = 0; index < std::ssize(module.graphs); ++index) {
    for (const Node& node : module.graphs[index].nodes()) {
      // Circle's own operators have negative codes.
      if (target == Target::kLiteRt
              ? node.code() >= ADD
              : runs_on_micro(node) || (will_be_quantized && will_be_quantized(index, node)))
        continue;
      if (kinds.insert(node.opcode.name()).second) offenders.push_back(describe(node));
    }
  }
  require(offenders.empty() || target != Target::kLiteRt,
          "LiteRT has no kernel for {}; lower such operators with --passes lower_for_tflite",
          join(offenders));
  require(
      offenders.empty(),
      "TFLite Micro needs integers throughout, but has no integer kernel for {}; replace or cut off these "
      "operators, or use --runtime litert, which runs them in float",
      join(offenders));
}

}  // namespace circlet
