#pragma once

#include <optional>
#include <string_view>

#include "formats/model_file.h"

namespace circlet {

// What a file seems to be, judged by its first few hundred bytes.
struct FileKind {
  std::string_view description;  // "a Circle model", "a Git LFS pointer"
  std::string_view remedy;       // For someone who gave it as a model.
  std::optional<Format> format;  // If it is one.
};

// Any other text counts as `.cir`.
FileKind file_kind(const Bytes& file);

}  // namespace circlet
