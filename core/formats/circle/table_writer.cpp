#include "formats/circle/table_writer.h"

#include <algorithm>
#include <unordered_map>

#include "formats/circle/circle.h"
#include "formats/circle/option_tables.h"

namespace circlet {
namespace {

using flatbuffers::Offset;

class TableWriter {
 public:
  TableWriter(flatbuffers::FlatBufferBuilder& builder, bool is_tflite, const WriteBuffer& write_buffer)
      : builder_(builder), is_tflite_(is_tflite), write_buffer_(write_buffer) {}

  void write(const Module& module) {
    buffer_index(Bytes());  // Buffer 0 is empty.
    const auto subgraphs = list_of(module.graphs, [&](const Graph& graph) { return write_graph(graph); });
    const auto signatures = optional_list_of(
        module.signatures, [&](const Signature& signature) { return write_signature(module, signature); });
    const auto metadata = optional_list_of(module.metadata, [&](const Metadata& entry) {
      return schema::CreateMetadata(builder_, builder_.CreateString(entry.name), buffer_index(entry.data));
    });
    const auto unnamed = optional_list_of(
        module.unnamed_metadata, [&](const Bytes& data) { return static_cast<int>(buffer_index(data)); });
    const auto codes = builder_.CreateVector(codes_);
    const auto description = builder_.CreateString(module.description);
    builder_.Finish(schema::CreateModel(builder_, is_tflite_ ? 3 : 0, codes, subgraphs, description,
                                        builder_.CreateVector(buffers_), unnamed, metadata, signatures),
                    is_tflite_ ? kTfliteIdentifier : kCircleIdentifier);
  }

 private:
  template <
      class Items, class Write,
      class Item = std::decay_t<std::invoke_result_t<Write, std::ranges::range_reference_t<const Items>>>>
  Offset<flatbuffers::Vector<Item>> list_of(const Items& items, const Write& write) {
    std::vector<Item> written;
    for (const auto& item : items) written.push_back(write(item));
    return builder_.CreateVector(written);
  }

  template <class Items, class Write = std::identity>
  auto optional_list_of(const Items& items, const Write& write = {}) -> decltype(list_of(items, write)) {
    if (items.empty()) return 0;
    return list_of(items, write);
  }

  // Equal data is stored once.
  uint32_t buffer_index(const Bytes& data) {
    const auto [entry, is_new] = buffers_by_content_.try_emplace(data.text(), buffers_.size());
    if (is_new) buffers_.push_back(write_buffer_(data));
    return entry->second;
  }

  auto indices_of(const std::vector<Value*>& values) {
    return list_of(values, [&](const Value* value) { return value ? indices_[value->id()] : -1; });
  }

  static std::vector<int> tensor_indices(const Graph& graph) {
    std::vector<int> indices(graph.value_id_limit());
    for (int next = 0; const Value& value : graph.values()) indices[value.id()] = next++;
    return indices;
  }

  Offset<schema::SubGraph> write_graph(const Graph& graph) {
    indices_ = tensor_indices(graph);
    first_block_table_ = static_cast<int>(graph.values().size());
    block_tables_.clear();
    const std::vector<std::string> names = unique_names(graph);
    std::vector<Offset<schema::Tensor>> tensors;
    for (const Value& value : graph.values()) tensors.push_back(write_tensor(names[value.id()], value));
    for (const BlockGrid::Table* table : std::vector(block_tables_)) {
      Value value;
      value.type = table->tensor.type;
      value.data = table->tensor.data;
      tensors.push_back(write_tensor(table->name, value));
    }

    const auto tensor_list = builder_.CreateVector(tensors);
    const auto inputs = indices_of(graph.inputs());
    const auto outputs = indices_of(graph.outputs());
    const auto operators = list_of(graph.nodes(), [&](const Node& node) {
      return in_context([&] { return describe(node); }, [&] { return write_operator(node); });
    });
    const auto name = builder_.CreateString(graph.name);
    schema::SubGraphBuilder table(builder_);
    table.add_tensors(tensor_list);
    table.add_inputs(inputs);
    table.add_outputs(outputs);
    table.add_operators(operators);
    table.add_name(name);
    builder_.AddElement<int32_t>(
        is_tflite_ ? kTfliteDebugIndexSlot : +schema::SubGraph::VT_DEBUG_METADATA_INDEX,
        graph.debug_metadata_index, -1);
    return table.Finish();
  }

  Offset<schema::Tensor> write_tensor(const std::string& name, const Value& value) {
    const Shape& shape = value.shape();
    const bool keeps_stored =
        !shape.is_static() && !value.stored.shape.empty() && value.stored.shape.agrees_with(shape);
    const auto sizes =
        shape.is_ranked() ? list_of(keeps_stored ? value.stored.shape : shape.settled(), std::identity()) : 0;
    const auto signature = shape.is_static() ? 0 : optional_list_of(shape);
    const auto variants = optional_list_of(value.stored.variants, [&](const StoredTraits::Variant& variant) {
      return schema::CreateVariantSubType(builder_, optional_list_of(variant.shape), variant.element,
                                          variant.shape.is_ranked());
    });
    const auto quantization = write_quantization(value.type.quantization);
    const auto sparsity = value.type.sparsity ? write_sparsity(*value.type.sparsity) : 0;
    return schema::CreateTensor(
        builder_, sizes, value.type.element, value.data ? buffer_index(*value.data) : 0,
        builder_.CreateString(name), quantization, value.is_variable, sparsity, signature, shape.is_ranked(),
        variants,
        value.stored.huffman_coded ? schema::CompressionType::HUFFMAN : schema::CompressionType::NONE);
  }

  // Block tables become tensors after the graph's own.
  int block_table_index(const BlockGrid::Table& table) {
    block_tables_.push_back(&table);
    return first_block_table_ + static_cast<int>(block_tables_.size()) - 1;
  }

  std::pair<schema::QuantizationDetails, Offset<void>> write_details(const Quantization& quantization) {
    using enum schema::QuantizationDetails;
    if (const auto& blocks = quantization.blocks) {
      const int scales = block_table_index(blocks->scales);
      const int zero_points = blocks->zero_points ? block_table_index(*blocks->zero_points) : -1;
      return {is_tflite_ ? kTfliteBlockwiseTag : BlockwiseQuantization,
              schema::CreateBlockwiseQuantization(builder_, scales, zero_points, blocks->size).Union()};
    }
    if (quantization.mx_axis)
      return {MXQuantization, schema::CreateMXQuantization(builder_, *quantization.mx_axis).Union()};
    if (!quantization.custom) return {NONE, 0};
    builder_.ForceVectorAlignment(quantization.custom->size(), 1, kDataAlignment);
    return {
        CustomQuantization,
        schema::CreateCustomQuantization(builder_, optional_list_of(quantization.custom->span())).Union()};
  }

  Offset<schema::QuantizationParameters> write_quantization(const Quantization& quantization) {
    // Runtimes want a zero point for each scale.
    std::vector<int64_t> zero_points = quantization.zero_point;
    while (zero_points.size() < quantization.scale.size())
      zero_points.push_back(quantization.zero_point_at(zero_points.size()));
    const auto [kind, details] = write_details(quantization);
    if (details.IsNull() && zero_points.empty() && quantization.min.empty() && quantization.max.empty())
      return 0;
    const auto min = optional_list_of(quantization.min);
    const auto max = optional_list_of(quantization.max);
    const auto scale = optional_list_of(quantization.scale);
    return schema::CreateQuantizationParameters(builder_, min, max, scale, optional_list_of(zero_points),
                                                kind, details, quantization.axis);
  }

  // In the narrowest type that holds them.
  std::pair<schema::SparseIndexVector, Offset<void>> write_sparse_indices(const std::vector<int>& indices) {
    using enum schema::SparseIndexVector;
    const auto below = [&](int limit) {
      return std::ranges::all_of(indices, [&](int i) { return i >= 0 && i < limit; });
    };
    if (below(1 << 8)) {
      const std::vector<uint8_t> narrow(indices.begin(), indices.end());
      return {Uint8Vector, schema::CreateUint8VectorDirect(builder_, &narrow).Union()};
    }
    if (below(1 << 16)) {
      const std::vector<uint16_t> narrow(indices.begin(), indices.end());
      return {Uint16Vector, schema::CreateUint16VectorDirect(builder_, &narrow).Union()};
    }
    return {Int32Vector, schema::CreateInt32VectorDirect(builder_, &indices).Union()};
  }

  Offset<schema::SparsityParameters> write_sparsity(const Sparsity& sparsity) {
    const auto levels = list_of(sparsity.levels, [&](const Sparsity::Level& level) {
      if (!level.compressed)
        return schema::CreateDimensionMetadata(builder_, schema::DimensionType::DENSE, level.dense_size);
      const auto [segments_kind, segments] = write_sparse_indices(level.segments);
      const auto [indices_kind, indices] = write_sparse_indices(level.indices);
      return schema::CreateDimensionMetadata(builder_, schema::DimensionType::SPARSE_CSR, 0, segments_kind,
                                             segments, indices_kind, indices);
    });
    const auto order = optional_list_of(sparsity.traversal_order);
    return schema::CreateSparsityParameters(builder_, order, optional_list_of(sparsity.block_map), levels);
  }

  uint32_t code_index(const Node& node) {
    require(node.opcode.is_circle(), "only .cir can hold the canonical dialect; lower the model first");
    const Code code = node.code();
    const std::string& custom = node.opcode.custom_name();
    const auto [entry, is_new] = code_indices_.try_emplace({code, custom, node.version}, codes_.size());
    if (is_new) {
      codes_.push_back(schema::CreateOperatorCode(
          builder_, static_cast<int8_t>(std::min(std::to_underlying(code), 127)),
          code == Code::CUSTOM ? builder_.CreateString(custom) : 0, node.version, code));
    }
    return entry->second;
  }

  Offset<schema::Operator> write_operator(const Node& node) {
    const uint32_t code = code_index(node);
    const auto inputs = indices_of(operands_to_write(node));
    const auto outputs = indices_of(node.results());
    const auto intermediates = node.intermediates().empty() ? 0 : indices_of(node.intermediates());
    const auto custom = optional_list_of(node.custom_options.span());
    const auto mutating =
        optional_list_of(node.mutating_variable_inputs, [](bool flag) -> uint8_t { return flag; });
    const WrittenOptionTable options = write_options(builder_, options_to_write(node));
    const WrittenOptionTable first = options.in_second_union ? WrittenOptionTable() : options;
    const WrittenOptionTable second = options.in_second_union ? options : WrittenOptionTable();
    return schema::CreateOperator(builder_, code, inputs, outputs, schema::BuiltinOptions{first.tag},
                                  first.table, custom, schema::CustomOptionsFormat::FLEXBUFFERS, mutating,
                                  intermediates, 0, 0, schema::BuiltinOptions2{second.tag}, second.table,
                                  node.debug_metadata_index);
  }

  // ONE wants the bias of these listed, as −1 if there is none.
  static std::vector<Value*> operands_to_write(const Node& node) {
    std::vector<Value*> operands = node.operands();
    const bool lists_bias = node.code() == Code::CONV_2D || node.code() == Code::DEPTHWISE_CONV_2D ||
                            node.code() == Code::FULLY_CONNECTED;
    if (lists_bias && operands.size() == 2) operands.push_back(nullptr);
    return operands;
  }

  // ONE wants Cast's options to repeat what its tensors say.
  static Options options_to_write(const Node& node) {
    Options options = node.options;
    if (node.code() == Code::CAST && node.operand(0) && !node.results().empty()) {
      options.set("in_data_type", node.operand(0)->type.element)
          .set("out_data_type", node.result().type.element);
    }
    return options;
  }

  Offset<schema::SignatureDef> write_signature(const Module& module, const Signature& signature) {
    const Graph& graph = module.graphs[signature.graph];
    indices_ = tensor_indices(graph);
    const auto maps = [&](const std::vector<Signature::Alias>& aliases, const std::vector<Value*>& values) {
      return list_of(aliases, [&](const Signature::Alias& alias) {
        return schema::CreateTensorMap(builder_, builder_.CreateString(alias.name),
                                       indices_[values.at(alias.position)->id()]);
      });
    };
    const auto inputs = maps(signature.inputs, graph.inputs());
    const auto outputs = maps(signature.outputs, graph.outputs());
    return schema::CreateSignatureDef(builder_, inputs, outputs, builder_.CreateString(signature.key),
                                      signature.graph);
  }

  flatbuffers::FlatBufferBuilder& builder_;
  bool is_tflite_;
  const WriteBuffer& write_buffer_;
  std::vector<Offset<schema::Buffer>> buffers_;
  std::unordered_map<std::string_view, uint32_t> buffers_by_content_;
  std::vector<Offset<schema::OperatorCode>> codes_;
  std::map<std::tuple<Code, std::string, int>, uint32_t> code_indices_;
  std::vector<int> indices_;  // Of the graph being written, by value id.
  std::vector<const BlockGrid::Table*> block_tables_;
  int first_block_table_ = 0;
};

}  // namespace

void write_tables(flatbuffers::FlatBufferBuilder& builder, const Module& module, bool is_tflite,
                  const WriteBuffer& write_buffer) {
  TableWriter(builder, is_tflite, write_buffer).write(module);
}

}  // namespace circlet
