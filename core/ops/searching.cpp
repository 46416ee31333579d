// Operators that look for elements by their values.
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "ops/codes.h"
#include "ops/sizes.h"
#include "ops/widening.h"
#include "support/checked.h"

namespace circlet {
namespace {

// The k largest of each row, largest first. Equal values keep their order, and NaN counts as the largest.
template <class T>
Run top_k(const Call& call) {
  return [k = call.result().shape()[-1], order = std::vector<int>(call.operand(0).shape()[-1]),
          &input = call.operand(0), &largest = call.result(0), &positions = call.result(1)] mutable {
    const T* row = input.values<T>().data();
    const auto precedes = [&](int a, int b) {
      const auto is_above = [](T x, T y) { return x > y || (std::isnan(x) && !std::isnan(y)); };
      return is_above(row[a], row[b]) || (!is_above(row[b], row[a]) && a < b);
    };
    for (int64_t first = 0; first < largest.count(); first += k, row += order.size()) {
      std::iota(order.begin(), order.end(), 0);
      std::ranges::partial_sort(order, order.begin() + k, precedes);
      std::copy_n(order.begin(), k, &positions.values<int64_t>()[first]);
      std::transform(order.begin(), order.begin() + k, &largest.values<T>()[first],
                     [&](int i) { return row[i]; });
    }
  };
}

const Operator kTopK{
    .code = Code::TOPK_V2,
    .operands = {"input", operand::parameter("k")},
    .shape = [](const Call& call) -> std::vector<Shape> {
      Shape shape = call.operand(0).shape();
      const int k = known_integers(call, "k", 1) ? shape_in(call.operand("k"))[0] : kDynamic;
      require(shape[-1] == kDynamic || k <= shape[-1], "k is {}, but a row has only {} values", k, shape[-1]);
      shape[-1] = k;
      return {shape, shape};
    },
    .element = [](const Call& call,
                  int result) { return result == 0 ? call.operand(0).element() : Element::INT32; },
    .quantization = Role::kSameRange,
    .kernel = numeric(top_k<float>, top_k<int64_t>),
};

// The distinct values in the order in which they first appear, and where among them each element is.
template <class T>
Run unique(const Call& call) {
  return [&input = call.operand(0), &distinct = call.result(0), &positions = call.result(1)] {
    std::vector<T> values;
    std::unordered_map<T, int64_t> known;
    std::ranges::transform(input.values<T>(), positions.values<int64_t>().begin(), [&](T value) {
      const auto next = static_cast<int64_t>(values.size());
      // No NaN equals another, so they would only pile up in the table.
      const int64_t position = std::isnan(value) ? next : known.try_emplace(value, next).first->second;
      if (position == next) values.push_back(value);
      return position;
    });
    distinct.assign(Tensor::list(std::move(values)));
  };
}

const Operator kUnique{
    .code = Code::UNIQUE,
    .operands = {"input"},
    .shape = [](const Call& call) -> std::vector<Shape> {
      return {Shape{kDynamic}, expect_rank(call, "input", 1)};
    },
    .element =
        [](const Call& call, int result) {
          return result == 0 ? call.operand(0).element() : call.options().choice<Element>("idx_out_type");
        },
    .quantization = Role::kSameRange,
    .takes_stored_types = true,
    .kernel = numeric(unique<float>, unique<int64_t>),
};

// The coordinates of the elements that are not zero, one row each.
Run where(const Call& call) {
  return
      [&input = call.operand(0), &result = call.result(), reals = std::vector<float>(call.operand(0).count()),
       strides = call.operand(0).shape().strides()] mutable {
        read_reals(input, reals);
        const Shape& shape = input.shape();
        result.allocate({checked_int(std::ssize(reals) - std::ranges::count(reals, 0)), shape.rank()});
        int64_t* coordinate = result.values<int64_t>().data();
        for (int64_t i = 0; i < std::ssize(reals); ++i) {
          for (int axis = 0; reals[i] != 0 && axis < shape.rank(); ++axis)
            *coordinate++ = i / strides[axis] % shape[axis];
        }
      };
}

const Operator kWhere{
    .code = Code::WHERE,
    .operands = {"condition"},
    .shape = [](const Call& call) -> std::vector<Shape> {
      return {{kDynamic, call.operand(0).shape().rank()}};
    },
    .element = always<Element::INT64>,
    .kernel = where,
};

// How many of the boundaries each element reaches.
template <class T>
Run bucketize(const Call& call) {
  const std::vector<float> boundaries = call.options().reals("boundaries");
  require(std::ranges::is_sorted(boundaries), "its boundaries are not in ascending order");
  return [boundaries, &input = call.operand(0), &result = call.result()] {
    std::ranges::transform(input.values<T>(), result.values<int64_t>().begin(), [&](T value) {
      return std::ranges::upper_bound(boundaries, static_cast<float>(value)) - boundaries.begin();
    });
  };
}

const Operator kBucketize{
    .code = Code::BUCKETIZE,
    .operands = {"input"},
    .shape = same_shape,
    .element = always<Element::INT32>,
    .is_elementwise = true,
    .kernel = numeric(bucketize<float>, bucketize<int64_t>),
};

}  // namespace
}  // namespace circlet
