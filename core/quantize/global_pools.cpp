#include "quantize/global_pools.h"

#include "quantize/operands.h"
#include "quantize/precisions.h"
#include "quantize/ranges.h"
#include "support/text.h"

namespace circlet {
namespace {

bool is_global_pool(const Node& node) {
  if (node.code() != Code::AVERAGE_POOL_2D || node.activation() != Activation::NONE ||
      !is_activation(*node.operand(0)))
    return false;
  const Shape &input = node.operand(0)->shape(), &result = node.result().shape();
  return input.rank() == 4 && result.rank() == 4 && result[1] == 1 && result[2] == 1 &&
         node.options.integer("filter_height") == input[1] &&
         node.options.integer("filter_width") == input[2];
}

}  // namespace

void global_pools_to_means(Draft& draft) {
  Graph& graph = draft.model.main();
  const CalibratedGraph subject{graph, 0, draft.statistics};
  const Requests requests(draft.model, draft.settings);
  const auto width = [&](const Value& value) { return observed_range(subject.seen(value)).width(); };
  std::vector<Node*> pools;
  for (Node& node : graph.nodes()) {
    if (is_global_pool(node) && bits_of(requests.of(0, node).activations) == 8 &&
        width(*node.operand(0)) > 2 * width(node.result()))
      pools.push_back(&node);
  }
  if (pools.empty()) return;
  const std::string& first = pools[0]->result().name;
  draft.notes.push_back(
      {Note::Kind::kChoice, first,
       formatted("AVERAGE_POOL_2D {}{} became MEAN, which can have a finer scale than its input.",
                 quote(first), and_more(pools.size() - 1))});
  for (Node* pool : pools) {
    Value &input = *pool->operand(0), &result = pool->result();
    Operation mean(Code::MEAN, {{"keep_dims", true}});
    mean.origins = pool->origins;
    Node* const next = graph.node_after(*pool);
    graph.erase(*pool);
    graph.add_node(mean, {&input, &graph.add_constant(result.name + "/axes", Tensor::list<int32_t>({1, 2}))},
                   {&result}, next);
  }
}

}  // namespace circlet
