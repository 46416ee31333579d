#include "ir/encoding.h"

#include <hwy/base.h>

#include <algorithm>
#include <cmath>

#include "ir/ggml.h"
#include "ir/tensor.h"

namespace circlet {
namespace {

// Bools go as bytes, since a file may hold any value in one.
void dispatch_integer(Element element, const auto& body) {
  dispatch<int8_t, uint8_t, int16_t, int32_t, int64_t, uint16_t, uint32_t, uint64_t>(
      element == Element::BOOL ? Element::UINT8 : element, body);
}

bool is_nibble(Element element) { return element == Element::INT4 || element == Element::UINT4; }

// Calls visit(i, element i) for i in [first, last). Element 2k is the low nibble of byte k.
void read_integers(Element element, const uint8_t* bytes, size_t first, size_t last, const auto& visit) {
  if (is_nibble(element)) {
    const int sign = element == Element::INT4 ? 8 : 0;
    for (size_t i = first; i < last; ++i) visit(i, (((bytes[i / 2] >> (i % 2 * 4)) & 15) ^ sign) - sign);
    return;
  }
  dispatch_integer(element, [&]<class T>() {
    for (size_t i = first; i < last; ++i) visit(i, reinterpret_cast<const T*>(bytes)[i]);
  });
}

// Stores integer(i) for i in [first, last). Nibbles must be written in ascending order.
void write_integers(Element element, uint8_t* bytes, size_t first, size_t last, const auto& integer) {
  if (is_nibble(element)) {
    for (size_t i = first; i < last; ++i) {
      bytes[i / 2] = i % 2 == 0 ? integer(i) & 15 : bytes[i / 2] | (integer(i) & 15) << 4;
    }
    return;
  }
  dispatch_integer(element, [&]<class T>() {
    for (size_t i = first; i < last; ++i) reinterpret_cast<T*>(bytes)[i] = static_cast<T>(integer(i));
  });
}

// Calls visit(first, last, scale, zero_point) for each run of elements that share a grid.
void for_each_grid(const Type& type, size_t count, const auto& visit) {
  const Quantization& grid = type.quantization;
  if (grid.custom) fail("custom quantization cannot be decoded");
  if (grid.blocks) {
    const std::vector<float> scales = grid.blocks->scales.tensor.reals();
    const auto& table = grid.blocks->zero_points;
    const std::vector<int64_t> zeros = table ? table->tensor.integers() : std::vector<int64_t>(scales.size());
    const size_t size = grid.blocks->size;
    require(grid.blocks->size > 0 && uint64_t{size} * scales.size() == count && zeros.size() == scales.size(),
            "{} blocks of {} do not cover {} values", scales.size(), grid.blocks->size, count);
    for (size_t i = 0; i < scales.size(); ++i) visit(i * size, (i + 1) * size, scales[i], zeros[i]);
  } else if (grid.is_per_channel()) {
    const size_t run = type.shape.count(type.shape.axis(grid.axis) + 1, type.shape.rank());
    for (size_t first = 0, channel = 0; first < count;
         first += run, channel = (channel + 1) % grid.scale.size()) {
      visit(first, first + run, grid.scale[channel], grid.zero_point_at(channel));
    }
  } else if (grid.scale.empty()) {
    visit(0, count, 1.0F, 0);
  } else {
    visit(0, count, grid.scale[0], grid.zero_point_at(0));
  }
}

// Calls body<T>() with the storage type of a float element.
void dispatch_float(Element element, const auto& body) {
  if (element == Element::FLOAT16) return body.template operator()<hwy::float16_t>();
  if (element == Element::BFLOAT16) return body.template operator()<hwy::bfloat16_t>();
  dispatch<float, double>(element, body);
}

}  // namespace

void decode_integers(Element element, const uint8_t* bytes, std::span<int64_t> integers) {
  read_integers(element, bytes, 0, integers.size(), [&](size_t i, auto value) { integers[i] = value; });
}

void encode_integers(Element element, std::span<const int64_t> integers, uint8_t* bytes) {
  write_integers(element, bytes, 0, integers.size(), [&](size_t i) { return integers[i]; });
}

void decode_reals(const Type& type, const uint8_t* bytes, std::span<float> reals) {
  if (is_ggml(type.element)) return decode_ggml(type.element, bytes, reals);
  if (is_float(type.element)) {
    return dispatch_float(type.element, [&]<class T>() {
      const auto* stored = reinterpret_cast<const T*>(bytes);
      for (size_t i = 0; i < reals.size(); ++i) reals[i] = hwy::ConvertScalarTo<float>(stored[i]);
    });
  }
  for_each_grid(type, reals.size(), [&](size_t first, size_t last, double scale, int64_t zero_point) {
    read_integers(type.element, bytes, first, last, [&](size_t i, auto code) {
      reals[i] = static_cast<float>(scale * (static_cast<double>(code) - static_cast<double>(zero_point)));
    });
  });
}

void encode_reals(const Type& type, std::span<const float> reals, uint8_t* bytes) {
  if (is_float(type.element)) {
    return dispatch_float(type.element, [&]<class T>() {
      std::ranges::transform(reals, reinterpret_cast<T*>(bytes),
                             [](float x) { return hwy::ConvertScalarTo<T>(x); });
    });
  }
  const CodeRange range = code_range(type.element);
  const auto low = static_cast<double>(range.min);
  const double high = std::min(static_cast<double>(range.max), 0x1p63 - 1024);  // The last double in int64.
  for_each_grid(type, reals.size(), [&](size_t first, size_t last, float scale, int64_t zero_point) {
    write_integers(type.element, bytes, first, last, [&](size_t i) {
      const double steps = std::round(reals[i] / scale);
      return static_cast<int64_t>(
          std::clamp((std::isnan(steps) ? 0 : steps) + static_cast<double>(zero_point), low, high));
    });
  });
}

}  // namespace circlet
