#pragma once

#include "quantize/calibrated_graph.h"

// Which type each operator computes in.
namespace circlet {

struct Precision {
  Element activations = Element::FLOAT32;
  Element weights = Element::FLOAT32;
  Granularity granularity = Granularity::kChannel;

  int block_size = 0;

  bool is_float() const { return activations == Element::FLOAT32; }
};

// What the settings ask of each layer: the default, and the entries of a qconf.
class Requests {
 public:
  // Fails on types that the runtime lacks, and on names that are unknown or repeated.
  Requests(const Module& module, const QuantizeSettings& settings);

  Precision of(int graph, const Node& node) const;
  bool is_named(int graph, const Node& node) const { return named_.contains({graph, node.id()}); }

 private:
  Target target_;
  Precision default_;
  std::map<std::pair<int, int>, Precision> named_;  // By graph and node id.
};

// The type asked for each of the inputs or outputs. One that is not float32 keeps its own.
std::vector<Element> input_types(const Module& module, const QuantizeSettings& settings);
std::vector<Element> output_types(const Module& module, const QuantizeSettings& settings);

// Why the operator cannot compute in that precision, whatever the data; empty if it can.
std::string obstacle_to(Precision precision, const Node& node, Target rules);

// By node id: what was asked for, or float where that cannot work, with a note.
std::vector<Precision> choose_precisions(const CalibratedGraph& subject, const Requests& requests,
                                         const QuantizeSettings& settings, std::span<const Element> outputs,
                                         std::vector<Note>& notes);

}  // namespace circlet
