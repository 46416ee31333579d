#include "formats/onnx/onnx.h"

#include <set>

#include "formats/onnx/proto.h"
#include "support/text.h"

namespace circlet {

Module import_onnx(const Bytes& file, const OnnxSettings& /*settings*/) {
  const onnx::GraphProto graph(onnx::ModelProto(file.text()).graph);
  std::set<std::string> operators;
  for (const onnx::Message node : graph.nodes) operators.insert(quote(onnx::NodeProto(node).op_type));
  fail("these ONNX operators are not supported: {}", join(operators));
}

}  // namespace circlet
