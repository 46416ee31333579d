// The numbers are those of the fields in onnx.proto.
#include "formats/onnx/proto.h"

#include <bit>
#include <functional>

// protozero asserts that a field's number is legal, which is for the file to get wrong and for us to report.
#define protozero_assert(condition)
#include <protozero/pbf_reader.hpp>

#include "support/error.h"
#include "support/limits.h"

namespace circlet::onnx {
namespace {

using Wire = protozero::pbf_wire_type;

constexpr size_t kAttributeLimit = 256;

void expect_intact(bool condition) {
  require(condition, "this ONNX file is damaged or cut short; download or export it again");
}

struct Field {
  uint32_t number;
  Wire wire;
  uint64_t bits = 0;
  std::string_view bytes;

  std::string_view text() const {
    expect_intact(wire == Wire::length_delimited);
    return bytes;
  }

  int64_t integer() const {
    expect_intact(wire == Wire::varint);
    return static_cast<int64_t>(bits);
  }

  void append_to(std::vector<std::string_view>& list) const {
    require(list.size() < limits::kOperators, "a list in this ONNX file is past the limit of {} entries",
            limits::kOperators);
    list.push_back(text());
  }

  // A repeated number may be packed or not, whatever the schema says.
  void for_each_number(Wire expected, const std::function<void(uint64_t)>& visit) const {
    if (wire == expected) return visit(bits);
    const char* const end = text().data() + bytes.size();
    const size_t width = expected == Wire::fixed32 ? 4 : 8;
    expect_intact(expected == Wire::varint || bytes.size() % width == 0);
    for (const char* next = bytes.data(); next != end;) {
      uint64_t value = 0;
      if (expected == Wire::varint) {
        value = protozero::decode_varint(&next, end);
      } else {
        std::memcpy(&value, std::exchange(next, next + width), width);
      }
      visit(value);
    }
  }
};

void for_each_field(Message message, const std::function<void(const Field&)>& visit) try {
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    Field field{reader.tag(), reader.wire_type()};
    expect_intact(field.number > 0);
    if (field.wire == Wire::length_delimited) {
      const protozero::data_view view = reader.get_view();
      field.bytes = {view.data(), view.size()};
    } else {
      field.bits = field.wire == Wire::varint    ? reader.get_uint64()
                   : field.wire == Wire::fixed32 ? reader.get_fixed32()
                                                 : reader.get_fixed64();
    }
    visit(field);
  }
} catch (const protozero::exception&) {
  expect_intact(false);
}

std::string_view domain_in(const Field& field) { return field.text() == "ai.onnx" ? "" : field.text(); }

void read_entry(Message message, std::map<std::string_view, std::string_view>& entries) {
  std::string_view key, value;
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) key = field.text();
    if (field.number == 2) value = field.text();
  });
  entries[key] = value;
}

void read_opset(Message message, std::optional<int64_t>& own_opset) {
  std::string_view domain;
  int64_t version = 0;
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) domain = domain_in(field);
    if (field.number == 2) version = field.integer();
  });
  if (domain.empty()) own_opset = version;
}

void expect_rank(size_t rank) {
  require(rank <= limits::kRank, "a tensor is past the limit of {} axes", limits::kRank);
}

std::vector<ValueInfoProto::Dimension> read_shape(Message message) {
  std::vector<ValueInfoProto::Dimension> shape;
  for_each_field(message, [&](const Field& dimension) {
    if (dimension.number != 1) return;
    shape.emplace_back();
    expect_rank(shape.size());
    for_each_field(dimension.text(), [&](const Field& field) {
      if (field.number == 1) shape.back().value = field.integer();
      if (field.number == 2) shape.back().symbol = field.text();
    });
  });
  return shape;
}

}  // namespace

TensorProto::TensorProto(Message message) : message_(message) {
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) {
      field.for_each_number(Wire::varint, [&](int64_t size) {
        dims.push_back(size);
        expect_rank(dims.size());
      });
    }
    if (field.number == 2) data_type = field.integer();
    if (field.number == 8) name = field.text();
    if (field.number == 9) raw_data = field.text();
    if (field.number == 13) read_entry(field.text(), external_data);
    if (field.number == 14) is_external = field.integer() == 1;
  });
}

std::vector<uint8_t> TensorProto::listed_data(int element_bytes) const {
  std::vector<uint8_t> data;
  const auto append = [&](uint64_t bits) {
    for (int i = 0; i < element_bytes; ++i) data.push_back(bits >> 8 * i);
  };
  for_each_field(message_, [&](const Field& field) {
    if (field.number == 4) field.for_each_number(Wire::fixed32, append);
    if (field.number == 10) field.for_each_number(Wire::fixed64, append);
    if (field.number == 5 || field.number == 7 || field.number == 11)
      field.for_each_number(Wire::varint, append);
  });
  return data;
}

AttributeProto::AttributeProto(Message message) {
  int64_t type = 0;
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) name = field.text();
    if (field.number == 2 || field.number == 7)
      field.for_each_number(Wire::fixed32,
                            [&](uint32_t bits) { reals.push_back(std::bit_cast<float>(bits)); });
    if (field.number == 3 || field.number == 8)
      field.for_each_number(Wire::varint, [&](int64_t integer) { integers.push_back(integer); });
    if (field.number == 4 || field.number == 9) field.append_to(texts);
    if (field.number == 5) tensor = field.text();
    if (field.number == 6) graph = field.text();
    if (field.number == 20) type = field.integer();
    if (field.number == 21) reference = field.text();
  });
  // A proto3 writer leaves out a single value that is zero or empty.
  if (type == 1) reals.resize(1);
  if (type == 2) integers.resize(1);
  if (type == 3) texts.resize(1);
}

NodeProto::NodeProto(Message message) {
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) field.append_to(inputs);
    if (field.number == 2) field.append_to(outputs);
    if (field.number == 3) name = field.text();
    if (field.number == 4) op_type = field.text();
    if (field.number == 5) attributes.emplace_back(field.text());
    if (field.number == 7) domain = domain_in(field);
    if (field.number == 8) overload = field.text();
    expect_intact(attributes.size() <= kAttributeLimit);
  });
}

ValueInfoProto::ValueInfoProto(Message message) {
  const auto read_tensor_type = [&](const Field& field) {
    if (field.number == 1) data_type = field.integer();
    if (field.number == 2) shape = read_shape(field.text());
  };
  const auto read_type = [&](const Field& field) {
    if (field.number == 1) for_each_field(field.text(), read_tensor_type);
    if (field.number != 1 && field.number != 6) is_tensor = false;
  };
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) name = field.text();
    if (field.number == 2) for_each_field(field.text(), read_type);
  });
}

GraphProto::GraphProto(Message message) {
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) field.append_to(nodes);
    if (field.number == 2) name = field.text();
    if (field.number == 5) field.append_to(initializers);
    if (field.number == 11) field.append_to(inputs);
    if (field.number == 12) field.append_to(outputs);
    if (field.number == 15) has_sparse_initializers = true;
  });
}

FunctionProto::FunctionProto(Message message) {
  for_each_field(message, [&](const Field& field) {
    if (field.number == 1) name = field.text();
    if (field.number == 4) field.append_to(inputs);
    if (field.number == 5) field.append_to(outputs);
    if (field.number == 7) field.append_to(nodes);
    if (field.number == 9) read_opset(field.text(), opset);
    if (field.number == 10) domain = domain_in(field);
    if (field.number == 11) field.append_to(default_attributes);
    if (field.number == 13) overload = field.text();
    expect_intact(default_attributes.size() <= kAttributeLimit);
  });
}

ModelProto::ModelProto(Message message) {
  for_each_field(message, [&](const Field& field) {
    if (field.number == 7) graph = field.text();
    if (field.number == 8) read_opset(field.text(), opset);
    if (field.number == 14) read_entry(field.text(), metadata);
    if (field.number == 25) field.append_to(functions);
  });
  expect_intact(!graph.empty());
}

}  // namespace circlet::onnx
