#pragma once

#include <string>
#include <string_view>

#include "ir/module.h"

// `.cir`, the text form of a model. docs/text-format.md describes it.
namespace circlet {

constexpr int kTextVersion = 1;

// Constants that a view has elided are taken from `elided_from`. Errors start with "line:column: ".
Module parse_text(std::string_view text, const Module* elided_from = nullptr);

// Parsing this gives back the same model, to the byte.
std::string print_text(const Module& module);

// For reading and diffs: a constant with more than `max_elements` shows only a digest, and the order of
// the file's tensor table is left out.
std::string print_view(const Module& module, int64_t max_elements = 16);

}  // namespace circlet
