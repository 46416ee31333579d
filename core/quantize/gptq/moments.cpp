#include "quantize/gptq/moments.h"

#include <algorithm>

#include "kernels/matrix.h"
#include "support/checked.h"

namespace circlet {
namespace {

// Not a power of two, or the tiles of all groups would fall on the same lines of the cache.
constexpr int kTileRows = 252;
constexpr int kRowsInFloat = 256 * kTileRows;

// Where along one axis of the input a tap reads for a place in the result; −1 for a zero.
int source_of(const kernels::WindowAxis& axis, bool is_transposed, int place, int tap) {
  if (!is_transposed) {
    const int64_t source = axis.position(place, tap);
    return source >= 0 && source < axis.input ? static_cast<int>(source) : -1;
  }
  const int distance = place + axis.padding - tap;
  return distance >= 0 && distance % axis.stride == 0 && distance / axis.stride < axis.output
             ? distance / axis.stride
             : -1;
}

// Calls visit(element of the full matrix, element of the packed triangle).
void for_each_lower(std::vector<float>& full, std::vector<double>& packed, size_t size, const auto& visit) {
  double* next = packed.data();
  for (size_t row = 0; row < size; ++row) {
    for (size_t column = 0; column <= row; ++column) visit(full[row * size + column], *next++);
  }
}

}  // namespace

int pixel_count(const LayerGeometry& layer) {
  return checked_int(layer.result.count() / layer.output_channels);
}

MomentAccumulator::MomentAccumulator(int groups, int depth, int outputs)
    : depth_(depth),
      outputs_(outputs),
      groups_(groups),
      patches_(checked_int(int64_t{groups} * kTileRows * depth)),
      drift_(checked_int(int64_t{groups} * kTileRows * (outputs + 1)), 1) {}

void MomentAccumulator::add(const LayerGeometry& layer, const float* input, int pixel,
                            std::span<const float> drift) {
  const auto& [batches, along_y, along_x] = layer.window;
  const bool is_transposed = layer.is_transposed;
  const auto in_result = is_transposed ? &kernels::WindowAxis::input : &kernels::WindowAxis::output;
  const auto in_input = is_transposed ? &kernels::WindowAxis::output : &kernels::WindowAxis::input;
  const int x = pixel % along_x.*in_result, y = pixel / along_x.*in_result % along_y.*in_result;
  const size_t batch = pixel / along_x.*in_result / along_y.*in_result;
  const size_t groups = groups_.size(), run = layer.input_channels / groups,
               tile = size_t{kTileRows} * depth_;

  float* tap = &patches_[static_cast<size_t>(rows_) * depth_];
  for (int ky = 0; ky < along_y.kernel; ++ky) {
    const int source_y = source_of(along_y, is_transposed, y, ky);
    for (int kx = 0; kx < along_x.kernel; ++kx, tap += run) {
      const int source_x = source_of(along_x, is_transposed, x, kx);
      if (source_y < 0 || source_x < 0) continue;
      const float* source = input + ((batch * along_y.*in_input + source_y) * along_x.*in_input + source_x) *
                                        layer.input_channels;
      if (run == 1) {
        for (size_t g = 0; g < groups; ++g) tap[g * tile] = source[g];
      } else {
        for (size_t g = 0; g < groups; ++g) std::copy_n(source + g * run, run, tap + g * tile);
      }
    }
  }
  for (size_t g = 0; g < groups; ++g) {
    float* row = &drift_[(g * kTileRows + rows_) * (outputs_ + 1)];
    for (int o = 0; o < outputs_; ++o) row[o] = drift[g * outputs_ + o];
  }
  if (++rows_ == kTileRows) flush();
}

void MomentAccumulator::add_tile(Group& group, const float* patches, const float* drift) const {
  Moments& sums = group.moments;
  const size_t depth = depth_;
  sums.gram.resize(depth * depth);
  sums.cross.resize((outputs_ + 1) * depth);
  sums.drift.resize(outputs_);
  sums.drift_squares.resize(outputs_);

  const kernels::Matrix p{patches, rows_, depth_}, r{drift, rows_, outputs_ + 1};
  kernels::add_gram_lower(p, {sums.gram.data(), depth_, depth_});
  kernels::add_product(r.transposed(), p, {sums.cross.data(), outputs_ + 1, depth_});
  for (int row = 0; row < rows_; ++row) {
    for (int o = 0; o < outputs_; ++o) {
      sums.drift[o] += r(row, o);
      sums.drift_squares[o] += r(row, o) * r(row, o);
    }
  }
  sums.count += rows_;
  if (rows_ == 0 || static_cast<int64_t>(sums.count) % kRowsInFloat != 0) return;
  group.carried.resize(depth * (depth + 1) / 2);
  for_each_lower(sums.gram, group.carried, depth,
                 [](float& recent, double& all) { all += std::exchange(recent, 0); });
}

void MomentAccumulator::flush() {
  for (size_t g = 0; g < groups_.size(); ++g) {
    float* patches = &patches_[g * kTileRows * depth_];
    add_tile(groups_[g], patches, &drift_[g * kTileRows * (outputs_ + 1)]);
    std::fill_n(patches, rows_ * depth_, 0);
  }
  rows_ = 0;
}

std::vector<Moments> MomentAccumulator::take() {
  flush();
  std::vector<Moments> all;
  for (Group& group : groups_) {
    auto [sums, carried] = std::exchange(group, {});
    if (!carried.empty())
      for_each_lower(sums.gram, carried, depth_,
                     [](float& recent, double earlier) { recent = static_cast<float>(recent + earlier); });
    sums.patch.assign(sums.cross.end() - depth_, sums.cross.end());
    sums.cross.resize(sums.cross.size() - depth_);
    all.push_back(std::move(sums));
  }
  return all;
}

}  // namespace circlet
