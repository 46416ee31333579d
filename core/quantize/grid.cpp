#include "quantize/grid.h"

#include <cmath>

#include "kernels/reductions.h"
#include "ops/codes.h"

namespace circlet {
namespace {

// Any scale suits a tensor of zeros, and these are ONE's. Others have only to keep products of scales normal.
double usable_scale(double scale, Element element) {
  if (scale == 0) return element == Element::INT16 ? 1e-8 : 1e-5;
  return std::max(scale, 1e-15);
}

int64_t zero_point_for(Range range, double scale, Element element) {
  const auto [lowest, highest] = code_range(element);
  return std::min<int64_t>(lowest + std::llround(-range.with_zero().min / scale), highest);
}

}  // namespace

Range Range::of(std::span<const float> values) {
  const auto [min, max] = kernels::extremes(values);
  return {min, max};
}

Range Range::of(const Tensor& tensor) { return of(as_floats(tensor).values<float>()); }

Grid asymmetric_grid(Range range, Element element) {
  const auto [lowest, highest] = code_range(element);
  const double width = double{range.with_zero().max} - range.with_zero().min;
  const double scale = usable_scale(width / static_cast<double>(highest - lowest), element);
  return {static_cast<float>(scale), zero_point_for(range, scale, element)};
}

Grid symmetric_grid(Range range, Element element) {
  return {
      static_cast<float>(usable_scale(range.peak() / static_cast<double>(code_range(element).max), element))};
}

Grid activation_grid(Range range, Element element) {
  return element == Element::INT16 ? symmetric_grid(range, element) : asymmetric_grid(range, element);
}

Grid weight_grid(Range range, Element element) {
  return code_range(element).min < 0 ? symmetric_grid(range, element) : asymmetric_grid(range, element);
}

Grid whole_number_grid(Range range, Element element, float least_scale) {
  const float needed = std::max(activation_grid(range, element).scale, least_scale);
  const float scale = needed > 1 ? std::ceil(needed) : std::exp2(std::ceil(std::log2(needed)));
  return {scale, element == Element::INT16 ? 0 : zero_point_for(range, scale, element)};
}

Type quantized_type(Shape shape, Element element, std::span<const Grid> grids, int axis) {
  Type type{element, std::move(shape)};
  type.quantization.axis = axis;
  for (const auto [scale, zero_point] : grids) {
    type.quantization.scale.push_back(scale);
    type.quantization.zero_point.push_back(zero_point);
  }
  return type;
}

Type with_other_sign(Type type) {
  const bool is_signed = type.element == Element::INT8;
  std::vector<int64_t> zero_points;
  while (zero_points.size() < type.quantization.scale.size())
    zero_points.push_back(type.quantization.zero_point_at(zero_points.size()) + (is_signed ? 128 : -128));
  type.quantization.zero_point = std::move(zero_points);
  type.element = is_signed ? Element::UINT8 : Element::INT8;
  return type;
}

Tensor with_other_sign(const Tensor& codes) {
  const Tensor dense = codes.dense();
  std::vector<uint8_t> bytes(dense.data.span().begin(), dense.data.span().end());
  for (uint8_t& byte : bytes) byte ^= 0x80;
  return {with_other_sign(dense.type), Bytes(std::move(bytes))};
}

Tensor as_floats(const Tensor& tensor) {
  if (tensor.type.element == Element::FLOAT32 && !tensor.type.sparsity)
    return {{Element::FLOAT32, tensor.shape()}, tensor.data};
  const Tensor stored = tensor.dense().checked();
  std::vector<float> reals(stored.count());
  read_reals(stored.type, stored.data.data(), reals);
  return Tensor::of(tensor.shape(), std::move(reals));
}

Tensor round_to(Type type, std::span<const float> reals) {
  require(type.checked_count() == reals.size(), "expected {} values, but got {}", type.shape.count(),
          reals.size());
  std::vector<uint8_t> codes(type.byte_size());
  write_reals(type, reals, codes.data());
  return {std::move(type), Bytes(std::move(codes))};
}

}  // namespace circlet
