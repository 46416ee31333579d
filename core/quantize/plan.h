#pragma once

#include "quantize/grid.h"
#include "quantize/precisions.h"

namespace circlet {

// How a tensor is stored: as it is, or as codes with one grid.
struct Coding {
  Element element = Element::FLOAT32;
  Grid grid;

  // Float unless the type is uint8, int8 or int16 with one grid.
  static Coding of(const Type& type);
  bool is_float() const { return element == Element::FLOAT32; }
  Type type(Shape shape) const;
  // What the codes stand for.
  Range range() const;
  bool operator==(const Coding&) const = default;
};

// All that is decided about the float tensors of one graph. Where a tensor is read in another coding than it
// is written in, a conversion goes between.
struct QuantizationPlan {
  std::vector<Precision> precisions;       // By node id.
  std::vector<std::vector<Coding>> reads;  // By node id and operand position. Empty for a float operator.
  std::vector<Coding> writes;              // By value id.
  std::vector<Coding> outputs;             // By position.
};

QuantizationPlan plan_quantization(const CalibratedGraph& subject, const QuantizeSettings& settings,
                                   std::vector<Precision> precisions, std::span<const Element> inputs,
                                   std::span<const Element> outputs, std::vector<Note>& notes);

}  // namespace circlet
