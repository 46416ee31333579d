// 128-bit vectors, and the few operations that Highway lacks. For kernels/*.cpp only.
#pragma once

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define CIRCLET_UNROLLED _Pragma("clang loop unroll(full)")
// V8 issues all the loads of a loop's body first, so a longer body spills the accumulators.
#define CIRCLET_ROLLED _Pragma("clang loop unroll(disable)")

namespace circlet::kernels {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Vector = hn::Vec128<T>;
template <class T>
constexpr hn::Full128<T> kTag;
template <class T>
constexpr int kLanes = 16 / sizeof(T);

using Floats = Vector<float>;

// x + 1.5·2²³ is rounded to an integer, and for |x| < 2²² its bits are kRoundingBits + round(x).
constexpr float kRounding = 0x1.8p23F;
constexpr int32_t kRoundingBits = 0x4b400000;

template <class T>
HWY_INLINE Vector<T> splat(T value) {
  Vector<T> vector = hn::Set(kTag<T>, value);
#if HWY_ARCH_WASM
  // LLVM would repeat a constant at each use, and V8 would spend three instructions on it each time.
  if (__builtin_constant_p(value)) asm("" : "+r"(vector.raw));
#endif
  return vector;
}

template <class T>
HWY_INLINE Vector<T> load(const T* from) {
  return hn::LoadU(kTag<T>, from);
}

template <class T>
HWY_INLINE void store(Vector<T> value, T* to) {
  hn::StoreU(value, kTag<T>, to);
}

// The first `count` lanes, or all if there are no more; the others are zero.
template <class T>
HWY_INLINE Vector<T> load(const T* from, int count) {
  return HWY_LIKELY(count >= kLanes<T>) ? load(from) : hn::LoadN(kTag<T>, from, count);
}

template <class T>
HWY_INLINE void store(Vector<T> value, T* to, int count) {
  HWY_LIKELY(count >= kLanes<T>) ? store(value, to) : hn::StoreN(value, kTag<T>, to, count);
}

// The same, from elements that are `step` apart.
HWY_INLINE Floats load_strided(const float* from, ptrdiff_t step, int count) {
  if (step == 1) return load(from, count);
  const auto lane = [=](int i) { return i < count ? from[i * step] : 0; };
  return hn::Dup128VecFromValues(kTag<float>, lane(0), lane(1), lane(2), lane(3));
}

template <class Wide, class Narrow>
HWY_INLINE Vector<Wide> load_widened(const Narrow* from, int count) {
  if constexpr (std::is_same_v<Wide, Narrow>) {
    return load(from, count);
  } else {
    const hn::Rebind<Narrow, hn::Full128<Wide>> tag;
    return hn::PromoteTo(kTag<Wide>,
                         count >= kLanes<Wide> ? hn::LoadU(tag, from) : hn::LoadN(tag, from, count));
  }
}

// Saturates.
template <class Wide, class Narrow>
HWY_INLINE void store_narrowed(Vector<Wide> value, Narrow* to, int count) {
  if constexpr (std::is_same_v<Wide, Narrow>) {
    store(value, to, count);
  } else {
    const hn::Rebind<Narrow, hn::Full128<Wide>> tag;
    const auto narrow = hn::DemoteTo(tag, value);
    count >= kLanes<Wide> ? hn::StoreU(narrow, tag, to) : hn::StoreN(narrow, tag, to, count);
  }
}

// Swaps the rows and columns of four vectors of four lanes.
template <class T>
HWY_INLINE void transpose(Vector<T> (&rows)[4]) {
  const auto interleave = [&] {
    const Vector<T> a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    rows[0] = hn::InterleaveLower(kTag<T>, a, c), rows[1] = hn::InterleaveUpper(kTag<T>, a, c);
    rows[2] = hn::InterleaveLower(kTag<T>, b, d), rows[3] = hn::InterleaveUpper(kTag<T>, b, d);
  };
  interleave();
  interleave();
}

// Calls body(index, lanes) for each vector of a span. Only the last may have fewer than all lanes.
template <class T = float>
HWY_INLINE void for_each_vector(size_t size, const auto& body) {
  size_t i = 0;
  for (; i + kLanes<T> <= size; i += kLanes<T>) [[clang::always_inline]]
    body(i, kLanes<T>);
  if (i < size) body(i, static_cast<int>(size - i));
}

// a·b + sum, in one instruction where the engine has it.
template <class T>
HWY_INLINE Vector<T> multiply_add(Vector<T> a, Vector<T> b, Vector<T> sum) {
#ifdef __wasm_relaxed_simd__
  if constexpr (sizeof(T) == 4) return {wasm_f32x4_relaxed_madd(a.raw, b.raw, sum.raw)};
  if constexpr (sizeof(T) == 8) return {wasm_f64x2_relaxed_madd(a.raw, b.raw, sum.raw)};
#endif
  return hn::MulAdd(a, b, sum);
}

// Each lane of the sum gains the products of one pair of lanes.
HWY_INLINE Vector<int32_t> multiply_add(Vector<int16_t> a, Vector<int16_t> b, Vector<int32_t> sum) {
  return sum + hn::WidenMulPairwiseAdd(kTag<int32_t>, a, b);
}

#if HWY_ARCH_WASM && !defined(__wasm_relaxed_simd__)
constexpr bool kHasByteProduct = false;
#else
constexpr bool kHasByteProduct = true;
#endif

// Each lane of the sum gains the products of four lanes. The weights are signed; for the inputs, see
// operands.cpp.
HWY_INLINE Vector<int32_t> multiply_add(Vector<uint8_t> inputs, Vector<uint8_t> weights,
                                        Vector<int32_t> sum) {
#ifdef __wasm_relaxed_simd__
  return {wasm_i32x4_relaxed_dot_i8x16_i7x16_add(weights.raw, inputs.raw, sum.raw)};
#else
  return hn::SumOfMulQuadAccumulate(kTag<int32_t>, inputs, hn::BitCast(kTag<int8_t>, weights), sum);
#endif
}

// Denormal numbers become zero. WebAssembly cannot switch them off, and many processors crawl on them.
HWY_INLINE Floats flushed(Floats x) { return hn::IfThenZeroElse(hn::Abs(x) < splat(0x1p-126F), x); }

// For |x| < 2²².
HWY_INLINE Vector<int32_t> truncated(Floats x) {
#ifdef __wasm_relaxed_simd__
  return {wasm_i32x4_relaxed_trunc_f32x4(x.raw)};
#else
  return hn::BitCast(kTag<int32_t>, hn::Trunc(x) + splat(kRounding)) - splat(kRoundingBits);
#endif
}

// If either is NaN, these give `b`. That is one instruction in WebAssembly and on x86.
template <class T>
HWY_INLINE Vector<T> lesser(Vector<T> a, Vector<T> b) {
  return HWY_ARCH_WASM || HWY_ARCH_X86 ? hn::Min(a, b) : hn::IfThenElse(a < b, a, b);
}

template <class T>
HWY_INLINE Vector<T> greater(Vector<T> a, Vector<T> b) {
  return HWY_ARCH_WASM || HWY_ARCH_X86 ? hn::Max(a, b) : hn::IfThenElse(a > b, a, b);
}

// A NaN in `x` stays.
template <class T>
HWY_INLINE Vector<T> clamped(Vector<T> x, Vector<T> low, Vector<T> high) {
  return lesser(high, greater(low, x));
}

// pointer + step. Hiding the sum from LLVM keeps one register a pointer, where it would keep a base and
// an index and add them at each use.
template <class T>
HWY_INLINE T* advanced(T* pointer, ptrdiff_t step) {
  pointer += step;
  asm("" : "+r"(pointer));
  return pointer;
}

}  // namespace circlet::kernels
