// The output is computed in blocks. The microkernels know nothing of padding, dilation, groups or zero
// points: a block that has any of them is first staged, as plain operands in a buffer that stays in cache.
// A dilated convolution is d × d plain ones, each on every d-th input and output.
#include <algorithm>
#include <optional>
#include <vector>

#include "kernels/depthwise.h"
#include "kernels/layer.h"
#include "kernels/requantizer.h"
#include "kernels/simd.h"
#include "kernels/strided_copy.h"
#include "support/checked.h"

namespace circlet::kernels {
namespace {

constexpr int kBlockBytes = 64 * 1024;
// However large the pixels, a block has enough of them to repay reading the weights.
constexpr int kLeastBlockPixels = 64;

// A block's extent on one axis: `outputs` outputs from `first`, `dilation` apart.
struct Stretch {
  const WindowAxis& axis;
  int first;
  int outputs;

  int inputs() const { return (outputs - 1) * axis.stride + axis.kernel; }
  int64_t position(int input) const { return axis.position(first, input); }
  // How many of the block's inputs lie before `limit`.
  int inputs_before(int limit) const {
    const int64_t distance = std::max<int64_t>(0, limit - position(0));
    return std::min<int64_t>(inputs(), axis.dilation == 1 ? distance : divide_up(distance, axis.dilation));
  }
  bool has_padding() const { return position(0) < 0 || position(inputs() - 1) >= axis.input; }
};

// Cuts an axis into stretches of at most `most` outputs. With `parts_edges`, the outputs that read padding
// get stretches of their own.
void for_each_stretch(const WindowAxis& axis, int most, bool parts_edges, const auto& visit) {
  const auto cut = [&](int first, int count) {
    if (count <= 0) return;
    const int even = divide_up(count, divide_up(count, most));
    for (int done = 0; done < count; done += even) {
      visit(Stretch{axis, first + done * axis.dilation, std::min(even, count - done)});
    }
  };
  if (parts_edges) {
    const int begin = axis.outputs_inside(0).first;
    const int end = std::max(begin, axis.outputs_inside(axis.kernel - 1).second);
    cut(0, begin);
    cut(begin, end - begin);
    cut(end, axis.output - end);
  } else {
    for (int phase = 0; phase < std::min(axis.dilation, axis.output); ++phase) {
      cut(phase, divide_up(axis.output - phase, axis.dilation));
    }
  }
}

// A pointwise window sees no rows or batches, so its pixels are taken as one long row.
Window simplified(Window window) {
  for (WindowAxis* axis : {&window.y, &window.x}) {
    if (axis->kernel == 1) axis->dilation = 1;
    if (axis->output == 1) axis->stride = 1;
  }
  const auto is_identity = [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.padding == 0 && axis.input == axis.output;
  };
  if (!is_identity(window.y) || !is_identity(window.x)) return window;
  return dense_window(window.batches * window.y.input * window.x.input);
}

// How an integer layer reads and writes codes.
struct Coding {
  Encoding input;
  int zero;  // The operand that stands for 0.
  int output_bytes;
  Requantizer requantizer;
};

template <template <class> class Packed, class Operand>
class Convolution final : public Layer {
 public:
  Convolution(const Filter& filter, std::span<const Sum<Operand>> bias, std::optional<Coding> coding = {})
      : inputs_(filter.group_inputs() * filter.groups),
        outputs_(filter.weights.rows),
        parts_(kDepthwise ? 1 : filter.groups),
        repeats_(kDepthwise ? filter.group_outputs() : 1),
        coding_(std::move(coding)) {
    const int count = part_outputs();
    for (int part = 0; part < parts_.size(); ++part) {
      parts_[part].pack(filter.weights.block(part * count, 0, count, filter.weights.columns), filter.height,
                        bias.empty() ? bias : bias.subspan(part * count, count));
    }
  }

  void run(const Window& given, const void* input, void* output, const Epilogue& epilogue) const override {
    const Window window = simplified(given);
    const WindowAxis &y = window.y, &x = window.x;
    if (y.output == 0 || x.output == 0) return;
    const bool in_place = reads_in_place(window);
    const bool parts_edges = in_place && (x.kernel == 1 || x.output >= 8 * x.kernel);
    const int64_t pixel_bytes = sizeof(Operand) * int64_t{y.stride} * x.stride * staged_channels() +
                                (kIsFloat ? 0 : sizeof(Sum<Operand>) * part_outputs());
    const int pixels =
        parts_edges ? y.output * x.output
                    : std::max<int>(kLeastBlockPixels, kBlockBytes / std::max<int64_t>(1, pixel_bytes));
    const int most_rows = std::max(pixels / x.output, 2 * y.kernel);

    for (int batch = 0; batch < window.batches; ++batch) {
      for_each_stretch(y, most_rows, parts_edges, [&](const Stretch& rows) {
        for_each_stretch(x, pixels, parts_edges, [&](const Stretch& columns) {
          const Block block{batch, rows, columns};
          const bool staged = !in_place || rows.has_padding() || columns.has_padding();
          for (int part = 0; part < parts_.size(); ++part) {
            compute(staged ? stage(input, block, part) : view(input, block), block, part, output, epilogue);
          }
        });
      });
    }
  }

 private:
  static constexpr bool kIsFloat = std::is_same_v<Operand, float>;
  static constexpr bool kDepthwise = std::is_same_v<Packed<Operand>, PackedDepthwise<Operand>>;

  struct Block {
    int batch;
    Stretch y;
    Stretch x;

    ptrdiff_t input_pixel(int row, int column) const {
      return (ptrdiff_t{batch} * y.axis.input + y.position(row)) * x.axis.input + x.position(column);
    }
    ptrdiff_t output_pixel() const {
      return (ptrdiff_t{batch} * y.axis.output + y.first) * x.axis.output + x.first;
    }
    // The block's outputs, in an image of `pixel_size` elements a pixel.
    template <class T>
    Pixels<T> outputs(T* image, ptrdiff_t pixel_size) const {
      const auto step = [](const Stretch& along) { return along.outputs > 1 ? along.axis.dilation : 0; };
      return {image + output_pixel() * pixel_size, y.outputs, x.outputs, step(y) * x.axis.output * pixel_size,
              step(x) * pixel_size};
    }
    Patches<Operand> patches(const Operand* first, ptrdiff_t row_size, ptrdiff_t pixel_size) const {
      return {{first, y.outputs, x.outputs, y.axis.stride * row_size, x.axis.stride * pixel_size}, row_size};
    }
  };

  int part_inputs() const { return inputs_ / parts_.size(); }
  int part_outputs() const { return outputs_ / parts_.size(); }
  int staged_channels() const { return part_inputs() * repeats_; }

  bool reads_in_place(const Window& window) const {
    return kIsFloat && staged_channels() == inputs_ && window.y.dilation == 1 && window.x.dilation == 1 &&
           (!kDepthwise || inputs_ % kLanes<float> == 0);
  }

  Patches<Operand> view(const void* input, const Block& block) const {
    return block.patches(static_cast<const Operand*>(input) + block.input_pixel(0, 0) * inputs_,
                         block.x.axis.input * inputs_, inputs_);
  }

  // `count` elements from input[first], as operands, each repeats_ times.
  void convert(const void* input, ptrdiff_t first, int count, Operand* to) const {
    if constexpr (kIsFloat) {
      copy_run(static_cast<const uint8_t*>(input) + first * sizeof(float), count * sizeof(float),
               reinterpret_cast<uint8_t*>(to));
    } else {
      to_operands(static_cast<const std::byte*>(input) + first * coding_->input.bytes(), count,
                  coding_->input, to);
    }
    if (repeats_ == 1) return;
    for (int i = count - 1; i >= 0; --i) std::fill_n(to + i * repeats_, repeats_, Operand{to[i]});
  }

  Patches<Operand> stage(const void* input, const Block& block, int part) const {
    const int channels = staged_channels();
    const int row_size = checked_int(int64_t{block.x.inputs()} * channels);
    const int size = checked_int(int64_t{block.y.inputs()} * row_size + kLanes<Operand>);
    const int top = block.y.inputs_before(0), bottom = block.y.inputs_before(block.y.axis.input);
    const int left = block.x.inputs_before(0), right = block.x.inputs_before(block.x.axis.input);
    // Pixels that lie side by side in the input are converted in one call.
    const int together = parts_.size() == 1 && block.x.axis.dilation == 1 ? right - left : 1;

    Operand* const staged = staging.reserve<Operand>(size + kLanes<Operand>);
    // It may write a little too far, where the next conversion will write again.
    const auto pad = [zero = splat<Operand>(kIsFloat ? 0 : coding_->zero)](Operand* from, const Operand* to) {
      CIRCLET_ROLLED for (; from < to; from = advanced(from, kLanes<Operand>)) store(zero, from);
    };
    Operand* filled = staged;
    for (int row = top; row < bottom; ++row) {
      for (int column = left; column < right; column += together) {
        Operand* const to = staged + row * row_size + column * channels;
        pad(filled, to);
        convert(input, block.input_pixel(row, column) * inputs_ + part * part_inputs(),
                together * part_inputs(), to);
        filled = to + together * channels;
      }
    }
    pad(filled, staged + size);
    return block.patches(staged, row_size, channels);
  }

  void compute(const Patches<Operand>& patches, const Block& block, int part, void* output,
               const Epilogue& epilogue) const {
    const int count = part_outputs(), first = part * count;
    if constexpr (kIsFloat) {
      const float* addend = epilogue.addend ? block.outputs(epilogue.addend + first, outputs_).data : nullptr;
      parts_[part].apply(patches, block.outputs(static_cast<float*>(output) + first, outputs_),
                         {addend, epilogue.clamp});
    } else {
      const int height = block.y.outputs, width = block.x.outputs, bytes = coding_->output_bytes;
      const ptrdiff_t step = round_up(count, Requantizer::kChannelBlock);
      auto* const sums = summing.reserve<Sum<Operand>>(checked_int(int64_t{height} * width * step));
      parts_[part].apply(patches, {sums, height, width, width * step, step});

      auto codes = block.outputs(static_cast<std::byte*>(output) + first * bytes, outputs_ * bytes);
      if (codes.y_step == width * codes.x_step) codes.width *= std::exchange(codes.height, 1);
      coding_->requantizer.apply(
          Pixels<const Sum<Operand>>{sums, codes.height, codes.width, width * step, step},
          {codes, first, count, epilogue.clamp});
    }
  }

  int inputs_;
  int outputs_;
  std::vector<Packed<Operand>> parts_;  // One a group; a depthwise filter does all groups at once.
  int repeats_;                         // The depth multiplier.
  std::optional<Coding> coding_;
};

template <class Operand>
std::unique_ptr<Layer> make(const Filter& filter, std::span<const Sum<Operand>> bias,
                            std::optional<Coding> coding = {}) {
  if (is_depthwise(filter)) {
    return std::make_unique<Convolution<PackedDepthwise, Operand>>(filter, bias, std::move(coding));
  }
  return std::make_unique<Convolution<PackedMatrix, Operand>>(filter, bias, std::move(coding));
}

}  // namespace

std::unique_ptr<Layer> make_convolution(const Filter& filter, const Arithmetic& arithmetic) {
  if (const auto* bias = std::get_if<std::span<const float>>(&arithmetic)) return make<float>(filter, *bias);
  const auto& encoding = std::get<LayerEncoding>(arithmetic);
  const auto [operand, zero, starts, reach] = IntegerArithmetic(filter.weights, encoding);
  Coding coding{encoding.input, zero, encoding.output.bytes(), Requantizer(encoding, reach)};
  if (operand == IntegerArithmetic::Operand::kDouble) return make<double>(filter, starts, std::move(coding));
  const std::vector<int32_t> narrow(starts.begin(), starts.end());
  if (kHasByteProduct && operand == IntegerArithmetic::Operand::kUint8) {
    return make<uint8_t>(filter, narrow, std::move(coding));
  }
  return make<int16_t>(filter, narrow, std::move(coding));
}

}  // namespace circlet::kernels
