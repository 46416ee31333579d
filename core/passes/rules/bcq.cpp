// Binary-coded weights that travel as extra outputs of the model take the place of the float ones.
// How the codes are packed is not public, so only their counts are checked, and they are never decoded.
#include <algorithm>

#include "passes/operands.h"
#include "passes/pass.h"
#include "support/checked.h"

namespace circlet {
namespace {

constexpr int kMagic = 1999999973;

// A matrix [rows, hidden] in both forms.
struct CodedMatrix {
  Value* scales;
  Value* codes;
  Tensor clusters;  // (bits, rows) for each.
  Tensor plain;
};

Tensor transposed_matrix(const Tensor& matrix) {
  Graph scratch;
  Builder build(scratch);
  return folded(build, *build.transpose(build.constant(matrix), {1, 0})->producer())[0]->constant();
}

// A group is: orientation, scales, codes, cluster count, cluster sizes, cluster bits, the float weights.
CodedMatrix read_group(std::span<Value* const> group) {
  const std::vector<int64_t> sizes = group[4]->constant().integers();
  const std::vector<int64_t> bits = group[5]->constant().integers();
  const Tensor listed = group[6]->constant();
  require(group[3]->constant().integers() == std::vector<int64_t>{std::ssize(sizes)} &&
              bits.size() == sizes.size(),
          "the cluster count does not fit the cluster sizes and bits");
  require(listed.shape().rank() == 2, "the listed weights are no matrix");
  std::vector<int> clusters;
  int rows = 0;
  int terms = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    clusters.insert(clusters.end(), {checked_int(bits[i]), checked_int(sizes[i])});
    rows = checked_int(rows + sizes[i]);
    terms = checked_int(terms + bits[i] * sizes[i]);
  }
  const bool is_square = listed.shape()[0] == listed.shape()[1];
  const bool is_upright = is_square ? !is_all(*group[0], 0) : listed.shape()[0] == rows;
  const Tensor plain = is_upright ? listed : transposed_matrix(listed);
  require(plain.shape()[0] == rows && group[1]->constant().count() == terms &&
              group[2]->constant().shape() == Shape{terms, divide_up(plain.shape()[1], 32)},
          "the scales and codes do not fit the clusters and the weights");
  return {group[1], group[2], Tensor::of({static_cast<int>(sizes.size()), 2}, clusters), plain};
}

Rewrite use_codes(const Match& m, Builder& build, const CodedMatrix& matrix) {
  Value* clusters = build.constant(matrix.clusters, "clusters");
  const int rows = matrix.plain.shape()[0];
  const int hidden = matrix.plain.shape()[1];
  if (m["i"]) {
    if (m.root().options.flag("batch_dims")) return decline("the Gather has batch axes");
    const int axis = matrix.plain.shape().axis(m.root().options.integer("axis"));
    return build.add({Code::BCQ_GATHER, {{"input_hidden_size", hidden}, {"axis", axis}}},
                     {matrix.scales, matrix.codes, m["i"], clusters}, m.type());
  }
  // The coded operator takes [hidden, batch] and gives [rows, batch].
  Value* input = m["x"]->shape().rank() == 2 && m["x"]->shape()[1] == hidden
                     ? m["x"]
                     : build.reshape(m["x"], {kDynamic, hidden});
  Value* product =
      build.add({Code::BCQ_FULLY_CONNECTED,
                 {{"weights_hidden_size", hidden}, {"fused_activation_function", m.root().activation()}}},
                {build.transpose(input, {1, 0}), matrix.scales, matrix.codes, m.operand(2), clusters},
                {Element::FLOAT32, {rows, input->shape()[0]}});
  return reshaped(build, build.transpose(product, {1, 0}), m.shape());
}

// Output 0 is [−magic, version, the number of real outputs, the size of a group, ..., magic].
void fuse_bcq(Transformation& pass, Graph& graph) {
  const std::vector<Value*> outputs = graph.outputs();
  if (&graph != &pass.module.main() || outputs.empty() || !outputs[0]->is_constant() ||
      outputs[0]->type.element != Element::INT32)
    return;
  const std::vector<int64_t> header = outputs[0]->constant().integers();
  if (header.size() < 5 || header.front() != -kMagic || header.back() != kMagic) return;
  require(header[1] == 1, "version {} of the codes is not known", header[1]);
  const int64_t real = header[2];
  const int64_t group = header[3];
  require(
      real >= 0 && real < std::ssize(outputs) && group >= 7 && (std::ssize(outputs) - 1 - real) % group == 0,
      "the model's {} outputs do not fit its header", outputs.size());

  std::unordered_map<uint64_t, CodedMatrix> matrices;
  for (int64_t first = 1 + real; first < std::ssize(outputs); first += group) {
    const CodedMatrix matrix = read_group(std::span(outputs).subspan(first, group));
    matrices.emplace(matrix.plain.data.hash(), matrix);
  }
  const auto fuse = [&](const Match& m, Builder& build) -> Rewrite {
    const auto found = matrices.find(m["w"]->data->hash());
    if (found == matrices.end() || found->second.plain != m["w"]->constant())
      return decline("the weights are not listed");
    return use_codes(m, build, found->second);
  };
  pass.sweep(graph, {.name = "use_codes",
                     .pattern = "FULLY_CONNECTED(x, #w) | GATHER(#w, i)",
                     .rewrite = fuse,
                     .keeps_activation = true});

  graph.set_outputs({graph.outputs().begin() + 1, graph.outputs().begin() + 1 + real});
  for (Signature& signature : pass.module.signatures) {
    if (signature.graph != 0) continue;
    for (Signature::Alias& alias : signature.outputs) --alias.position;
    std::erase_if(signature.outputs, [&](const Signature::Alias& alias) {
      return alias.position < 0 || alias.position >= real;
    });
  }
  ++pass.edits;
}

const Pass kFuseBcq{
    .name = "fuse_bcq",
    .summary =
        "Puts the binary-coded weights that a model lists as extra outputs in place of the float ones.",
    .changes = Pass::Changes::kResults,
    .transform = fuse_bcq,
    .phase = Phase::kInterface};

}  // namespace
}  // namespace circlet
