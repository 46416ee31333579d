// The model as a whole: its opset, its inputs and outputs, and what it carries besides.
#include "formats/onnx/onnx.h"

#include <algorithm>
#include <set>

#include "formats/onnx/finishing.h"
#include "formats/onnx/importer.h"
#include "formats/onnx/subgraphs.h"
#include "ir/region.h"
#include "ir/verifier.h"
#include "support/checked.h"
#include "support/text.h"

namespace circlet {
namespace onnx {
namespace {

constexpr int kOldestOpset = 6;
constexpr int kNewestOpset = 29;

class Interface {
 public:
  Interface(const OnnxSettings& settings, Emitter& emitter) : settings_(settings), emitter_(emitter) {}

  Array add_input(const ValueInfoProto& info) {
    require(info.shape.has_value() || !info.is_tensor, "its rank is unknown; export the model with shapes");
    Shape shape;
    for (const auto& dimension : info.shape.value_or(std::vector<ValueInfoProto::Dimension>()))
      shape.push_back(size_of(info, shape.rank(), dimension));
    const Element element = element_of(info);
    const Axes order = order_for(shape.rank());
    Value& value = emitter_.graph.add_input(std::string(info.name), {element, permuted(shape, order)});
    return cast({emitter_, &value, order}, working_element(element));
  }

  void add_output(const ValueInfoProto& info, const Item& item) {
    const Array* array = std::get_if<Array>(&item);
    require(array && *array, "only tensors are supported");
    const Element element = info.data_type == 0 && info.is_tensor ? array->element() : element_of(info);
    require(working_element(element) == array->element(), "it is declared {}, but computed as {}",
            name_of(element), name_of(array->element()));
    Value* value = cast(*array, element).arranged(order_for(array->rank())).value();
    const bool is_taken = (value->is_input() || value->is_output()) && value->name != info.name;
    if (value->is_constant()) {
      value = &emitter_.graph.add_constant("", value->constant());
    } else if (is_taken) {
      value = copy_of(emitter_, value);
    }
    value->name = info.name;
    emitter_.graph.add_output(*value);
  }

  void expect_all_dimensions_used() const {
    for (const std::string& name : settings_.dimensions | std::views::keys) {
      require(fixed_.contains(name), "no input has the symbolic dimension {}; {}", quote(name),
              symbols_.empty() ? "all sizes are fixed" : "there are " + join(symbols_, ", ", quote));
    }
  }

 private:
  Axes order_for(int rank) const {
    return settings_.channels_last && rank == 4 ? Axes{0, 2, 3, 1} : all_axes(rank);
  }

  static Element element_of(const ValueInfoProto& info) {
    require(info.is_tensor, "only tensors are supported");
    const Element element = element_for(info.data_type);
    require(element != Element::FLOAT64 && bits_of(element) >= 8, "the type {} is not supported",
            name_of(element));
    return element;
  }

  // A dynamic size goes by its symbol, and by "<input>:<axis>".
  int size_of(const ValueInfoProto& input, int axis, const ValueInfoProto::Dimension& dimension) {
    if (dimension.value >= 0) return checked_int(*dimension.value);
    const std::string place = formatted("{}:{}", input.name, axis), symbol(dimension.symbol);
    symbols_.insert(symbol.empty() ? place : symbol);
    for (const std::string& name : {place, symbol}) {
      if (!settings_.dimensions.contains(name)) continue;
      require(settings_.dimensions.at(name) >= 0, "the dimension {} cannot be negative", quote(name));
      fixed_.insert({place, symbol});
      return settings_.dimensions.at(name);
    }
    return settings_.single_batch && axis == 0 ? 1 : kDynamic;
  }

  const OnnxSettings& settings_;
  Emitter& emitter_;
  std::set<std::string> symbols_;
  std::set<std::string> fixed_;
};

void import_main_graph(const Bytes& file, const ModelProto& model, const OnnxSettings& settings,
                       Workspace& workspace) {
  const GraphProto graph(model.graph);
  Emitter emitter(workspace);
  emitter.graph.name = graph.name;
  TensorReader tensors(file, settings);
  Refusals refusals;
  Importer importer(model, tensors, refusals);
  Interface interface(settings, emitter);
  Scope scope{emitter, static_cast<int>(model.opset.value_or(0))};
  const auto for_each_tensor = [&](const std::vector<Message>& messages, std::string_view role,
                                   const std::function<void(const ValueInfoProto&)>& work) {
    for (const Message message : messages) {
      const ValueInfoProto info(message);
      workspace.prefix = info.name;
      try {
        work(info);
      } catch (const Error& error) {
        refusals.add(formatted("{} {}", role, quote(info.name)), error.what());
      }
    }
  };

  importer.bind_initializers(graph, scope);
  // Older files list their initializers among the inputs.
  for_each_tensor(graph.inputs, "input", [&](const ValueInfoProto& info) {
    if (const auto [entry, is_new] = scope.bindings.try_emplace(info.name); is_new)
      entry->second.item = interface.add_input(info);
  });
  interface.expect_all_dimensions_used();
  importer.import_nodes(graph.nodes, scope);
  for_each_tensor(graph.outputs, "output", [&](const ValueInfoProto& info) {
    if (const std::optional<Item> item = importer.look_up(info.name, scope))
      interface.add_output(info, *item);
  });
  refusals.report();
  require(!graph.outputs.empty(), "this ONNX model has no outputs");
}

// LiteRT finds inputs and outputs by name through a signature.
Signature signature_of(const Graph& graph) {
  const auto aliases = [](const std::vector<Value*>& values) {
    std::vector<Signature::Alias> all;
    for (const Value* value : values) all.push_back({value->name, static_cast<int>(all.size())});
    return all;
  };
  return {"serving_default", 0, aliases(graph.inputs()), aliases(graph.outputs())};
}

}  // namespace
}  // namespace onnx

Module import_onnx(const Bytes& file, const OnnxSettings& settings) {
  const onnx::ModelProto model(file.text());
  require(!model.opset || (model.opset >= onnx::kOldestOpset && model.opset <= onnx::kNewestOpset),
          "this ONNX model has opset {}; export it with one from {} to {}", model.opset.value_or(0),
          onnx::kOldestOpset, onnx::kNewestOpset);
  onnx::Workspace workspace;
  onnx::import_main_graph(file, model, settings, workspace);
  workspace.arrays.clear();

  Module module;
  for (Graph& graph : workspace.graphs) remove_dead_code(module.graphs.emplace_back(std::move(graph)));
  if (!settings.canonical) onnx::lower_imported(module, workspace.foldable_bytes);
  module.finish_edit();
  module.signatures = {onnx::signature_of(module.main())};
  module.description = "Imported from ONNX by Circlet";
  module.warnings = std::move(workspace.warnings);
  for (const auto& [key, value] : model.metadata)
    module.metadata.push_back({formatted("onnx:{}", key), Bytes::copy_of(value)});
  verify(module);
  module.record_sources();
  return module;
}

}  // namespace circlet
