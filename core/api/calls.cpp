#include "api/calls.h"

#include <map>
#include <new>
#include <unordered_map>

#include "support/text.h"

namespace circlet::api {
namespace {

struct Buffer : Object {
  explicit Buffer(Bytes bytes) : bytes(std::move(bytes)) {}
  Bytes bytes;
};

std::map<std::string_view, Endpoint::Handler>& endpoints() {
  static std::map<std::string_view, Endpoint::Handler> all;
  return all;
}

std::unordered_map<Handle, std::shared_ptr<Object>> objects;
Handle last_handle = 0;

// Names in a model need not be UTF-8.
std::string spell(const Json& reply) { return reply.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

Endpoint::Endpoint(std::string_view name, Handler handler) { endpoints()[name] = handler; }

std::string call(const std::string& name, const std::string& request) {
  const Handle last_before = last_handle;
  std::string problem;
  try {
    return spell(endpoints().at(name)(Json::parse(request)));
  } catch (const Error& error) {
    problem = error.what();
  } catch (const std::bad_alloc&) {
    problem = kOutOfMemory;
  } catch (const std::length_error&) {
    problem = kOutOfMemory;
  } catch (const std::exception& error) {
    problem = formatted("{} failed: {}", name, error.what());
  }
  for (Handle handle = last_handle; handle > last_before; --handle) release(handle);
  return spell({{"$error", problem}});
}

Handle allocate(size_t size) {
  // Constants point into a model's file, which aligns them to at most this.
  constexpr std::align_val_t kAlignment{64};
  auto* data = static_cast<uint8_t*>(operator new(size, kAlignment, std::nothrow));
  if (data == nullptr) return 0;
  std::shared_ptr<const void> owner(data, [](void* memory) { operator delete(memory, kAlignment); });
  return keep(std::make_shared<Buffer>(Bytes(std::move(owner), {data, size})));
}

std::span<const uint8_t> view(Handle buffer) { return bytes_from(buffer).span(); }

void release(Handle object) { objects.erase(object); }

Handle keep(std::shared_ptr<Object> object) {
  objects[++last_handle] = std::move(object);
  return last_handle;
}

std::shared_ptr<Object> find_object(Handle handle) {
  const auto found = objects.find(handle);
  return found == objects.end() ? nullptr : found->second;
}

Json json_of(Bytes bytes) { return {{"$bytes", keep(std::make_shared<Buffer>(std::move(bytes)))}}; }

Bytes bytes_from(const Json& handle) { return find<Buffer>(handle)->bytes; }

Json json_of(const Tensor& tensor) {
  const Element element = tensor.type.element;
  if (element == Element::INT4 || element == Element::UINT4) {
    const Element wider = element == Element::INT4 ? Element::INT8 : Element::UINT8;
    return json_of(Tensor::from_integers({wider, tensor.shape()}, tensor.integers()));
  }
  if (element == Element::BFLOAT16) return json_of(Tensor::of(tensor.shape(), tensor.reals()));
  Json json;
  json["type"] = name_of(element);
  json["shape"] = tensor.shape();
  json["data"] = element == Element::STRING ? Json(tensor.strings()) : json_of(tensor.dense().data);
  return json;
}

Tensor tensor_from(const Json& json) {
  const Shape shape = shape_from(json.at("shape"));
  const Element element = element_from(json.at("type"));
  const Json& data = json.at("data");
  if (element == Element::STRING) return Tensor::from_strings(shape, data.get<std::vector<std::string>>());
  return Tensor{{element, shape}, bytes_from(data)}.checked();
}

Shape shape_from(const Json& sizes) { return Shape::of(sizes.get<std::vector<int64_t>>()); }

Element element_from(const Json& name) {
  const auto& text = name.get_ref<const std::string&>();
  const std::optional<Element> element = element_named(text);
  require(element.has_value(), "there is no type {}", quote(text));
  return *element;
}

}  // namespace circlet::api
