#pragma once

#include <memory>
#include <nlohmann/json.hpp>

#include "api/api.h"
#include "ir/tensor.h"

namespace circlet::api {

using Json = nlohmann::ordered_json;

// Defining one at namespace scope enrols it.
struct Endpoint {
  using Handler = Json (*)(const Json& request);
  Endpoint(std::string_view name, Handler handler);
};

// What a handle refers to.
struct Object {
  virtual ~Object() = default;
};

Handle keep(std::shared_ptr<Object> object);
std::shared_ptr<Object> find_object(Handle handle);

template <class T>
std::shared_ptr<T> find(const Json& handle) {
  auto object = std::dynamic_pointer_cast<T>(find_object(handle));
  require(object != nullptr, "this object is closed, or of the wrong kind");
  return object;
}

Json json_of(Bytes bytes);
Bytes bytes_from(const Json& handle);

// {type, shape, data}. The data is dense, and 4-bit codes take a byte each.
Json json_of(const Tensor& tensor);
Tensor tensor_from(const Json& json);
Shape shape_from(const Json& sizes);
Element element_from(const Json& name);

// An array with what `convert` makes of each item.
Json json_array(const auto& items, const auto& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

// Leaves `setting` alone if the key is missing.
template <class T>
void read_setting(const Json& settings, const char* key, T& setting) {
  if (settings.contains(key)) settings[key].get_to(setting);
}

template <class T>
void read_setting(const Json& settings, const char* key, std::optional<T>& setting) {
  if (settings.contains(key)) setting = settings[key].get<T>();
}

}  // namespace circlet::api
