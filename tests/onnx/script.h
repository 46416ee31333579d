// Small ONNX files, written from a few lines of text:
//
//   opset 13                                    17 if left out
//   input x float32[1, 3] = random(1)           with the value to run it on, as .cir writes a tensor
//   dynamic 0 2                                 these axes of that input are the symbols x0 and x2
//   const w float32[3] = [1, 2, 3]              an initializer
//   external w weights.bin 8 float32[3] = 0     one whose data is in a file, at an offset
//   a b = Split x _ [1,2] 0.5 axis=1            `_` is an omitted input; numbers are constants
//   graph yes  …  end a                         a branch, for then_branch=%yes
//   function Name x y  …  end a                 called as local.Name; alpha=$name refers to the call
//   output a float32[1, 1] = [0.25]             with the value that it must have
//   operators TRANSPOSE CONV_2D                 what the imported model must hold, with all sizes fixed
//
// An attribute is a list if it has a comma, real if it has a point, and a tensor if it is @ and a constant's
// name.
#pragma once

#include <map>
#include <set>

#include "ir/tensor.h"

namespace circlet {

struct OnnxScript {
  explicit OnnxScript(const std::string& text);

  Bytes file;
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;  // Of those that state a value.
  std::map<std::string, int> dimensions;
  std::string operators;
  std::set<std::string> op_types;
};

// By title: the scripts in tests/onnx/cases, each of which starts with "== title".
const std::map<std::string, std::string>& onnx_cases();

}  // namespace circlet
