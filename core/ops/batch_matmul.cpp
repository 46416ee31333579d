// result[…] = x[…]·y[…], where the leading axes broadcast and either matrix may be stored transposed.
#include <cstring>

#include "ir/operator.h"
#include "kernels/matrix.h"
#include "ops/broadcast.h"
#include "ops/layer_weights.h"
#include "support/checked.h"

namespace circlet {
namespace {

// One operand, as a stack of matrices.
struct Stack {
  Stack(const Call& call, int position)
      : slot(call.operand(position)),
        is_adjoint(call.options().flag(position == 0 ? "adjoint_lhs" : "adjoint_rhs")) {
    if (slot.shape().rank() < 2)
      fail("an operand has the shape {}, but needs at least 2 axes", to_string(slot.shape()));
  }

  Shape batches() const { return slot.shape().slice(0, slot.shape().rank() - 2); }
  int rows() const { return slot.shape()[is_adjoint ? -1 : -2]; }
  int columns() const { return slot.shape()[is_adjoint ? -2 : -1]; }

  template <class T>
  kernels::MatrixView<const T> matrix(const T* elements, ptrdiff_t index) const {
    const kernels::MatrixView<const T> stored{elements + index * rows() * columns(), slot.shape()[-2],
                                              slot.shape()[-1]};
    return is_adjoint ? stored.transposed() : stored;
  }

  const Slot& slot;
  bool is_adjoint;
};

std::vector<Shape> product_shape(const Call& call) {
  const Stack x(call, 0), y(call, 1);
  require(Shape{x.columns()}.agrees_with({y.rows()}), "a matrix of {} columns cannot multiply one of {} rows",
          x.columns(), y.rows());
  Shape shape = broadcast(x.batches(), y.batches());
  shape.insert(shape.end(), {x.rows(), y.columns()});
  return {shape};
}

// The product as dense layers whose weights are the matrices of y, which are packed once if constant.
class PackedProduct {
 public:
  PackedProduct(const Call& call, std::optional<kernels::LayerEncoding> encoding)
      : x_(call, 0),
        y_(call, 1),
        result_(call.result()),
        spread_(x_.batches(), y_.batches()),
        encoding_(std::move(encoding)) {}

  void run() {
    if (layers_.empty() || !y_.slot.is_constant) pack();
    const size_t in_bytes = bits_of(x_.slot.element()) / 8, out_bytes = bits_of(result_.element()) / 8;
    const uint8_t* const x = x_.is_adjoint ? untransposed(in_bytes) : x_.slot.data;
    if (layers_.size() == 1) {
      return layers_[0]->run(kernels::dense_window(result_.count() / y_.columns()), x, result_.data);
    }
    spread_.for_each_element([&](ptrdiff_t i, ptrdiff_t j, ptrdiff_t out) {
      layers_[j]->run(kernels::dense_window(x_.rows()), x + i * x_.rows() * x_.columns() * in_bytes,
                      result_.data + out * x_.rows() * y_.columns() * out_bytes);
    });
  }

 private:
  void pack() {
    const Floats weights = encoding_ ? Floats::centered(y_.slot) : Floats::reals(&y_.slot);
    layers_.resize(y_.batches().count());
    for (size_t j = 0; j < layers_.size(); ++j) {
      layers_[j] =
          kernels::make_convolution({y_.matrix(weights.span().data(), j).transposed()},
                                    encoding_ ? kernels::Arithmetic(*encoding_) : kernels::Arithmetic());
    }
  }

  const uint8_t* untransposed(size_t bytes) {
    const size_t rows = x_.rows(), columns = x_.columns();
    rows_.resize(x_.slot.byte_size);
    for (size_t i = 0; i < rows_.size() / bytes; ++i) {
      const size_t within = i % (rows * columns),
                   stored = i - within + within % columns * rows + within / columns;
      std::memcpy(&rows_[i * bytes], x_.slot.data + stored * bytes, bytes);
    }
    return rows_.data();
  }

  Stack x_;
  Stack y_;
  const Slot& result_;
  Broadcast spread_;
  std::optional<kernels::LayerEncoding> encoding_;
  std::vector<std::unique_ptr<kernels::Layer>> layers_;
  std::vector<uint8_t> rows_;
};

Run packed_product(const Call& call, std::optional<kernels::LayerEncoding> encoding = {}) {
  return [product = std::make_shared<PackedProduct>(call, std::move(encoding))] { product->run(); };
}

// Floats times constant weights of any type.
bool has_weights(const Call& call) {
  return call.operand(0).element() == Element::FLOAT32 && call.result().element() == Element::FLOAT32 &&
         call.operand(1).is_constant && call.operand(1).count() > 0;
}

Run float_product(const Call& call) {
  if (has_weights(call)) return packed_product(call);
  const Stack x(call, 0), y(call, 1);
  return [x, y, &result = call.result(), spread = Broadcast(x.batches(), y.batches())] {
    spread.for_each_element([&](ptrdiff_t i, ptrdiff_t j, ptrdiff_t out) {
      kernels::multiply(x.matrix(x.slot.values<float>().data(), i),
                        y.matrix(y.slot.values<float>().data(), j),
                        {&result.values<float>()[out * x.rows() * y.columns()], x.rows(), y.columns()});
    });
  };
}

Run integer_product(const Call& call) {
  if (has_weights(call)) return packed_product(call);
  const Stack y(call, 1);
  auto encoding = layer_encoding(call.operand(0), y.slot, y.is_adjoint ? -2 : -1, nullptr, call.result());
  return encoding && y.rows() > 0 ? packed_product(call, std::move(encoding)) : Run();
}

const Operator kBatchMatMul{
    .code = Code::BATCH_MATMUL,
    .operands = {"x", "y"},
    .shape = product_shape,
    .quantization = Role::kOwnRange,
    .multiply_adds =
        [](const Call& call) {
          return checked_multiply(product_shape(call)[0].settled().count(),
                                  std::abs(Stack(call, 0).columns()));
        },
    .kernel = float_product,
    .integer_kernel = integer_product,
};

}  // namespace
}  // namespace circlet
