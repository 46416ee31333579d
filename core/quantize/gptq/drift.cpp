#include "quantize/gptq/drift.h"

#include "ir/operator.h"
#include "kernels/feedback.h"
#include "ops/layer_weights.h"
#include "ops/layers.h"
#include "quantize/plan.h"
#include "support/checked.h"
#include "support/random.h"

namespace circlet {
namespace {

int outputs_in_group(std::span<const LayerPair> layers) {
  int outputs = 0;
  for (const LayerPair& layer : layers) outputs += WeightMatrix(*layer.original).group_rows();
  return outputs;
}

// n patches leave about depth / n of the error to chance, so more than this add nothing but time.
size_t patches_wanted(int depth) { return std::max<size_t>(16384, size_t{32} * depth); }

// What is added to the layer's result, if nothing else reads that.
const Value* addend_of(const Node& layer) {
  const Value& result = layer.result();
  if (layer.activation() != Activation::NONE || result.uses().size() != 1 || result.is_output())
    return nullptr;
  const auto [sum, position] = result.uses()[0];
  return sum->code() == Code::ADD ? sum->operand(1 - position) : nullptr;
}

}  // namespace

DriftObserver::DriftObserver(std::span<const LayerPair> layers, const Replay& original,
                             const Replay& quantized, size_t samples)
    : original_(original),
      quantized_(quantized),
      samples_(samples),
      matrix_(*layers[0].original),
      sums_(matrix_.groups, matrix_.depth, outputs_in_group(layers)) {
  for (const LayerPair& layer : layers)
    products_.push_back({.layer = layer, .weights = Slot::of(constant_weights(*layer.original)->constant())});
}

void DriftObserver::compute(Product& product, bool has_new_shape) {
  const Node& node = *product.layer.original;
  Call call{&node, {&difference_, &product.weights}, {&product.result}};
  if (node.code() == Code::TRANSPOSE_CONV) {
    product.sizes = Slot::of(original_.find(sample_, node.operand(0)).value());
    call.operands = {&product.sizes, &product.weights, &difference_};
  }
  const LayerGeometry geometry = layer_geometry(call);
  require(geometry.groups == matrix_.groups, "{}: its number of input channels is not fixed", describe(node));
  if (!product.run || has_new_shape || geometry.result != product.geometry.result) {
    product.geometry = geometry;
    product.result.allocate(geometry.result);
    product.run = prepare_layer(call, {});
  }
  product.run();
}

void DriftObserver::add_error_of_addend(Product& product) const {
  const auto exact = original_.find(sample_, addend_of(*product.layer.original));
  const auto rounded = quantized_.find(sample_, addend_of(*product.layer.plain));
  if (!exact || !rounded || exact->shape() != product.result.shape() || rounded->shape() != exact->shape())
    return;
  std::vector<float> wanted = exact->reals();
  // The quantizer cuts off on purpose what a Relu after the sum would hide.
  if (const Coding coding = Coding::of(rounded->type); !coding.is_float()) {
    const float least = coding.range().min;
    for (float& value : wanted) value = std::max(value, least);
  }
  kernels::add_scaled(product.result.values<float>(), wanted.data(), 1);
  kernels::add_scaled(product.result.values<float>(), rounded->reals().data(), -1);
}

bool DriftObserver::step() {
  const LayerPair& first = products_.front().layer;
  const Tensor exact = original_.find(sample_, first.original->operand("input")).value();
  const Slot rounded = Slot::of(quantized_.find(sample_, first.plain->operand("input")).value());
  // Where a size depends on the data, the two models may disagree on it.
  if (exact.shape() != rounded.shape()) return ++sample_ < samples_;
  const Floats input = Floats::reals(&rounded);
  const bool has_new_shape = exact.shape() != difference_.shape();
  difference_.assign(exact);
  kernels::add_scaled(difference_.values<float>(), input.span().data(), -1);
  for (Product& product : products_) {
    compute(product, has_new_shape);
    add_error_of_addend(product);
  }

  const LayerGeometry& geometry = products_.front().geometry;
  const int pixels = pixel_count(geometry);
  const int64_t wanted = std::min<int64_t>(pixels, divide_up(patches_wanted(matrix_.depth), samples_));
  Random random(sample_);
  std::vector<float> drift;
  for (int64_t k = 0; k < wanted; ++k) {
    const int pixel = random.integer(static_cast<int>(k * pixels / wanted),
                                     static_cast<int>((k + 1) * pixels / wanted) - 1);
    drift.clear();
    for (int group = 0; group < matrix_.groups; ++group) {
      for (const Product& product : products_) {
        const size_t outputs = product.geometry.output_channels / matrix_.groups;
        const float* own =
            reinterpret_cast<float*>(product.result.data) + (pixel * matrix_.groups + group) * outputs;
        for (size_t o = 0; o < outputs; ++o) drift.push_back(own[o]);
      }
    }
    sums_.add(geometry, input.span().data(), pixel, drift);
  }
  return ++sample_ < samples_;
}

}  // namespace circlet
