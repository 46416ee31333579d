// Operators that run other subgraphs.
#include "ops/sizes.h"
#include "support/limits.h"

namespace circlet {
namespace {

using Tensors = std::vector<Tensor>;

// A calling operator shares one allowance with all those inside it, so that nesting cannot multiply it.
class Allowance {
 public:
  Allowance() {
    if (depth_ == 0) used_ = 0;
    if (depth_ > 0) use();
    ++depth_;
  }
  ~Allowance() { --depth_; }
  Allowance(const Allowance&) = delete;

  static void use() {
    require(++used_ <= limits::kLoopIterations,
            "it has not ended after {} turns and calls, which is the limit", limits::kLoopIterations);
  }

 private:
  static inline thread_local int depth_ = 0;
  static inline thread_local int used_ = 0;
};

// The operands and results of a calling operator.
class Caller {
 public:
  explicit Caller(Call call) : call_(std::move(call)) {}

  Tensors operands(int first = 0) const {
    Tensors tensors;
    for (int i = first; i < std::ssize(call_.operands); ++i) tensors.push_back(call_.operand(i).view());
    return tensors;
  }

  Tensors run(std::string_view option, const Tensors& inputs) const {
    return call_.runtime->run_subgraph(call_.options().integer(option), inputs);
  }

  void give(const Tensors& outputs) const {
    require(outputs.size() == call_.results.size(), "it has {} results, but its subgraph gives {}",
            call_.results.size(), outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) deliver(outputs[i], *call_.results[i]);
  }

 private:
  Call call_;
};

// An empty condition is false, as in TensorFlow.
bool holds(const Tensors& condition) {
  require(condition.size() == 1 && condition[0].type.element == Element::BOOL && condition[0].count() <= 1,
          "its condition is not one bool");
  return condition[0].count() == 1 && condition[0].data.data()[0] != 0;
}

// Branches may differ in shape, and a loop may grow its values, whatever the model declares.
std::vector<Shape> open_shapes(const Call& call) {
  return call.runtime ? std::vector(call.node->results().size(), Shape::unranked()) : declared_shapes(call);
}

Operator calling(Code code, std::vector<Operand> operands, Operator::ShapeRule shape,
                 Operator::Kernel kernel) {
  operands.push_back(operand::many(operand::optional("inputs")));
  return {
      .code = code,
      .operands = std::move(operands),
      .shape = shape,
      .element = declared_element,
      .has_effects = true,
      .takes_stored_types = true,
      .kernel = [kernel = std::move(kernel)](const Call& call) -> Run {
        return [run = kernel(call)] {
          const Allowance allowance;
          run();
        };
      },
  };
}

Run branch(const Call& call) {
  return [caller = Caller(call), &condition = call.operand(0)] {
    const char* chosen = holds({condition.view()}) ? "then_subgraph_index" : "else_subgraph_index";
    caller.give(caller.run(chosen, caller.operands(1)));
  };
}

// An index outside the list takes the last branch.
Run branch_by_index(const Call& call) {
  const std::vector<int64_t> branches = call.options().subgraphs();
  require(!branches.empty(), "it has no branches");
  return [caller = Caller(call), branches, &index = call.operand(0), runtime = call.runtime] {
    const int64_t chosen = branches[std::min<uint64_t>(index.integer(), branches.size() - 1)];
    caller.give(runtime->run_subgraph(static_cast<int>(chosen), caller.operands(1)));
  };
}

Run loop(const Call& call) {
  return [caller = Caller(call)] {
    Tensors values = caller.operands();
    while (holds(caller.run("cond_subgraph_index", values))) {
      Allowance::use();
      values = caller.run("body_subgraph_index", values);
    }
    caller.give(values);
  };
}

Run call_once(const Call& call) {
  return [caller = Caller(call), &resources = call.runtime->resources,
          mark = formatted("called {}", call.options().integer("init_subgraph_index"))] {
    if (resources.contains(mark)) return;
    caller.run("init_subgraph_index", {});
    resources[mark] = {};
  };
}

// A named operation that brings its own definition along.
Run composite(const Call& call) {
  return
      [caller = Caller(call)] { caller.give(caller.run("decomposition_subgraph_index", caller.operands())); };
}

const Operator kControlFlow[] = {
    calling(Code::IF, {operand::indices("condition")}, open_shapes, branch),
    calling(Code::STABLEHLO_CASE, {operand::indices("index")}, open_shapes, branch_by_index),
    calling(Code::WHILE, {}, open_shapes, loop),
    calling(Code::STABLEHLO_WHILE, {}, open_shapes, loop),
    calling(
        Code::CALL_ONCE, {}, [](const Call&) { return std::vector<Shape>(); }, call_once),
    calling(Code::STABLEHLO_COMPOSITE, {}, declared_shapes, composite),
};

}  // namespace
}  // namespace circlet
