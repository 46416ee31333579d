#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"

namespace circlet {

// Other names for the inputs and outputs of a graph. They refer to positions, so edits leave them right.
struct Signature {
  struct Alias {
    std::string name;
    int position;
    bool operator==(const Alias&) const = default;
  };

  std::string key;
  int graph = 0;
  std::vector<Alias> inputs;
  std::vector<Alias> outputs;
  bool operator==(const Signature&) const = default;
};

struct Metadata {
  std::string name;
  Bytes data;
  bool operator==(const Metadata&) const = default;
};

// A model. A copy shares the weights, so it costs only as much as the graphs' structure.
struct Module {
  std::vector<Graph> graphs;
  std::vector<Signature> signatures;
  std::string description;
  std::vector<Metadata> metadata;
  std::vector<Bytes> unnamed_metadata;
  Bytes archive;  // A zip file that follows the model, with labels and the like.

  // The names of the operators as opened, which Node::origins refer to.
  std::vector<std::string> sources;
  // Faults of the file that reading put right, in words for the user.
  std::vector<std::string> warnings;

  Graph& main() { return graphs.front(); }
  const Graph& main() const { return graphs.front(); }
  size_t operator_count() const;

  // Makes each operator its own origin.
  void record_sources();
  // To call after editing: gives each Reshape its sizes as an operand, makes names unique again, and drops
  // metadata that goes by index.
  void finish_edit();
};

// By value id: names that are unique and not empty. Inputs and outputs have the first claim to theirs.
std::vector<std::string> unique_names(const Graph& graph);
void make_names_unique(Graph& graph);

}  // namespace circlet
