#include <map>

#include "harness/models.h"
#include "interpreter/interpreter.h"

namespace circlet {
namespace {

// Keeps the tensor of one name, or with none, all of them, so that nothing can be fused.
class Keeper : public ExecutionObserver {
 public:
  explicit Keeper(std::string name = "") : name_(std::move(name)) {}

  bool wants_tensor(const Value& value) const override { return name_.empty() || value.name == name_; }
  void tensor_written(const Value& value, const Slot& slot) override { tensors[value.name] = slot.copy(); }

  std::map<std::string, Tensor> tensors;

 private:
  std::string name_;
};

// The outputs, and each tensor when it alone is observed, are those of a run without fusion.
void expect_fusion_is_invisible(const std::string& body) {
  const Module module = parse_text(R"(input x: float32[2, 6, 5, 4]
                                      const w: float32[4, 3, 3, 4] = random(1)
                                      const d: float32[1, 3, 3, 4] = random(2)
                                      )" +
                                   body);
  const std::vector<Tensor> inputs = random_inputs(module);
  Keeper all;
  const std::vector<Tensor> expected = Interpreter(module, {&all}).run(inputs);
  EXPECT_TRUE(is_near(run(module, inputs), expected));
  for (const auto& [name, tensor] : all.tensors) {
    Keeper one(name);
    EXPECT_TRUE(is_near(Interpreter(module, {&one}).run(inputs), expected)) << name;
    EXPECT_TRUE(is_near(one.tensors.at(name), tensor)) << name;
  }
}

TEST(Fusion, PaddingConvolutionSumAndRelu) {
  expect_fusion_is_invisible(R"(p = PAD(x, [[0, 0], [2, 0], [1, 1], [0, 0]])
                                c = CONV_2D(p, w, padding=VALID)
                                late = TANH(x)
                                s = ADD(late, c)
                                y = RELU(s)
                                output y)");
}

TEST(Fusion, PaddingWiderThanTheWindow) {
  expect_fusion_is_invisible(R"(p = PAD(x, [[0, 0], [5, 0], [30, 4], [0, 0]])
                                c = DEPTHWISE_CONV_2D(p, d, stride_h=2)
                                y = RELU6(c)
                                output y)");
}

TEST(Fusion, KeepsTheOrderOfActivationsAndSums) {
  expect_fusion_is_invisible(R"(c = CONV_2D(x, w, fused_activation_function=RELU)
                                s = ADD(c, x)
                                e = CONV_2D(s, w)
                                t = ADD(e, x, fused_activation_function=TANH)
                                f = CONV_2D(t, w)
                                u = ADD(f, x)
                                y = ADD(u, s)
                                output y)");
}

TEST(Fusion, LeavesWhatOthersRead) {
  expect_fusion_is_invisible(R"(c = CONV_2D(x, w)
                                r = RELU(c)
                                e = CONV_2D(r, w)
                                y = ADD(e, e)
                                output y, c)");
}

TEST(Fusion, LeavesBroadcastsAndChannelPadding) {
  expect_fusion_is_invisible(R"(c = CONV_2D(x, w)
                                s = ADD(c, [1.0, 2, 3, 4])
                                e = DEPTHWISE_CONV_2D(s, d)
                                t = ADD(e, x)
                                p = PAD(t, [[0, 0], [1, 1], [0, 0], [0, 4]])
                                y = CONV_2D(p, w)
                                output y)");
}

}  // namespace
}  // namespace circlet
