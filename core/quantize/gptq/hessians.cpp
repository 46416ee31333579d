#include "quantize/gptq/hessians.h"

#include "ops/layer_weights.h"
#include "support/text.h"

namespace circlet {
namespace {

constexpr int64_t kMostBytes = int64_t{1} << 30;

Tensor hessian_of(std::vector<Moments>& groups, const WeightMatrix& matrix, float factor) {
  const size_t depth = matrix.depth;
  std::vector<float> all = std::move(groups[0].gram);
  for (const Moments& group : groups | std::views::drop(1)) all.append_range(group.gram);
  for (float* h = all.data(); h != all.data() + all.size(); h += depth * depth) {
    for (size_t row = 0; row < depth; ++row) {
      for (size_t column = 0; column <= row; ++column)
        h[column * depth + row] = h[row * depth + column] *= factor;
    }
  }
  Shape shape{matrix.groups, matrix.depth, matrix.depth};
  return Tensor::of(shape.slice(matrix.groups > 1 || matrix.is_depthwise ? 0 : 1, 3), std::move(all));
}

Tensor patch_sum_of(const std::vector<Moments>& groups, const WeightMatrix& matrix, float factor) {
  std::vector<float> all;
  for (const Moments& group : groups) {
    all.append_range(group.patch);
    all.push_back(static_cast<float>(group.count));
  }
  for (float& sum : all) sum *= factor;
  return Tensor::of({matrix.groups, matrix.depth + 1}, std::move(all));
}

}  // namespace

HessianObserver::HessianObserver(const Module& module, int first_graph) {
  int64_t bytes = 0;
  for (int graph = first_graph; graph < std::ssize(module.graphs); ++graph) {
    const std::vector<std::string> names = unique_names(module.graphs[graph]);
    for (const Siblings& siblings : sibling_layers(module.graphs[graph])) {
      const WeightMatrix matrix(*siblings[0]);
      if (matrix.depth > kMostHessianDepth) continue;
      bytes += int64_t{4} * matrix.groups * matrix.depth * matrix.depth;
      require(bytes <= kMostBytes,
              "the Hessians of this model take over 1 GB; give the samples to `quantize`, which holds one at "
              "a time");
      Family family{{}, MomentAccumulator(matrix.groups, matrix.depth)};
      for (const Node* layer : siblings)
        family.keys.push_back(statistics_key(graph, names[layer->result().id()]));
      families_.emplace(siblings[0], std::move(family));
    }
  }
}

void HessianObserver::before_operator(const Call& call) {
  const LayerGeometry layer = layer_geometry(call);
  require(layer.groups == WeightMatrix(*call.node).groups, "{}: its number of input channels is not fixed",
          describe(*call.node));
  const Floats input = Floats::reals(&call.operand("input"));
  MomentAccumulator& sums = families_.at(call.node).sums;
  for (int pixel = 0, count = pixel_count(layer); pixel < count; ++pixel)
    sums.add(layer, input.span().data(), pixel);
}

NamedArrays HessianObserver::take(int samples) {
  const float factor = 2.0F / static_cast<float>(std::max(samples, 1));
  NamedArrays arrays;
  for (auto& [layer, family] : families_) {
    const WeightMatrix matrix(*layer);
    std::vector<Moments> groups = family.sums.take();
    const Tensor hessian = hessian_of(groups, matrix, factor),
                 patch_sum = patch_sum_of(groups, matrix, factor);
    for (const std::string& key : family.keys) {
      arrays["hessian/" + key] = hessian;
      arrays["patch_sum/" + key] = patch_sum;
    }
  }
  return arrays;
}

std::vector<Moments> recorded_moments(const Statistics& statistics, const std::string& key,
                                      const WeightMatrix& matrix) {
  const NamedArrays& arrays = statistics.averages;
  const auto hessian = arrays.find("hessian/" + key), patch_sum = arrays.find("patch_sum/" + key);
  if (hessian == arrays.end() || patch_sum == arrays.end()) return {};
  const int64_t depth = matrix.depth;
  require(hessian->second.count() == matrix.groups * depth * depth &&
              patch_sum->second.count() == matrix.groups * (depth + 1),
          "the Hessian of {} has the wrong size; calibrate again", quote(key));
  const auto summed = [&](const Tensor& mean, size_t first, size_t count) {
    std::vector<float> sums(std::from_range, mean.values<float>().subspan(first, count));
    for (float& sum : sums) sum *= static_cast<float>(statistics.samples) / 2;
    return sums;
  };
  std::vector<Moments> groups;
  for (int64_t g = 0; g < matrix.groups; ++g) {
    groups.push_back({summed(patch_sum->second, g * (depth + 1) + depth, 1)[0],
                      summed(hessian->second, g * depth * depth, depth * depth),
                      summed(patch_sum->second, g * (depth + 1), depth)});
  }
  return groups;
}

}  // namespace circlet
