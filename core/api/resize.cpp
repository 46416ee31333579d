#include "api/resize.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace circlet::api {
namespace {

using Colour = float __attribute__((vector_size(16)));
using StoredColour = uint8_t __attribute__((vector_size(4)));

// The source pixels that make one result, along one axis.
struct Taps {
  int first;
  std::vector<float> weights;
};

// For the `length` source pixels in the middle of `size`.
std::vector<Taps> triangle_filter(int size, double length, int results) {
  const double step = length / results;
  const double radius = std::max(step, 1.0);
  std::vector<Taps> filter;
  for (int i = 0; i < results; ++i) {
    const double centre = (size - length) / 2 + (i + 0.5) * step;
    Taps taps{std::max(static_cast<int>(std::lround(centre - radius)), 0)};
    const int last = std::min(static_cast<int>(std::lround(centre + radius)), size);
    float sum = 0;
    for (int source = taps.first; source < last; ++source) {
      sum += taps.weights.emplace_back(std::max(1 - std::abs(source + 0.5 - centre) / radius, 0.0));
    }
    for (float& weight : taps.weights) weight /= sum;
    filter.push_back(std::move(taps));
  }
  return filter;
}

void add_row(const uint8_t* source, float weight, std::vector<Colour>& row) {
  for (Colour& sum : row) {
    StoredColour stored;
    std::memcpy(&stored, source, sizeof stored);
    sum += weight * __builtin_convertvector(stored, Colour);
    source += sizeof stored;
  }
}

Rgba blend(const std::vector<Colour>& row, const Taps& taps) {
  Colour sum{0.5F, 0.5F, 0.5F, 0.5F};
  for (size_t i = 0; i < taps.weights.size(); ++i) sum += taps.weights[i] * row[taps.first + i];
  return std::bit_cast<Rgba>(__builtin_convertvector(sum, StoredColour));
}

}  // namespace

std::vector<Rgba> resize_picture(const Tensor& picture, int height, int width, std::string_view mode) {
  const int rows = picture.shape()[0];
  const int columns = picture.shape()[1];
  require(rows > 0 && columns > 0, "the picture is empty");
  double down = static_cast<double>(height) / rows;
  double across = static_cast<double>(width) / columns;
  if (mode == "crop") down = across = std::max(down, across);
  if (mode == "letterbox") down = across = std::min(down, across);
  const auto filter_for = [](int size, double zoom, int room) {
    const int results = std::clamp(static_cast<int>(std::lround(size * zoom)), 1, room);
    return triangle_filter(size, std::min<double>(size, room / zoom), results);
  };
  const std::vector<Taps> vertical = filter_for(rows, down, height);
  const std::vector<Taps> horizontal = filter_for(columns, across, width);

  std::vector<Rgba> result(static_cast<size_t>(height) * width, Rgba{0, 0, 0, 255});
  size_t start = (height - vertical.size()) / 2 * width + (width - horizontal.size()) / 2;
  std::vector<Colour> row;
  for (const Taps& taps : vertical) {
    row.assign(columns, Colour{});
    for (size_t i = 0; i < taps.weights.size(); ++i) {
      add_row(picture.data.data() + (taps.first + i) * columns * sizeof(Rgba), taps.weights[i], row);
    }
    for (size_t x = 0; x < horizontal.size(); ++x) result[start + x] = blend(row, horizontal[x]);
    start += width;
  }
  return result;
}

}  // namespace circlet::api
