#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "ir/element.h"
#include "ir/shape.h"
#include "support/bytes.h"

namespace circlet {

struct BlockGrid;

// real = scale × (code − zero_point), with one entry for the tensor or one per index along `axis`.
struct Quantization {
  std::vector<float> scale;
  std::vector<int64_t> zero_point;
  int axis = 0;
  // Observed ranges. A calibrated float tensor has only these.
  std::vector<float> min;
  std::vector<float> max;

  // At most one of these is set, and it overrides the scales.
  std::shared_ptr<const BlockGrid> blocks;
  std::optional<int> mx_axis;
  std::optional<Bytes> custom;

  bool is_per_channel() const { return scale.size() > 1; }
  // A file may give fewer zero points than scales: one for all, or none for 0.
  int64_t zero_point_at(size_t channel) const;
  // Whether equal codes mean equal reals. Observed ranges do not count.
  bool same_grid(const Quantization& other) const;
};

// How the stored values of a sparse constant spread over its dense shape.
struct Sparsity {
  struct Level {
    bool compressed = false;  // CSR: `segments` and `indices` apply. Otherwise `dense_size` does.
    int dense_size = 0;
    std::vector<int> segments;
    std::vector<int> indices;
    bool operator==(const Level&) const = default;
  };

  std::vector<int> traversal_order;
  std::vector<int> block_map;
  std::vector<Level> levels;  // In traversal order.
  bool operator==(const Sparsity&) const = default;
};

// Only a kTensor has a memory order. The others belong to the canonical dialect and have named axes.
enum class Domain : uint8_t { kTensor, kFeature, kFilter, kDepthwiseFilter, kBias, kMatrix };

struct Type {
  Element element = Element::FLOAT32;
  Shape shape;
  Quantization quantization;
  std::shared_ptr<const Sparsity> sparsity;
  Domain domain = Domain::kTensor;

  // Integer codes that stand for reals.
  bool is_quantized() const;
  Type with_shape(Shape other) const;
  // These two fail unless the shape is static and within the limit on tensors.
  size_t checked_count() const;
  // The dense size. 0 for strings and handles.
  size_t byte_size() const;
  // Same element, grid and domain: equal bytes mean equal values.
  bool same_encoding(const Type& other) const;
  // Observed ranges do not count.
  bool operator==(const Type& other) const;
};

// "float32[1, ?, 3]"
std::string to_string(const Type& type);

}  // namespace circlet
