// The element types and the constants of an ONNX file.
#pragma once

#include "formats/onnx/onnx.h"
#include "formats/onnx/proto.h"

namespace circlet::onnx {

// Fails, naming the type, if Circlet has nothing like it.
Element element_for(int64_t data_type);

// What a type is computed in: float32 for all floats.
inline Element working_element(Element element) { return is_float(element) ? Element::FLOAT32 : element; }

class TensorReader {
 public:
  TensorReader(const Bytes& file, const OnnxSettings& settings)
      : file_(file), settings_(settings), unread_bytes_(static_cast<int64_t>(file.size())) {}

  // Shares the bytes of its file where they are aligned and at least 4 KiB long.
  Tensor read(const TensorProto& proto);

 private:
  Bytes external_bytes(const TensorProto& proto, size_t size);

  const Bytes& file_;
  const OnnxSettings& settings_;
  std::map<std::string, Bytes> external_files_;
  int64_t unread_bytes_;  // Falls below 0 only where tensors share data, or are read again.
};

}  // namespace circlet::onnx
