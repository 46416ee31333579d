// Weights are packed in panels, each two vectors of output channels wide: first the bias, then the weights
// of each step along the patch.
#include "kernels/packed_matrix.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/simd.h"
#include "support/checked.h"

namespace circlet::kernels {
namespace {

template <class Operand>
constexpr int kPanelWidth = 2 * kLanes<Sum<Operand>>;
// The operands that a panel holds for one step.
template <class Operand>
constexpr int kPanelStep = 2 * kLanes<Operand>;

// 4 pixels × 2 vectors: 8 sums, 4 inputs and 2 weights are the most that V8 keeps in x86's registers.
constexpr int kTilePixels = 4;
// Weights are taken in blocks that stay in the second-level cache while all the pixels pass.
constexpr size_t kWeightBlockBytes = 128 * 1024;

template <class Operand>
struct Tile {
  std::array<const Operand*, kTilePixels> patches;
  std::array<Sum<Operand>*, kTilePixels> outputs;
  std::array<const float*, kTilePixels> addends;
  const Operand* panels;
  ptrdiff_t panel_size;
  ptrdiff_t row_size;  // Of one row of a patch, in a panel.
  ptrdiff_t row_gap;   // From the end of one row of a patch to the next, in the image.
  // The tile is repeated this often, each time further by these steps.
  int repeats;
  ptrdiff_t patch_step;
  ptrdiff_t output_step;
  bool adds;
  bool clamps;
  Clamp clamp;
};

template <class Operand>
HWY_INLINE Vector<Operand> splat_step(const Operand* from) {
  Sum<Operand> step;
  std::memcpy(&step, from, sizeof step);
  return hn::BitCast(kTag<Operand>, splat(step));
}

template <int kPixels, int kVectors, class Operand>
HWY_INLINE void accumulate(const Tile<Operand>& tile, const Operand* panel, ptrdiff_t offset,
                           Vector<Sum<Operand>> (&sums)[kPixels][kVectors]) {
  const ptrdiff_t panel_size = tile.panel_size;
  const auto weights_at = [&](int v) { return load(panel + v / 2 * panel_size + v % 2 * kLanes<Operand>); };
  const Operand* const end = panel + panel_size;
  const Operand* inputs[kPixels];
  CIRCLET_UNROLLED for (int p = 0; p < kPixels; ++p) {
    inputs[p] = tile.patches[p] + offset;
    CIRCLET_UNROLLED for (int v = 0; v < kVectors; ++v) {
      sums[p][v] = hn::BitCast(kTag<Sum<Operand>>, weights_at(v));
    }
  }
  panel += kPanelStep<Operand>;
  do {
    const Operand* const row_end = panel + tile.row_size;
    CIRCLET_ROLLED do {
      CIRCLET_UNROLLED for (int p = 0; p < kPixels; ++p) {
        const auto input = splat_step(inputs[p]);
        CIRCLET_UNROLLED for (int v = 0; v < kVectors; ++v) {
          sums[p][v] = multiply_add(input, weights_at(v), sums[p][v]);
        }
      }
      CIRCLET_UNROLLED for (auto& input : inputs) input = advanced(input, kStep<Operand>);
      panel = advanced(panel, kPanelStep<Operand>);
    }
    while (panel != row_end);
    CIRCLET_UNROLLED for (auto& input : inputs) input += tile.row_gap;
  } while (panel != end);
}

// Stores the first `count` channels of each pixel's sums, `first` past its output.
template <int kPixels, int kVectors, class Operand>
HWY_INLINE void finish(const Tile<Operand>& tile, int first, int count,
                       Vector<Sum<Operand>> (&sums)[kPixels][kVectors]) {
  constexpr int kWidth = kLanes<Sum<Operand>>;
  const auto for_each_sum = [&](const auto& body) __attribute__((always_inline)) {
    CIRCLET_UNROLLED for (int p = 0; p < kPixels; ++p) {
      CIRCLET_UNROLLED for (int v = 0; v < kVectors; ++v) {
        if (v * kWidth < count) body(sums[p][v], p, first + v * kWidth, count - v * kWidth);
      }
    }
  };
  if constexpr (std::is_same_v<Operand, float>) {
    if (tile.adds) {
      for_each_sum([&](Floats& sum, int p, int at, int lanes) { sum += load(tile.addends[p] + at, lanes); });
    }
    if (tile.clamps) {
      const Floats min = splat(tile.clamp.min), max = splat(tile.clamp.max);
      for_each_sum([&](Floats& sum, int, int, int) { sum = clamped(sum, min, max); });
    }
  }
  for_each_sum([&](auto& sum, int p, int at, int lanes) { store(sum, tile.outputs[p] + at, lanes); });
}

// Computes channels [first, last) of a tile's pixels, kPanels panels at a time.
template <int kPixels, int kPanels, class Operand>
HWY_NOINLINE void sweep(const Tile<Operand>& tile, int first, int last) {
  constexpr int kWidth = kPanels * kPanelWidth<Operand>;
  const Operand* const panels = tile.panels + first / kPanelWidth<Operand> * tile.panel_size;
  const int rest = first + (last - first) / kWidth * kWidth;
  Vector<Sum<Operand>> sums[kPixels][2 * kPanels];
  for (int repeat = 0; repeat < tile.repeats; ++repeat) {
    const ptrdiff_t from = repeat * tile.patch_step, to = repeat * tile.output_step;
    const Operand* panel = panels;
    for (ptrdiff_t at = to + first; at != to + rest; at += kWidth, panel += kPanels * tile.panel_size) {
      accumulate(tile, panel, from, sums);
      finish(tile, at, kWidth, sums);
    }
    if (kPanels > 1 || rest == last) continue;
    accumulate(tile, panel, from, sums);
    finish(tile, to + rest, last - rest, sums);
  }
  if constexpr (kPanels > 1) {
    if (rest < last) sweep<kPixels, 1>(tile, rest, last);
  }
}

// Fewer pixels take more panels, so that there are enough sums to hide the latency of a multiply-add.
template <class Operand>
constexpr std::array kSweeps = {sweep<1, 3, Operand>, sweep<2, 2, Operand>, sweep<3, 1, Operand>,
                                sweep<4, 1, Operand>};

// The steps from column `first` of one row, as many as a vector holds. Past the row's end they are zero.
template <class Operand>
HWY_INLINE Vector<Sum<Operand>> load_steps(const Matrix& weights, int row, int first) {
  const auto quarter = [&](int index) __attribute__((always_inline)) {
    const int column = first + 4 * index, count = weights.columns - column;
    return count > 0 ? load_strided(&weights(row, column), weights.column_step, count) : splat(0.F);
  };
  const auto words = [&](int index) __attribute__((always_inline)) {
    return hn::OrderedDemote2To(kTag<int16_t>, truncated(quarter(index)), truncated(quarter(index + 1)));
  };
  if constexpr (std::is_same_v<Operand, float>) {
    return flushed(quarter(0));
  } else if constexpr (std::is_same_v<Operand, int16_t>) {
    return hn::BitCast(kTag<int32_t>, words(0));
  } else {
    return hn::BitCast(kTag<int32_t>, hn::OrderedDemote2To(kTag<int8_t>, words(0), words(2)));
  }
}

// Writes one vector of each of a panel's steps, for as many rows as a vector has lanes, or fewer.
template <class Operand>
void pack_vectors(const Matrix weights, Sum<Operand>* to) {
  constexpr int kWidth = kPanelWidth<Operand>;
  const int steps = divide_up(weights.columns, kStep<Operand>);
  if constexpr (std::is_same_v<Operand, double>) {
    for (int k = 0; k < steps; ++k) {
      for (int o = 0; o < kLanes<double>; ++o) to[k * kWidth + o] = o < weights.rows ? weights(o, k) : 0;
    }
  } else if (std::is_same_v<Operand, float> && weights.row_step == 1 && weights.rows > 0) {
    for (int k = 0; k < steps; ++k) {
      store(hn::BitCast(kTag<Sum<Operand>>, load(&weights(0, k), weights.rows)), to + k * kWidth);
    }
  } else {
    const auto pack_block = [&](const Matrix& block, Sum<Operand>* at) __attribute__((always_inline)) {
      Vector<Sum<Operand>> vectors[4];
      CIRCLET_UNROLLED for (int o = 0; o < 4; ++o) {
        vectors[o] = o < block.rows ? load_steps<Operand>(block, o, 0) : splat<Sum<Operand>>(0);
      }
      transpose(vectors);
      CIRCLET_UNROLLED for (int k = 0; k < 4; ++k) {
        if (k * kStep<Operand> < block.columns) store(vectors[k], at + k * kWidth);
      }
    };
    int k = 0;
    constexpr int kColumns = kLanes<Operand>;
    for (; weights.rows == 4 && weights.column_step == 1 && k + kColumns <= weights.columns; k += kColumns) {
      pack_block({weights.data + k, 4, kColumns, weights.row_step}, to + k / kStep<Operand> * kWidth);
    }
    for (; k < weights.columns; k += kColumns) {
      pack_block(weights.block(0, k, weights.rows, weights.columns - k), to + k / kStep<Operand> * kWidth);
    }
  }
}

}  // namespace

template <class Operand>
void PackedMatrix<Operand>::pack(const Matrix& weights, int patch_rows, std::span<const Sum<Operand>> bias) {
  constexpr int kWidth = kPanelWidth<Operand>, kVector = kLanes<Sum<Operand>>;
  const int row_length = weights.columns / patch_rows;
  outputs_ = weights.rows;
  patch_rows_ = patch_rows;
  steps_ = divide_up(row_length, kStep<Operand>);
  const int panel_size = checked_int((1 + int64_t{patch_rows} * steps_) * kWidth);
  auto* const panels =
      panels_.reserve<Sum<Operand>>(checked_int(int64_t{panel_size} * divide_up(outputs_, kWidth)));

  for (int first = 0; first < round_up(outputs_, kWidth); first += kVector) {
    Sum<Operand>* const to = panels + first / kWidth * panel_size + first % kWidth;
    const int count = std::clamp(outputs_ - first, 0, kVector);
    store(bias.empty() || count == 0 ? splat<Sum<Operand>>(0) : load(&bias[first], count), to);
    for (int row = 0; row < patch_rows; ++row) {
      pack_vectors<Operand>(weights.block(count > 0 ? first : 0, row * row_length, count, row_length),
                            to + (1 + row * steps_) * kWidth);
    }
  }
}

template <class Operand>
void PackedMatrix<Operand>::apply(const Patches<Operand>& patches, const Pixels<Sum<Operand>>& output,
                                  const Epilogue& epilogue) const {
  Tile<Operand> tile{.panels = panels_.data<Operand>(),
                     .panel_size = (1 + patch_rows_ * steps_) * kPanelStep<Operand>,
                     .row_size = steps_ * kPanelStep<Operand>,
                     .row_gap = patches.row_step - steps_ * kStep<Operand>,
                     .patch_step = kTilePixels * patches.origins.x_step,
                     .output_step = kTilePixels * output.x_step,
                     .adds = epilogue.addend != nullptr,
                     .clamps = epilogue.clamp != Clamp{},
                     .clamp = epilogue.clamp};
  const size_t panels_in_block = kWeightBlockBytes / (tile.panel_size * sizeof(Operand));
  const int block = round_up<int>(std::max<size_t>(panels_in_block, 1), 3) * kPanelWidth<Operand>;

  for (int first = 0; first < outputs_; first += block) {
    const int last = std::min(outputs_, first + block);
    int pixels = 0;
    for (int y = 0; y < output.height; ++y) {
      for (int x = 0; x < output.width; ++x) {
        tile.patches[pixels] = patches.origins.at(y, x);
        tile.outputs[pixels] = output.at(y, x);
        if (tile.adds) tile.addends[pixels] = epilogue.addend + output.offset(y, x);
        if (++pixels < kTilePixels) continue;
        // A tile that lies within one row goes on along it.
        const int more = x + 1 >= kTilePixels ? (output.width - 1 - x) / kTilePixels : 0;
        tile.repeats = 1 + more;
        sweep<kTilePixels, 1>(tile, first, last);
        x += more * kTilePixels;
        pixels = 0;
      }
    }
    tile.repeats = 1;
    if (pixels > 0) kSweeps<Operand>[pixels - 1](tile, first, last);
  }
}

template class PackedMatrix<float>;
template class PackedMatrix<uint8_t>;
template class PackedMatrix<int16_t>;
template class PackedMatrix<double>;

}  // namespace circlet::kernels
