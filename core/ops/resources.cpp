// Variables and hash tables, which all subgraphs share. A handle holds the name of its resource.
#include <unordered_map>

#include "ops/sizes.h"

namespace circlet {
namespace {

std::string name_in(const Slot& handle) {
  require(handle.element() == Element::RESOURCE, "its first operand is not a resource");
  return std::string(handle.view().data.text());
}

const Tensor& resource(const Runtime& runtime, const std::string& name) {
  const auto found = runtime.resources.find(name);
  require(found != runtime.resources.end(), "it reads a resource that has not been given a value");
  return found->second;
}

std::vector<Shape> no_results(const Call& /*call*/) { return {}; }

// LiteRT takes the shape from the variable only if the model gives none.
std::vector<Shape> variable_shape(const Call& call) {
  const std::vector<Shape> shapes = declared_shapes(call);
  return shapes.size() == 1 && (!shapes[0].empty() || !call.runtime) ? shapes
                                                                     : std::vector(1, Shape::unranked());
}

Operator stateful(Code code, std::vector<Operand> operands, Operator::ShapeRule shape,
                  Operator::ElementRule element, Operator::Kernel kernel) {
  return {
      .code = code,
      .operands = std::move(operands),
      .shape = shape,
      .element = element,
      .has_effects = true,
      .takes_stored_types = true,
      .kernel = std::move(kernel),
  };
}

Operator handle(Code code, std::string (*name)(const Options&)) {
  return stateful(
      code, {}, [](const Call&) { return std::vector<Shape>(1); }, always<Element::RESOURCE>,
      [name](const Call& call) -> Run {
        return [handle = Tensor{{Element::RESOURCE}, Bytes::copy_of(name(call.options()))},
                &result = call.result()] { result.assign(handle); };
      });
}

std::string variable_name(const Options& options) {
  const auto part = [&](const char* field) { return options.has(field) ? options.text(field) : ""; };
  return formatted("variable {} {}{}", part("container").size(), part("container"), part("shared_name"));
}

Run assign_variable(const Call& call) {
  return [&handle = call.operand(0), &value = call.operand(1), &runtime = *call.runtime] {
    runtime.resources[name_in(handle)] = value.copy();
  };
}

Run read_variable(const Call& call) {
  return [&handle = call.operand(0), &result = call.result(), &runtime = *call.runtime] {
    deliver(resource(runtime, name_in(handle)), result);
  };
}

std::string table_name(const Options& options) { return formatted("table {}", options.integer("table_id")); }

// The keys and values of a table are strings or int64. Here each is its bytes.
std::vector<std::string> entries_of(const Tensor& tensor) {
  if (tensor.type.element == Element::STRING) return tensor.checked().strings();
  std::vector<std::string> entries;
  for (const int64_t& value : tensor.values<int64_t>())
    entries.emplace_back(reinterpret_cast<const char*>(&value), sizeof value);
  return entries;
}

// Only the first import counts.
Run import_table(const Call& call) {
  require(call.operand("keys").count() == call.operand("values").count(), "it needs one value for each key");
  return [call] {
    const std::string name = name_in(call.operand(0));
    if (call.runtime->resources.contains(name + " keys")) return;
    call.runtime->resources[name + " keys"] = call.operand("keys").copy();
    call.runtime->resources[name + " values"] = call.operand("values").copy();
  };
}

// A table in the form that is quick to search. It is built again if the resource changes.
class TableIndex {
 public:
  void update(const Runtime& runtime, const Slot& handle) {
    const Tensor& new_keys = resource(runtime, name_in(handle) + " keys");
    const Tensor& new_values = resource(runtime, name_in(handle) + " values");
    if (new_keys.data.data() == keys.data.data() && new_values.data.data() == values.data.data()) return;
    entries.clear();
    const std::vector<std::string> found = entries_of(new_values);
    size_t i = 0;
    for (const std::string& key : entries_of(new_keys)) entries.emplace(key, found.at(i++));
    keys = new_keys;
    values = new_values;
  }

  Tensor keys;
  Tensor values;
  std::unordered_map<std::string, std::string> entries;
};

Run find_in_table(const Call& call) {
  require(call.operand("default").count() > 0, "it has no default value");
  return [call, table = TableIndex()] mutable {
    const Slot &keys = call.operand("keys"), &otherwise = call.operand("default");
    table.update(*call.runtime, call.operand(0));
    require(keys.element() == table.keys.type.element && otherwise.element() == table.values.type.element,
            "the table holds other types");
    const std::string missing = entries_of(otherwise.view())[0];
    std::vector<std::string> answers = entries_of(keys.view());
    std::string bytes;
    for (std::string& answer : answers) {
      const auto found = table.entries.find(answer);
      bytes += answer = found == table.entries.end() ? missing : found->second;
    }
    deliver(otherwise.element() == Element::STRING
                ? Tensor::from_strings(keys.shape(), answers)
                : Tensor{{Element::INT64, keys.shape()}, Bytes::copy_of(bytes)},
            call.result());
  };
}

Run table_size(const Call& call) {
  return [call, table = TableIndex()] mutable {
    table.update(*call.runtime, call.operand(0));
    call.result().values<int64_t>()[0] = std::ssize(table.entries);
  };
}

const Operand kHandle = operand::indices("resource");

const Operator kResources[] = {
    handle(Code::VAR_HANDLE, variable_name),
    stateful(Code::ASSIGN_VARIABLE, {kHandle, "value"}, no_results, nullptr, assign_variable),
    stateful(Code::READ_VARIABLE, {kHandle}, variable_shape, declared_element, read_variable),
    handle(Code::HASHTABLE, table_name),
    stateful(Code::HASHTABLE_IMPORT, {kHandle, operand::indices("keys"), "values"}, no_results, nullptr,
             import_table),
    stateful(
        Code::HASHTABLE_FIND, {kHandle, operand::indices("keys"), "default"},
        [](const Call& call) { return std::vector(1, call.operand("keys").shape()); }, nullptr,
        find_in_table),
    stateful(
        Code::HASHTABLE_SIZE, {kHandle}, [](const Call&) { return std::vector(1, Shape{1}); },
        always<Element::INT64>, table_size),
};

}  // namespace
}  // namespace circlet
