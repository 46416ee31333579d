// Circle's operators for language models.
#include <cmath>

#include "kernels/matrix.h"
#include "kernels/reductions.h"
#include "ops/dense.h"
#include "ops/sizes.h"
#include "ops/view.h"
#include "support/checked.h"

namespace circlet {
namespace {

using schema::RoPEMode;

// Turns pairs of elements: those half a row apart (GPT-NeoX), or neighbours (GPT-J). `y` may be `x`.
void rotate(RoPEMode mode, const float* x, const float* sin, const float* cos, int size, float* y) {
  const int apart = mode == RoPEMode::GPT_J ? 1 : size / 2;
  for (int pair = 0; pair < size / 2; ++pair) {
    const int i = mode == RoPEMode::GPT_J ? 2 * pair : pair, j = i + apart;
    const float first = x[i], second = x[j];
    y[i] = first * cos[i] - second * sin[i];
    y[j] = second * cos[j] + first * sin[j];
  }
}

// The tables broadcast, so each position may have a row of its own.
Run rotary_embedding(const Call& call) {
  const Slot &input = call.operand("input"), &sin = call.operand("sin"), &cos = call.operand("cos");
  const int size = input.shape()[-1];
  require(size % 2 == 0 && sin.shape()[-1] == size && cos.shape()[-1] == size,
          "the input and both tables need one even last size");
  const auto strides = [&](const View& view) { return view.broadcast_to(input.shape()).strides; };
  Shape rows = input.shape();
  rows[-1] = 1;
  return [&, size, mode = call.options().choice<RoPEMode>("mode"), &result = call.result(),
          nest = kernels::LoopNest(rows, {strides(input), strides(sin), strides(cos)})] {
    nest.for_each([&](kernels::Offsets at) {
      rotate(mode, &input.values<float>()[at[0]], &sin.values<float>()[at[1]], &cos.values<float>()[at[2]],
             size, &result.values<float>()[at[0]]);
    });
  };
}

const Operator kRope{
    .code = Code::ROPE,
    .operands = {"input", "sin", "cos"},
    .shape = same_shape,
    .quantization = Role::kOwnRange,
    .kernel = rotary_embedding,
};

// One step of decoding. The new key and value go into the caches, which are [1, tokens, heads, size].
// Several query heads may share one head of the caches.
class Attention {
 public:
  explicit Attention(const Call& call)
      : call_(call),
        cache_(call.operand("key_cache").shape()),
        to_query_(call.operand("query_weights")),
        to_key_(call.operand("key_weights")),
        to_value_(call.operand("value_weights")),
        to_output_(call.operand("output_weights")),
        query_(call.operand("query_weights").shape()[0]),
        mixed_(query_.size()),
        scores_(std::min<int64_t>(cache_[1], call.operand("mask").count())) {
    require(cache_.count() > 0 && cache_[3] % 2 == 0 && query_.size() % cache_.count(2, 4) == 0,
            "caches of the shape {} do not fit {} query values", to_string(cache_), query_.size());
    require(call.operand("cos").count() == cache_[3] && call.operand("sin").count() == cache_[3],
            "both tables need {} values", cache_[3]);
  }

  void operator()() {
    const int64_t position = checked_index(call_.operand("position").integer(), std::ssize(scores_));
    const int size = cache_[3], row = cache_[2] * size;
    float *const keys = floats("key_cache"), *const values = floats("value_cache");
    to_query_.apply(floats("input"), 1, query_.data());
    to_key_.apply(floats("input"), 1, keys + position * row);
    to_value_.apply(floats("input"), 1, values + position * row);
    rotate_heads(query_);
    rotate_heads({keys + position * row, static_cast<size_t>(row)});

    // ONE's runtime looks at the cache in blocks of 32 tokens; within them only the mask hides any.
    const auto tokens = static_cast<int>(std::min<int64_t>(round_up(position + 2, 32), std::ssize(scores_)));
    const int heads = static_cast<int>(query_.size()) / size;
    for (int head = 0; head < heads; ++head) {
      const int first = head / (heads / cache_[2]) * size;
      std::copy_n(floats("mask"), tokens, scores_.begin());
      kernels::add_product({&query_[head * size], 1, size}, {keys + first, size, tokens, 1, row},
                           {scores_.data(), 1, tokens}, 1 / std::sqrt(static_cast<float>(size)));
      kernels::softmax(std::span(scores_).first(tokens), 1, scores_.data());
      kernels::multiply({scores_.data(), 1, tokens}, {values + first, tokens, size, row},
                        {&mixed_[head * size], 1, size});
    }
    to_output_.apply(mixed_.data(), 1, call_.result().values<float>().data());
  }

 private:
  float* floats(std::string_view operand) const { return call_.operand(operand).values<float>().data(); }

  void rotate_heads(std::span<float> heads) const {
    for (size_t i = 0; i < heads.size(); i += cache_[3])
      rotate(RoPEMode::GPT_NEOX, &heads[i], floats("sin"), floats("cos"), cache_[3], &heads[i]);
  }

  Call call_;
  Shape cache_;
  Dense to_query_, to_key_, to_value_, to_output_;
  std::vector<float> query_, mixed_, scores_;
};

std::vector<Shape> attention_shape(const Call& call) {
  const Shape input = expect_shape(call, "input", {1, 1, kDynamic});
  const Shape cache = expect_shape(call, "key_cache", {1, kDynamic, kDynamic, kDynamic});
  const int queries = expect_shape(call, "query_weights", {kDynamic, input[2]})[0];
  expect_shape(call, "value_cache", cache);
  expect_shape(call, "key_weights", {size_product(cache[2], cache[3]), input[2]});
  expect_shape(call, "value_weights", {size_product(cache[2], cache[3]), input[2]});
  expect_shape(call, "output_weights", {input[2], queries});
  return {input};
}

// With a full cache.
int64_t attention_multiply_adds(const Call& call) {
  const auto sizes = [&](const char* name) { return call.operand(name).shape().settled(); };
  const Shape query = sizes("query_weights");
  return checked_multiply(2, int64_t{checked_int(query.count())} + checked_int(sizes("key_weights").count()) +
                                 size_product(query[0], sizes("key_cache")[1]));
}

const Operator kAttention{
    .code = Code::ATTENTION,
    .operands = {"input", operand::weights("query_weights"), operand::weights("key_weights"),
                 operand::weights("value_weights"), operand::weights("output_weights"), "cos", "sin", "mask",
                 operand::state("key_cache"), operand::state("value_cache"), operand::indices("position")},
    .shape = attention_shape,
    .has_effects = true,
    .multiply_adds = attention_multiply_adds,
    .kernel = [](const Call& call) -> Run { return Attention(call); },
};

}  // namespace
}  // namespace circlet
