#include <algorithm>

#include "formats/circle/archive.h"
#include "formats/circle/circle.h"
#include "formats/circle/option_tables.h"
#include "ir/verifier.h"
#include "support/limits.h"
#include "support/text.h"

namespace circlet {
namespace {

// A list that a file leaves out reads as empty.
template <class T>
const flatbuffers::Vector<T>& items(const flatbuffers::Vector<T>* list) {
  static constexpr uint64_t kNoItems[2] = {};
  return list ? *list : *reinterpret_cast<const flatbuffers::Vector<T>*>(kNoItems);
}

template <class T>
std::vector<T> copy_of(const flatbuffers::Vector<T>* list) {
  return {items(list).begin(), items(list).end()};
}

template <class T>
auto item_at(const flatbuffers::Vector<T>* list, int64_t index, std::string_view what) {
  require(index >= 0 && index < items(list).size(), "{} {} does not exist", what, index);
  return list->Get(index);
}

// Generated accessors hide their table, but TFLite's two differences need it.
const flatbuffers::Table& raw_table(const void* table) {
  return *static_cast<const flatbuffers::Table*>(table);
}

Shape read_shape(const flatbuffers::Vector<int>* sizes) {
  return Shape::of({items(sizes).begin(), items(sizes).end()});
}

// The code is stored twice, and producers fill in either or both.
Opcode read_opcode(const schema::OperatorCode& stored) {
  const int8_t narrow = stored.deprecated_builtin_code();
  const Code code = narrow == 0 || narrow == 127 ? stored.builtin_code() : static_cast<Code>(narrow);
  return code == Code::CUSTOM ? Opcode::custom(flatbuffers::GetString(stored.custom_code())) : Opcode(code);
}

std::vector<int> read_sparse_indices(schema::SparseIndexVector kind, const void* table) {
  const auto widen = [](const auto* stored) {
    return std::vector<int>(items(stored->values()).begin(), items(stored->values()).end());
  };
  using enum schema::SparseIndexVector;
  if (table && kind == Int32Vector) return widen(static_cast<const schema::Int32Vector*>(table));
  if (table && kind == Uint16Vector) return widen(static_cast<const schema::Uint16Vector*>(table));
  if (table && kind == Uint8Vector) return widen(static_cast<const schema::Uint8Vector*>(table));
  return {};
}

std::shared_ptr<const Sparsity> read_sparsity(const schema::SparsityParameters* stored) {
  if (!stored || items(stored->dim_metadata()).empty()) return nullptr;
  Sparsity sparsity{copy_of(stored->traversal_order()), copy_of(stored->block_map())};
  for (const schema::DimensionMetadata* level : *stored->dim_metadata()) {
    if (level->format() == schema::DimensionType::DENSE) {
      sparsity.levels.push_back({.dense_size = level->dense_size()});
    } else {
      sparsity.levels.push_back({true, 0,
                                 read_sparse_indices(level->array_segments_type(), level->array_segments()),
                                 read_sparse_indices(level->array_indices_type(), level->array_indices())});
    }
  }
  return std::make_shared<Sparsity>(std::move(sparsity));
}

class Reader {
 public:
  explicit Reader(const Bytes& file)
      : file_(file),
        is_tflite_(flatbuffers::BufferHasIdentifier(file.data(), kTfliteIdentifier)),
        // Weights may follow the FlatBuffer, and old writers did not align all fields.
        verifier_(file.data(), std::min<size_t>(file.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1),
                  {.max_tables = 16 * limits::kOperators, .check_alignment = false}) {
    require_intact(verifier_.VerifyBuffer<schema::Model>());
    model_ = schema::GetModel(file.data());
  }

  Module read() {
    module_.description = flatbuffers::GetString(model_->description());
    for (const schema::SubGraph* subgraph : items(model_->subgraphs())) {
      if (module_.graphs.empty()) {
        read_graph(*subgraph);
      } else {
        in_context([&, index = module_.graphs.size()] { return formatted("subgraph {}", index); },
                   [&] { read_graph(*subgraph); });
      }
    }
    for (const schema::SignatureDef* signature : items(model_->signature_defs())) read_signature(*signature);
    for (const schema::Metadata* entry : items(model_->metadata())) {
      module_.metadata.push_back({flatbuffers::GetString(entry->name()), buffer(entry->buffer())});
    }
    for (const int index : items(model_->metadata_buffer()))
      module_.unnamed_metadata.push_back(buffer(index));
    module_.archive = detach_archive(file_);
    return std::move(module_);
  }

 private:
  void require_intact(bool verified) const {
    require(verified, "this {} file is cut off or damaged; download or export it again",
            is_tflite_ ? "TFLite" : "Circle");
  }

  // Data is inline, or `size` bytes at `offset` of the file. An offset of 1 is a writer's placeholder.
  Bytes located(const flatbuffers::Vector<uint8_t>* data, uint64_t offset = 0, uint64_t size = 0) const {
    if (offset > 1) return file_.slice(offset, size);
    return items(data).empty() ? Bytes() : file_.slice(data->data() - file_.data(), data->size());
  }

  Bytes buffer(int64_t index) const {
    if (index == 0 && items(model_->buffers()).empty()) return {};
    const schema::Buffer& stored = *item_at(model_->buffers(), index, "buffer");
    return located(stored.data(), stored.offset(), stored.size());
  }

  // Kernels read elements in place, so data that a writer left unaligned is copied, once.
  Bytes aligned_buffer(uint32_t index, Element element) {
    const Bytes data = buffer(index);
    const int alignment = std::clamp(bits_of(element) / 8, 1, 8);
    if (reinterpret_cast<uintptr_t>(data.data()) % alignment == 0) return data;
    if (!realigned_.contains(index)) realigned_[index] = Bytes::copy_of(data.span());
    return realigned_[index];
  }

  void read_graph(const schema::SubGraph& stored) {
    Graph& graph = module_.graphs.emplace_back();
    graph.name = flatbuffers::GetString(stored.name());
    if (is_tflite_)
      require_intact(raw_table(&stored).VerifyField<int32_t>(verifier_, kTfliteDebugIndexSlot, 4));
    graph.debug_metadata_index = is_tflite_ ? raw_table(&stored).GetField<int32_t>(kTfliteDebugIndexSlot, -1)
                                            : stored.debug_metadata_index();

    values_.clear();
    for (const schema::Tensor* tensor : items(stored.tensors())) {
      Value& value = *values_.emplace_back(&graph.add_value(flatbuffers::GetString(tensor->name()), {}));
      at_tensor(value, [&] { read_tensor(*tensor, value); });
    }
    graph.set_inputs(values_at(stored.inputs()));
    for (const schema::Operator* op : items(stored.operators())) {
      in_context([&, index = graph.nodes().size()] { return formatted("operator {}", index); },
                 [&] { read_operator(*op, graph); });
    }
    graph.set_outputs(values_at(stored.outputs()));
    for (Value* value : values_) {
      // An empty tensor needs no data to be a constant; what is fed or computed is none, whatever it holds.
      if (value->is_input() || value->producer()) {
        value->data.reset();
      } else if (!value->data && !value->is_variable) {
        if (value->stored.shape.count() == 0) value->type.shape = std::exchange(value->stored.shape, {});
        if (value->shape().count() == 0) value->data.emplace();
      }
    }
    read_block_grids(stored, graph);
    make_names_unique(graph);
  }

  static void at_tensor(const Value& value, const auto& work) {
    in_context([&] { return "tensor " + quote(value.name); }, work);
  }

  void read_tensor(const schema::Tensor& stored, Value& value) {
    value.type = {stored.type(), read_shape(stored.shape()), {}, read_sparsity(stored.sparsity())};
    value.is_variable = stored.is_variable();
    value.stored.huffman_coded = !is_tflite_ && stored.compression_type() != schema::CompressionType::NONE;
    for (const schema::VariantSubType* variant : items(stored.variant_tensors())) {
      const bool ranked = variant->has_rank() || !items(variant->shape()).empty();
      value.stored.variants.push_back(
          {variant->type(), ranked ? read_shape(variant->shape()) : Shape::unranked()});
    }
    if (Bytes data = aligned_buffer(stored.buffer(), stored.type()); !data.empty())
      value.data = std::move(data);

    Shape& shape = value.type.shape;
    const Shape signature = read_shape(stored.shape_signature());
    if (!stored.shape() && !stored.has_rank() && !value.data) {
      shape = Shape::unranked();
    } else if (!signature.is_static() && signature.rank() == shape.rank() && !value.data) {
      if (signature.settled() != shape) value.stored.shape = shape;
      shape = signature;
    }
    if (stored.quantization()) read_quantization(*stored.quantization(), value);
  }

  void read_quantization(const schema::QuantizationParameters& stored, Value& value) {
    Quantization& quantization = value.type.quantization;
    quantization = {copy_of(stored.scale()), copy_of(stored.zero_point()), stored.quantized_dimension(),
                    copy_of(stored.min()), copy_of(stored.max())};
    if (const auto* custom = stored.details_as_CustomQuantization())
      quantization.custom = located(custom->custom());
    if (const auto* mx = stored.details_as_MXQuantization(); mx && !is_tflite_)
      quantization.mx_axis = mx->axis();
    // Early converters gave a depthwise bias the axis of its filter.
    if (quantization.is_per_channel() && value.shape().rank() == 1 && quantization.axis != 0) {
      module_.warnings.push_back(
          formatted("tensor {} has one axis, so its scales were read along axis 0, not {}", quote(value.name),
                    std::exchange(quantization.axis, 0)));
    }
  }

  const schema::BlockwiseQuantization* blockwise_of(const schema::Tensor& tensor) {
    const schema::QuantizationParameters* stored = tensor.quantization();
    if (!stored || !is_tflite_) return stored ? stored->details_as_BlockwiseQuantization() : nullptr;
    if (stored->details_type() != kTfliteBlockwiseTag) return nullptr;
    const auto* blockwise = static_cast<const schema::BlockwiseQuantization*>(stored->details());
    require_intact(verifier_.VerifyTable(blockwise));
    return blockwise;
  }

  // A file keeps block scales as tensors of the graph; here they move into the type that uses them.
  void read_block_grids(const schema::SubGraph& stored, Graph& graph) {
    std::map<int, Value*> tables;
    const auto table = [&](int index) {
      const Value& value = *(tables[index] = value_at(index));
      Tensor tensor = value.constant();
      tensor.type.quantization.blocks = nullptr;
      return BlockGrid::Table{value.name.empty() ? "block_table" : value.name, tensor};
    };
    for (size_t i = 0; i < values_.size(); ++i) {
      const schema::BlockwiseQuantization* blockwise = blockwise_of(*stored.tensors()->Get(i));
      if (!blockwise) continue;
      at_tensor(*values_[i], [&] {
        BlockGrid grid{blockwise->block_size(), table(blockwise->scales())};
        if (blockwise->zero_points() >= 0) grid.zero_points = table(blockwise->zero_points());
        values_[i]->type.quantization.blocks = std::make_shared<BlockGrid>(std::move(grid));
      });
    }
    for (const auto& [index, value] : tables) graph.erase_if_unused(*value);
  }

  Value* value_at(int index) const {
    require(index >= 0 && index < std::ssize(values_), "tensor {} does not exist", index);
    return values_[index];
  }

  std::vector<Value*> values_at(const flatbuffers::Vector<int>* indices, bool may_omit = false) const {
    std::vector<Value*> values;
    for (const int index : items(indices))
      values.push_back(may_omit && index == -1 ? nullptr : value_at(index));
    return values;
  }

  void read_operator(const schema::Operator& stored, Graph& graph) {
    const schema::OperatorCode& code =
        *item_at(model_->operator_codes(), stored.opcode_index(), "operator code");
    Node& node =
        graph.add_node(read_opcode(code), values_at(stored.inputs(), true), values_at(stored.outputs()));
    node.version = code.version();
    node.options = read_options(stored, node.opcode);
    node.custom_options = located(stored.custom_options(), stored.large_custom_options_offset(),
                                  stored.large_custom_options_size());
    node.mutating_variable_inputs.assign(items(stored.mutating_variable_inputs()).begin(),
                                         items(stored.mutating_variable_inputs()).end());
    node.debug_metadata_index = stored.debug_metadata_index();
    for (Value* intermediate : values_at(stored.intermediates())) node.add_intermediate(*intermediate);
  }

  void read_signature(const schema::SignatureDef& stored) {
    const schema::SubGraph& subgraph =
        *item_at(model_->subgraphs(), stored.subgraph_index(), "a signature's subgraph");
    const auto aliases = [](const auto* maps, const flatbuffers::Vector<int>* interface) {
      std::map<int64_t, int> positions;
      for (int i = 0; i < items(interface).size(); ++i) positions.try_emplace(interface->Get(i), i);
      std::vector<Signature::Alias> list;
      for (const schema::TensorMap* map : items(maps)) {
        const auto found = positions.find(map->tensor_index());
        list.push_back({flatbuffers::GetString(map->name()), found == positions.end() ? -1 : found->second});
      }
      return list;
    };
    module_.signatures.push_back(
        {flatbuffers::GetString(stored.signature_key()), static_cast<int>(stored.subgraph_index()),
         aliases(stored.inputs(), subgraph.inputs()), aliases(stored.outputs(), subgraph.outputs())});
  }

  const Bytes& file_;
  bool is_tflite_;
  flatbuffers::Verifier verifier_;
  const schema::Model* model_;
  Module module_;
  std::vector<Value*> values_;  // Of the graph being read, by the file's index.
  std::map<uint32_t, Bytes> realigned_;
};

}  // namespace

Module read_circle(const Bytes& file) {
  require(file.size() >= FLATBUFFERS_MIN_BUFFER_SIZE,
          "the file is cut off after {} bytes; download or export it again", file.size());
  Module module = Reader(file).read();
  verify(module);
  module.record_sources();
  return module;
}

}  // namespace circlet
