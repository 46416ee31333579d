#include "quantize/whole_numbers.h"

#include <cmath>

#include "quantize/operands.h"
#include "quantize/ranges.h"

namespace circlet {
namespace {

bool are_whole(std::span<const float> values) {
  return std::ranges::all_of(values, [](float value) { return value == std::rint(value); });
}

bool seems_whole(const TensorStatistics& tensor) {
  return !tensor.min.empty() && are_whole(tensor.min) && are_whole(tensor.max);
}

bool jumps_at_whole_numbers(const Node& node) {
  return role_of(node) == Role::kWholeNumbers || node.code() == Code::EQUAL ||
         node.code() == Code::NOT_EQUAL ||
         (node.code() == Code::CAST && !is_float(node.result().type.element));
}

}  // namespace

std::vector<bool> whole_number_values(const CalibratedGraph& subject) {
  std::vector<bool> is_exact(subject.graph.value_id_limit());
  for (const Node& node : subject.graph.nodes() | std::views::reverse) {
    const auto passes_on = [&](const Value* result) -> bool { return is_exact[result->id()]; };
    if (!jumps_at_whole_numbers(node) && std::ranges::none_of(node.results(), passes_on)) continue;
    for (const int position : data_positions(node)) {
      const Value& operand = *node.operand(position);
      if (operand.is_constant() ? are_whole(operand.constant().reals()) : seems_whole(subject.seen(operand)))
        is_exact[operand.id()] = true;
    }
  }
  return is_exact;
}

bool outnumber_codes(const TensorStatistics& tensor, Element element) {
  return activation_grid(observed_range(tensor), element).scale > 1;
}

}  // namespace circlet
