// Instance norms and RMS norms that were spelled out become one operator.
#include <algorithm>

#include "passes/operands.h"
#include "passes/pass.h"

namespace circlet {
namespace {

// Whether the Mean reduces the wanted axes and keeps them. Axes of size 1 make no difference.
bool averages(const Node& mean, const Axes& wanted) {
  const Axes axes = reduced_axes(mean);
  const Shape& shape = mean.operand(0)->shape();
  return mean.options.flag("keep_dims") && std::ranges::all_of(all_axes(shape.rank()), [&](int axis) {
           return shape[axis] == 1 ||
                  std::ranges::contains(axes, axis) == std::ranges::contains(wanted, axis);
         });
}

// Of [N, H, W, C] or [N, C, L].
int channel_axis(const Shape& shape) { return shape.rank() == 3 ? 1 : 3; }

std::optional<Reals> values_or(float otherwise, const Value* constant, const Shape& shape, int axis) {
  return constant ? channel_values(*constant, shape, axis) : Reals(std::max(0, shape[axis]), otherwise);
}

// A group norm with one channel a group is reshaped to [N, H, W, C, 1] and back.
bool only_adds_an_axis(const Match& m) {
  Shape longer = m["image"]->shape();
  longer.push_back(1);
  return longer.rank() == 5 && std::ranges::count(longer, kDynamic) <= 1 && m["x"]->shape() == longer &&
         m["norm"]->shape() == longer && m.shape() == m["image"]->shape();
}

Rewrite fuse_instance_norm(const Match& m, Builder& build) {
  const Shape& shape = m["x"]->shape();
  Value* input = m["image"] ? m["image"] : m["x"];
  // Without its own beta, the pattern on three axes is far more often a layer norm.
  const bool fits = m["image"] ? only_adds_an_axis(m) : shape.rank() == 4 || (shape.rank() == 3 && m["beta"]);
  if (!fits || shape[channel_axis(shape)] <= 0)
    return decline("the input is not [N, H, W, C] or [N, C, L] with C known");
  for (const Node* node : m.nodes()) {
    if (node->code() == Code::MEAN && !averages(*node, shape.rank() == 3 ? Axes{2} : Axes{1, 2}))
      return decline("a Mean is not over the pixels of each channel, or drops its axes");
  }
  std::optional<float> epsilon = only_value(*(m["eps"] ? m["eps"] : m["outer_eps"]));
  if (!epsilon) return decline("epsilon is not one number");
  if (m["outer_eps"]) {
    if (!(0 <= *epsilon && *epsilon <= 1e-8F))
      return decline("epsilon is outside the root, and too large to move under it");
    *epsilon *= *epsilon;
  }
  const auto gamma = values_or(1, m["gamma"], shape, channel_axis(shape));
  const auto beta = values_or(0, m["beta"], shape, channel_axis(shape));
  if (!gamma || !beta) return decline("gamma or beta varies along another axis than the channels");
  return build.add(
      {Code::INSTANCE_NORM, {{"epsilon", *epsilon}}},
      {input, build.constant(Tensor::list(*gamma), "gamma"), build.constant(Tensor::list(*beta), "beta")});
}

// norm(x, gamma, beta) * s + t  =>  norm(x, gamma * s, beta * s + t), with one value a channel.
Rewrite fold_into_norm(const Match& m, Builder& build) {
  const Node& norm = m.node("norm");
  const Shape& shape = m["x"]->shape();
  if (norm.code() == Code::INSTANCE_NORM && shape.rank() != 3 && shape.rank() != 4)
    return decline("the rank is not 3 or 4");
  const int axis = norm.code() == Code::RMS_NORM ? -1 : channel_axis(shape);
  const auto scale = values_or(1, m["s"], shape, axis);
  const auto shift = values_or(0, m["t"], shape, axis);
  if (!scale || !shift || scale->empty())
    return decline("the constant varies along another axis than the channels");
  if (&norm == &m.root() && m["gamma"]->shape().count() == scale->size() &&
      m["beta"]->shape().count() == scale->size())
    return decline("gamma and beta have one value a channel already");

  std::vector<Value*> operands{m["x"]};
  for (const std::string_view name : {"gamma", "beta"}) {
    if (!m[name]) continue;
    const Reals old = m[name]->constant().reals();
    if (old.size() != 1 && old.size() != scale->size())
      return decline("gamma or beta does not fit the channels");
    Reals reals = *scale;
    for (size_t i = 0; i < reals.size(); ++i)
      reals[i] = reals[i] * old[i % old.size()] + (name == "beta" ? (*shift)[i] : 0);
    if (!is_finite(reals)) return decline("gamma or beta would not be finite");
    operands.push_back(build.constant(Tensor::list(reals), name));
  }
  return build.add(norm, operands);
}

Rewrite fuse_rms_norm(const Match& m, Builder& build) {
  const int rank = m["x"]->shape().rank();
  if (rank == 0 || !averages(m.node("mean"), {rank - 1}))
    return decline("the Mean is not over the last axis, or drops it");
  const std::optional<float> epsilon = only_value(*m["eps"]);
  if (!epsilon) return decline("epsilon is not one number");
  return build.add({Code::RMS_NORM, {{"epsilon", *epsilon}}},
                   {m["x"], build.constant(Tensor::list(Reals{1}), "gamma")});
}

const std::string kMean = "MEAN(x, #axes)";
const std::string kVariance =
    "MEAN(SQUARED_DIFFERENCE(x, MEAN(x, #a)) | SQUARE(x - MEAN(x, #a)) | d:(x - MEAN(x, #a)) * d, #b)";

// x * g + (beta − mean * g), where g = gamma / √(variance + eps)
std::string scaled_form(const char* x) {
  return formatted(
      "{0} * g:(RSQRT({1} + #eps) * #gamma | RSQRT({1} + #eps)) + (#beta - {2} * g | NEG({2}) * g + #beta)",
      x, kVariance, kMean);
}

std::string centred_form() {
  return formatted(
      "(x - {0}) / (POW({1} + #eps, 0.5) | SQRT({1} + #eps) | SQRT({1}) + #outer_eps) | (x - {0}) * "
      "RSQRT({1} + #eps)",
      kMean, kVariance);
}

Rule instance_norm(std::string pattern) {
  return {"fuse_instance_norm", std::move(pattern), fuse_instance_norm, Phase::kRecognise};
}

const Pass kPassesForNorms[]{
    {"fuse_instnorm",
     "Turns an instance norm that is spelled out into InstanceNorm.",
     1,
     {instance_norm(scaled_form("x")),
      instance_norm(centred_form()),
      instance_norm("RESHAPE(norm:(" + scaled_form("x:RESHAPE(image)") + "))"),
      {"fold_into_norm",
       "norm:INSTANCE_NORM(x, #gamma, #beta) * #s | norm:INSTANCE_NORM(x, #gamma, #beta) + #t",
       fold_into_norm},
      {.name = "stretch_norm",
       .pattern = "norm:INSTANCE_NORM(x, #gamma, #beta)",
       .rewrite = fold_into_norm,
       .keeps_activation = true}}},
    {"fuse_rmsnorm",
     "Turns an RMS norm that is spelled out into RmsNorm.",
     0,
     {{"fuse_rms_norm", "x * RSQRT(mean:MEAN(x * x | SQUARE(x), #axes) + #eps)", fuse_rms_norm,
       Phase::kRecognise}}},
    {"fuse_mul_with_rmsnorm",
     "Folds a constant factor after an RmsNorm into its gamma.",
     0,
     {{"fold_into_norm", "norm:RMS_NORM(x, #gamma) * #s", fold_into_norm}}},
};

}  // namespace
}  // namespace circlet
