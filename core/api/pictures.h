#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/module.h"

// How a picture becomes a model's input, and back. A picture is uint8[height, width, 4]: RGBA.
namespace circlet::api {

struct PictureOptions {
  std::string pixels;  // "0..255", "0..1", "-1..1", "imagenet" or empty.
  std::vector<float> mean;
  std::vector<float> deviation;
  std::string resize = "stretch";  // Or "crop" or "letterbox".
  bool blue_first = false;
};

// Fails if the input has no picture's shape, or if its value range is not known.
Tensor fit_picture(const Tensor& picture, const Module& module, size_t position,
                   const PictureOptions& options);

// Empty if the tensor has no picture's shape.
std::optional<Tensor> thumbnail_of(const Tensor& input, const PictureOptions& options);

}  // namespace circlet::api
