// Branches and loops. Their bodies reach outer arrays through Array::inside.
#pragma once

#include <functional>

#include "formats/onnx/array.h"

namespace circlet::onnx {

using Branch = std::function<Arrays(Emitter&)>;
using LoopBody = std::function<Arrays(Array step, const Arrays& state)>;

// The results of `yes` or of `no`, by a bool that is known only at run time.
Arrays choose(Array condition, const Branch& yes, const Branch& no);

// The state after `count` steps, none of which may change its shapes.
Arrays repeat(const Size& count, const Arrays& state, const LoopBody& body);

// A new value with the same contents, for an output that must be apart from an input or another output.
Value* copy_of(Emitter& emitter, Value* value);

}  // namespace circlet::onnx
