#pragma once

#include "ir/module.h"
#include "ir/operator.h"
#include "quantize/grid.h"
#include "quantize/settings.h"

// What each runtime takes.
namespace circlet {

// "LiteRT"
std::string_view name_of(Target target);

// Whose operators and fixed ranges apply. Only TFLite defines int8 arithmetic, so with no runtime named,
// int8 activations or weights follow LiteRT.
Target rules_for(const QuantizeSettings& settings);

// Fails unless the runtime has layers of these types. Float activations mean weights only.
void require_types(Target target, Element activations, Element weights);

// Whether the runtime has a kernel for the node on codes of this type.
bool has_kernel(Target target, const Node& node, Element element);

// Whether the runtime's kernel needs one grid on both sides, although the operator itself does not.
bool clamps_without_rescaling(Target target, const Node& node);

// Whether a layer with such activations heeds more than the first of its weights' scales.
bool has_channel_scales(Target target, Code code, Element activations);

// The grid that kernels demand of a result with this role, if they demand one.
std::optional<Grid> fixed_grid(Target target, Role role, Element element);

// Fails, naming each kind of offender, if the runtime cannot run the model. `will_be_quantized` excuses float
// operators, by their graph's index.
void require_runnable(Target target, const Module& module,
                      const std::function<bool(int, const Node&)>& will_be_quantized = nullptr);

}  // namespace circlet
