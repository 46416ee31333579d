// The Fourier transform, and the parts of its complex results.
#include <bit>
#include <complex>
#include <numbers>

#include "ops/sizes.h"

namespace circlet {
namespace {

using Complex = std::complex<double>;

std::span<std::complex<float>> complex_values(const Slot& slot) {
  if (slot.element() != Element::COMPLEX64)
    fail("a tensor is {} where complex64 is needed", name_of(slot.element()));
  return {reinterpret_cast<std::complex<float>*>(slot.data), static_cast<size_t>(slot.count())};
}

// The discrete Fourier transform of a length that is a power of two, by Cooley and Tukey.
class Fourier {
 public:
  explicit Fourier(size_t length) : length_(length), roots_(length / 2) {
    for (size_t i = 0; i < roots_.size(); ++i)
      roots_[i] =
          std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(i) / static_cast<double>(length));
  }

  // In place, on elements that lie `step` apart.
  void transform(Complex* x, size_t step) const {
    for (size_t i = 1, reversed = 0; i < length_; ++i) {
      reversed ^= length_ - (length_ >> (std::countr_zero(i) + 1));
      if (i < reversed) std::swap(x[i * step], x[reversed * step]);
    }
    for (size_t half = 1; half < length_; half *= 2) {
      for (size_t pair = 0; pair < length_ / 2; ++pair) {
        const size_t turn = pair % half, i = 2 * pair - turn;
        const Complex turned = x[(i + half) * step] * roots_[turn * (length_ / 2 / half)];
        x[(i + half) * step] = x[i * step] - turned;
        x[i * step] += turned;
      }
    }
  }

 private:
  size_t length_;
  std::vector<Complex> roots_;
};

// Each matrix is cut or padded with zeros to the lengths. Only half of a real signal's spectrum is kept.
Run real_fourier(const Call& call) {
  const Slot &input = call.operand(0), &result = call.result();
  const Shape lengths = shape_in(call.operand("lengths"));
  const int height = lengths[0], width = lengths[1], rows = input.shape()[-2], columns = input.shape()[-1];
  return [=, &input, &result, down = Fourier(height), across = Fourier(width),
          plane = std::vector<Complex>(Type{Element::COMPLEX128, lengths}.checked_count())] mutable {
    const std::span<std::complex<float>> spectra = complex_values(result);
    const size_t kept = width / 2 + 1;
    const float* matrix = input.values<float>().data();
    for (size_t first = 0; first < spectra.size(); first += height * kept, matrix += rows * columns) {
      std::ranges::fill(plane, 0);
      for (int y = 0; y < std::min(rows, height); ++y) {
        std::copy_n(matrix + y * columns, std::min(columns, width), &plane[y * width]);
        across.transform(&plane[y * width], 1);
      }
      for (size_t x = 0; x < kept; ++x) down.transform(&plane[x], width);
      for (int y = 0; y < height; ++y) std::copy_n(&plane[y * width], kept, &spectra[first + y * kept]);
    }
  };
}

const Operator kRealFourier{
    .code = Code::RFFT2D,
    .operands = {"input", operand::parameter("lengths")},
    .shape = [](const Call& call) -> std::vector<Shape> {
      Shape shape = call.operand(0).shape();
      shape[-2] = shape[-1] = kDynamic;
      if (!known_integers(call, "lengths", 2)) return {shape};
      const Shape lengths = shape_in(call.operand("lengths"));
      require(std::ranges::all_of(lengths, std::has_single_bit<unsigned>),
              "its lengths are not powers of two");
      shape[-2] = lengths[0];
      shape[-1] = lengths[1] / 2 + 1;
      return {shape};
    },
    .element = always<Element::COMPLEX64>,
    .kernel = real_fourier,
};

Operator complex_part(Code code, float (*part)(std::complex<float>)) {
  return {
      .code = code,
      .operands = {"input"},
      .shape = same_shape,
      .element = always<Element::FLOAT32>,
      .is_elementwise = true,
      .kernel = [part](const Call& call) -> Run {
        return [part, &input = call.operand(0), &result = call.result()] {
          std::ranges::transform(complex_values(input), result.values<float>().begin(), part);
        };
      },
  };
}

const Operator kComplexParts[] = {
    complex_part(Code::REAL, [](std::complex<float> z) { return z.real(); }),
    complex_part(Code::IMAG, [](std::complex<float> z) { return z.imag(); }),
    complex_part(Code::COMPLEX_ABS, [](std::complex<float> z) { return std::abs(z); }),
};

}  // namespace
}  // namespace circlet
