// The facts are those of TensorFlow Lite 2.19's operator versioning.

#include <algorithm>

#include "formats/circle/tflite_rules.h"

namespace circlet {
namespace {

using enum schema::BuiltinOperator;
using enum schema::TensorType;

// What a version can depend on. Anything that is missing reads as a float32 scalar.
class Features {
 public:
  explicit Features(const Node& node) : node_(node) {}

  const Type& operand(int position) const {
    return node_.operand(position) ? node_.operand(position)->type : none_;
  }
  const Type& result() const { return node_.results().empty() ? none_ : node_.result().type; }
  bool has_operand(int position) const { return node_.operand(position) != nullptr; }
  bool is(int position, Element element) const { return operand(position).element == element; }
  bool converts(Element element) const { return is(0, element) || result().element == element; }
  int rank() const { return operand(0).shape.rank(); }
  bool option(std::string_view name) const { return node_.options.flag(name); }

  bool is_hybrid(int weights = 1) const { return is(weights, INT8) && result().element == FLOAT32; }
  bool is_asymmetric_hybrid(int weights = 1) const {
    return is_hybrid(weights) && option("asymmetric_quantize_inputs");
  }
  bool is_per_channel_hybrid() const { return is_hybrid() && operand(1).quantization.is_per_channel(); }
  bool has_bias_type() const {
    return result().element == INT16 && is(1, INT8) && option("quantized_bias_type");
  }
  bool is_plain_int16() const { return is(0, INT16) && !operand(0).is_quantized(); }
  bool is_dilated() const {
    return node_.options.integer("dilation_w_factor") != 1 || node_.options.integer("dilation_h_factor") != 1;
  }
  bool is_grouped() const {
    return rank() == 4 && operand(1).shape.rank() == 4 && operand(0).shape[3] > operand(1).shape[3];
  }
  bool broadcasts_past_rank_4() const {
    return operand(0).shape != operand(1).shape && std::max(rank(), operand(1).shape.rank()) > 4;
  }
  bool rescales_product_up() const {
    const auto scale = [](const Type& type) {
      return type.quantization.scale.empty() ? 0 : type.quantization.scale[0];
    };
    return scale(result()) != 0 && scale(operand(0)) * scale(operand(1)) >= scale(result());
  }

 private:
  const Node& node_;
  Type none_;
};

// The version that brought each element type to one operand of some operators.
struct TypeVersions {
  std::vector<Code> codes;
  std::vector<std::pair<Element, int>> versions;
  int operand = 0;
};

const std::vector<TypeVersions>& type_versions() {
  static const std::vector<TypeVersions> kTable{
      {{SPACE_TO_DEPTH, DEPTH_TO_SPACE, SPLIT_V, SUM, LOG_SOFTMAX, GREATER, LESS_EQUAL, SQUARED_DIFFERENCE,
        L2_NORMALIZATION, SELECT},
       {{INT8, 2}}},
      {{AVERAGE_POOL_2D, MAX_POOL_2D, TANH, LOGISTIC, SOFTMAX, MEAN, MIRROR_PAD, REDUCE_MAX, REDUCE_MIN,
        RELU6, RSQRT, LESS, GREATER_EQUAL, BATCH_MATMUL, PAD, PADV2, TOPK_V2},
       {{INT8, 2}, {INT16, 3}}},
      {{MAXIMUM, MINIMUM, RESIZE_BILINEAR, RESIZE_NEAREST_NEIGHBOR, SPACE_TO_BATCH_ND, BATCH_TO_SPACE_ND},
       {{INT8, 2}, {INT16, 4}}},
      {{EXP, LOG, REDUCE_PROD, FLOOR_MOD}, {{INT8, 2}, {INT16, 2}}},
      {{CONCATENATION, PACK}, {{INT8, 2}, {INT16, 3}, {UINT32, 4}}},
      {{ADD, SUB}, {{INT8, 2}, {INT64, 4}}},
      {{ARG_MAX, ARG_MIN}, {{INT8, 2}, {BOOL, 3}}},
      {{ABS}, {{INT8, 2}, {UINT8, 2}, {INT16, 3}, {INT32, 5}}},
      {{BROADCAST_TO}, {{INT8, 3}, {INT16, 3}}},
      {{CONV_2D}, {{INT8, 3}, {INT16, 4}}},
      {{DEPTHWISE_CONV_2D}, {{INT8, 3}, {INT16, 5}}},
      {{CONV_2D, DEPTHWISE_CONV_2D}, {{INT4, 7}}, 1},
      {{DEQUANTIZE}, {{INT8, 2}, {INT16, 3}, {FLOAT16, 3}, {INT4, 6}}},
      {{DYNAMIC_UPDATE_SLICE}, {{INT64, 2}}, 2},
      {{EMBEDDING_LOOKUP}, {{INT4, 4}}, 1},
      {{EQUAL}, {{INT8, 2}, {STRING, 3}, {INT16, 4}}},
      {{FILL}, {{BOOL, 2}, {STRING, 2}, {INT8, 3}, {INT16, 3}, {FLOAT16, 4}}, 1},
      {{FLOOR_DIV}, {{FLOAT32, 2}, {INT8, 3}, {INT16, 3}}},
      {{FULLY_CONNECTED}, {{INT8, 4}, {INT16, 7}}},
      {{FULLY_CONNECTED}, {{INT4, 10}}, 1},
      {{GATHER}, {{INT8, 2}, {BOOL, 3}, {INT16, 4}, {INT4, 7}}},
      {{GATHER}, {{INT16, 6}}, 1},
      {{GATHER_ND}, {{STRING, 2}, {INT16, 3}, {BOOL, 5}}},
      {{GATHER_ND}, {{INT16, 4}}, 1},
      {{GELU}, {{INT8, 2}, {UINT8, 2}}},
      {{LEAKY_RELU}, {{INT16, 2}}},
      {{LSTM, UNIDIRECTIONAL_SEQUENCE_LSTM}, {{INT16, 5}}},
      {{MUL}, {{INT8, 2}, {INT16, 4}, {INT64, 5}, {COMPLEX64, 6}, {UINT32, 7}}},
      {{NOT_EQUAL}, {{INT8, 2}, {STRING, 3}}},
      {{RANGE}, {{INT64, 2}}},
      {{RELU}, {{INT8, 2}, {UINT8, 2}, {INT16, 3}}},
      {{REVERSE_V2}, {{BOOL, 2}, {INT8, 3}}},
      {{SIGN}, {{INT32, 2}}},
      {{SLICE}, {{INT8, 2}, {STRING, 3}, {INT16, 4}, {UINT32, 6}}},
      {{SPARSE_TO_DENSE}, {{INT64, 2}, {INT8, 3}, {UINT8, 3}}, 2},
      {{SPLIT}, {{INT8, 2}, {INT32, 3}, {INT16, 4}}, 1},
      {{SQUEEZE}, {{STRING, 2}}},
      {{STRIDED_SLICE}, {{INT8, 2}, {BOOL, 3}, {STRING, 5}, {UINT32, 7}}},
      {{SVDF}, {{INT8, 3}}},
      {{TILE}, {{STRING, 2}, {INT8, 3}}},
      {{TRANSPOSE}, {{INT8, 2}, {BOOL, 3}, {INT16, 5}}},
      {{TRANSPOSE_CONV}, {{INT8, 2}}, 1},
      {{UNPACK}, {{INT8, 2}, {UINT8, 2}, {BOOL, 3}, {INT16, 4}}},
  };
  return kTable;
}

// The highest version whose condition holds.
int needed(std::initializer_list<std::pair<int, bool>> conditions) {
  int highest = 1;
  for (const auto& [version, holds] : conditions) highest = std::max(highest, holds ? version : 1);
  return highest;
}

int version_for_weights(Code code, const Features& op) {
  switch (code) {
    case CONV_2D:
      return needed({{2, op.is_hybrid()},
                     {5, op.is_per_channel_hybrid()},
                     {6, op.is_grouped()},
                     {8, op.has_bias_type()}});
    case DEPTHWISE_CONV_2D:
      return needed({{2, op.is_dilated()}, {4, op.is_hybrid()}, {6, op.is_per_channel_hybrid()}});
    case TRANSPOSE_CONV:
      return needed(
          {{3, op.has_operand(3)}, {4, op.option("fused_activation_function")}, {5, op.has_bias_type()}});
    case FULLY_CONNECTED:
      return needed({{2, op.option("weights_format")},
                     {3, op.is_hybrid()},
                     {5, op.option("keep_num_dims")},
                     {8, op.operand(1).sparsity != nullptr},
                     {9, op.is_asymmetric_hybrid()},
                     {11, op.has_bias_type()},
                     {12, op.is_per_channel_hybrid()},
                     {13, op.is(0, INT16) && op.is(1, INT4)}});
    case BATCH_MATMUL:
      return needed({{4, op.is_asymmetric_hybrid()}});
    case SVDF:
      return needed({{2, op.is_hybrid()}, {4, op.is_asymmetric_hybrid()}});
    case RNN:
    case UNIDIRECTIONAL_SEQUENCE_RNN:
    case BIDIRECTIONAL_SEQUENCE_RNN:
    case BIDIRECTIONAL_SEQUENCE_LSTM:
      return needed({{2, op.is_hybrid()}, {3, op.is_asymmetric_hybrid()}});
    case UNIDIRECTIONAL_SEQUENCE_LSTM:
      return needed({{2, op.is_hybrid(2)},
                     {3, op.is_asymmetric_hybrid(2)},
                     {4, op.option("diagonal_recurrent_tensors")}});
    case LSTM:
      return needed({{2, op.option("kernel_type")}, {3, op.is_hybrid(2)}, {4, op.is_asymmetric_hybrid(2)}});
    default:
      return 1;
  }
}

int version_for_features(Code code, const Features& op) {
  switch (code) {
    case ABS:
      return needed({{4, op.is_plain_int16()}});
    case ADD:
      return needed({{3, op.is(0, INT16) && !op.option("pot_scale_int16")}, {5, op.is_plain_int16()}});
    case SUB:
      return needed(
          {{3, op.broadcasts_past_rank_4()}, {5, op.is(0, INT16) && !op.option("pot_scale_int16")}});
    case MUL:
      return needed({{3, op.rescales_product_up()}, {7, op.is_plain_int16()}});
    case DIV:
      return needed({{2, op.broadcasts_past_rank_4()}});
    case MAXIMUM:
    case MINIMUM:
      return needed({{3, op.broadcasts_past_rank_4()}});
    case BROADCAST_TO:
      return 2;
    case CAST:
      return needed({{2, op.converts(UINT32)},
                     {3, op.converts(INT8)},
                     {4, op.converts(UINT16)},
                     {5, op.converts(FLOAT64) || op.converts(FLOAT16)},
                     {6, op.is(0, INT4)},
                     {7, op.converts(BFLOAT16)}});
    case DEQUANTIZE:
      return needed({{5, op.is(0, INT8) && op.operand(0).quantization.is_per_channel()}});
    case QUANTIZE:
      return needed({{2, op.result().element == INT16},
                     {3, op.result().quantization.is_per_channel()},
                     {4, op.converts(INT4)}});
    case FAKE_QUANT:
      return needed({{2, op.option("narrow_range")}});
    case GATHER:
      return needed({{5, op.option("batch_dims")}});
    case PAD:
    case PADV2:
      return needed({{4, op.rank() > 4}});
    case RESIZE_BILINEAR:
      return needed({{3, op.option("half_pixel_centers")}});
    case RESIZE_NEAREST_NEIGHBOR:
      return needed({{3, op.option("half_pixel_centers") || op.option("align_corners")}});
    case SELECT:
      return needed({{3, op.result().shape.rank() == 5}});
    case SLICE:
      return needed({{5, op.rank() > 4}});
    case SPACE_TO_BATCH_ND:
    case BATCH_TO_SPACE_ND:
      return needed({{3, op.rank() != 4}});
    case STRIDED_SLICE:
      return needed({{4, op.rank() > 4},
                     {6, op.option("ellipsis_mask") || op.option("new_axis_mask")},
                     {8, op.option("offset")}});
    case TRANSPOSE:
      return needed({{4, op.rank() > 4}, {6, op.rank() > 5}});
    case WHERE:
      return needed({{2, !op.is(0, BOOL)}});
    default:
      return version_for_weights(code, op);
  }
}

}  // namespace

int tflite_version(const Node& node) {
  const Features op(node);
  int version = version_for_features(node.code(), op);
  for (const TypeVersions& row : type_versions()) {
    if (!std::ranges::contains(row.codes, node.code())) continue;
    for (const auto& [element, first] : row.versions)
      version = std::max(version, op.is(row.operand, element) ? first : 1);
  }
  return version;
}

}  // namespace circlet
