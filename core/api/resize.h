#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "ir/tensor.h"

namespace circlet::api {

using Rgba = std::array<uint8_t, 4>;

// Bilinear, with the filter widened when shrinking, as in Pillow. "stretch" fills the size, "crop" fills it
// with the middle of the picture, and "letterbox" fits the whole picture between black bars.
std::vector<Rgba> resize_picture(const Tensor& picture, int height, int width, std::string_view mode);

}  // namespace circlet::api
