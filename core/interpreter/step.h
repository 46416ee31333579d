#pragma once

#include "ir/operator.h"
#include "ops/layers.h"

namespace circlet {

// One node of a plan: its slots and its prepared kernel.
class Step {
 public:
  explicit Step(Call call) : call(std::move(call)), definition_(&definition_of(*this->call.node)) {}

  Call call;
  std::optional<Fusion> fusion;  // Set if the step is a layer that does the work of its neighbours too.
  bool is_absorbed = false;      // Another step does its work.

  // The operands, some of which may be null, and whatever else the kernel reads.
  std::vector<const Slot*> sources() const;

  // Gives the results the shapes that can be known now. They stay dynamic where those of operands are.
  void infer();
  // After `infer`: the results are the same in every run, so the step can run once, while planning.
  bool is_constant() const;
  // After `infer`: the results have their sizes, and the kernel can be prepared before any run.
  bool is_static() const;

  // For a static step, whose results the caller has given memory.
  void prepare();
  // If the step was not prepared, it sizes and allocates its results and prepares itself as needed.
  void run();

 private:
  bool reads_computed_parameter() const;
  void adapt_to_operands();

  const Operator* definition_;
  Run run_;
  bool prepared_for_good_ = false;
  std::vector<Shape> prepared_shapes_;
};

}  // namespace circlet
