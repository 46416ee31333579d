// The messages of an ONNX file. Each is a view of the file, and what it nests is parsed only when needed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

namespace circlet::onnx {

// An encoded protobuf message.
using Message = std::string_view;

struct TensorProto {
  explicit TensorProto(Message message);

  std::string_view name;
  int64_t data_type = 0;
  std::vector<int64_t> dims;
  std::optional<std::string_view> raw_data;
  bool is_external = false;
  std::map<std::string_view, std::string_view> external_data;

  // The elements of a tensor without raw data: floats as their bits, and 4-bit numbers in pairs.
  std::vector<uint8_t> listed_data(int element_bytes) const;

 private:
  Message message_;
};

struct AttributeProto {
  explicit AttributeProto(Message message);

  std::string_view name;
  std::string_view reference;  // In a function: the attribute of the call that gives the value.
  // A single value is a list of one.
  std::vector<int64_t> integers;
  std::vector<float> reals;
  std::vector<std::string_view> texts;
  std::optional<Message> tensor;
  std::optional<Message> graph;
};

struct NodeProto {
  explicit NodeProto(Message message);

  std::string_view name;
  std::string_view op_type;
  std::string_view domain;  // Empty for ONNX's own.
  std::string_view overload;
  std::vector<std::string_view> inputs;  // An omitted one is empty.
  std::vector<std::string_view> outputs;
  std::vector<AttributeProto> attributes;
};

struct ValueInfoProto {
  struct Dimension {
    std::optional<int64_t> value;
    std::string_view symbol;
  };

  explicit ValueInfoProto(Message message);

  std::string_view name;
  bool is_tensor = true;  // Not a sequence, a map or an optional.
  int64_t data_type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct GraphProto {
  explicit GraphProto(Message message);

  std::string_view name;
  std::vector<Message> nodes;
  std::vector<Message> initializers;
  std::vector<Message> inputs;
  std::vector<Message> outputs;
  bool has_sparse_initializers = false;
};

struct FunctionProto {
  explicit FunctionProto(Message message);

  std::string_view name;
  std::string_view domain;
  std::string_view overload;
  std::optional<int64_t> opset;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> outputs;
  std::vector<Message> default_attributes;
  std::vector<Message> nodes;
};

struct ModelProto {
  explicit ModelProto(Message message);

  std::optional<int64_t> opset;  // Of ONNX's own domain.
  Message graph;
  std::vector<Message> functions;
  std::map<std::string_view, std::string_view> metadata;
};

}  // namespace circlet::onnx
