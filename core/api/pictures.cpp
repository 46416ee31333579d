#include "api/pictures.h"

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <cmath>

#include "api/arrays.h"
#include "api/resize.h"

namespace circlet::api {
namespace {

struct PictureShape {
  int height;
  int width;
  int channels;
  bool channels_first;

  size_t pixel_count() const { return static_cast<size_t>(height) * width; }
  size_t index(size_t pixel, int channel) const {
    return channels_first ? channel * pixel_count() + pixel : pixel * channels + channel;
  }
};

// [H, W, C] or [C, H, W] with 1, 3 or 4 channels, after a batch of 1 if there is one.
std::optional<PictureShape> picture_shape(Shape shape) {
  while (shape.rank() > 3 && shape.settled()[0] == 1) shape = shape.slice(1, shape.rank());
  if (shape.rank() != 3) return std::nullopt;
  const auto is_channels = [](int size) { return size == 1 || size == 3 || size == 4; };
  if (is_channels(shape[2])) return PictureShape{shape[0], shape[1], shape[2], false};
  if (is_channels(shape.settled()[0])) return PictureShape{shape[1], shape[2], shape.settled()[0], true};
  return std::nullopt;
}

// value = (pixel − mean) / deviation, with one number or one a channel.
struct Normalization {
  std::vector<float> mean;
  std::vector<float> deviation;
};

// Walks a FlatBuffer of which there is no schema here, checking each step. Null leads to null.
class CheckedWalk {
 public:
  using Table = flatbuffers::Table;

  explicit CheckedWalk(const Bytes& buffer) : verifier_(buffer.data(), buffer.size()) {
    if (verifier_.VerifyOffset(0) != 0) root = checked(flatbuffers::GetRoot<Table>(buffer.data()));
  }

  const Table* table(const Table* parent, int slot) { return checked(field<Table>(parent, slot)); }
  const Table* item(const Table* parent, int slot, size_t index) {
    const auto* list = field<flatbuffers::Vector<flatbuffers::Offset<Table>>>(parent, slot);
    return list != nullptr && verifier_.VerifyVector(list) && index < list->size() ? checked(list->Get(index))
                                                                                   : nullptr;
  }
  std::vector<float> floats(const Table* parent, int slot) {
    const auto* list = field<flatbuffers::Vector<float>>(parent, slot);
    if (list == nullptr || !verifier_.VerifyVector(list)) return {};
    return {list->begin(), list->end()};
  }
  int byte(const Table* parent, int slot) {
    const auto offset = flatbuffers::FieldIndexToOffset(slot);
    return parent->VerifyField<uint8_t>(verifier_, offset, 1) ? parent->GetField<uint8_t>(offset, 0) : 0;
  }

  const Table* root = nullptr;

 private:
  const Table* checked(const Table* table) {
    return table != nullptr && table->VerifyTableStart(verifier_) && verifier_.EndTable() ? table : nullptr;
  }
  template <class T>
  const T* field(const Table* parent, int slot) {
    const auto offset = flatbuffers::FieldIndexToOffset(slot);
    return parent != nullptr && parent->VerifyOffset(verifier_, offset) ? parent->GetPointer<const T*>(offset)
                                                                        : nullptr;
  }

  flatbuffers::Verifier verifier_;
};

// TFLite's ModelMetadata.subgraph_metadata[0].input_tensor_metadata[position].process_units[].options
std::optional<Normalization> stated_normalization(const Module& module, size_t position) {
  constexpr int kSubgraphs = 3, kInputs = 2, kProcessUnits = 4, kNormalizationOptions = 1;
  const auto entry = std::ranges::find(module.metadata, "TFLITE_METADATA", &Metadata::name);
  if (entry == module.metadata.end() || entry->data.size() < 8) return std::nullopt;
  CheckedWalk walk(entry->data);
  const auto* input = walk.item(walk.item(walk.root, kSubgraphs, 0), kInputs, position);
  for (size_t i = 0; const auto* unit = walk.item(input, kProcessUnits, i); ++i) {
    const auto* options = walk.table(unit, 1);
    if (walk.byte(unit, 0) == kNormalizationOptions)
      return Normalization{walk.floats(options, 0), walk.floats(options, 1)};
  }
  return std::nullopt;
}

std::optional<Normalization> requested_normalization(const PictureOptions& options) {
  if (!options.mean.empty() || !options.deviation.empty()) {
    Normalization given{options.mean.empty() ? std::vector{0.0F} : options.mean,
                        options.deviation.empty() ? std::vector{1.0F} : options.deviation};
    require(options.pixels.empty() || options.pixels.starts_with("0.."),
            "give either --pixels {} or --mean and --std", options.pixels);
    // No model wants pixels of 0..255 made larger still.
    if (options.pixels == "0..1" || (options.pixels.empty() && given.deviation[0] < 1)) {
      for (float& mean : given.mean) mean *= 255;
      for (float& deviation : given.deviation) deviation *= 255;
    }
    return given;
  }
  if (options.pixels == "0..255") return Normalization{{0}, {1}};
  if (options.pixels == "0..1") return Normalization{{0}, {255}};
  if (options.pixels == "-1..1") return Normalization{{127.5}, {127.5}};
  if (options.pixels != "imagenet") return std::nullopt;
  Normalization imagenet{{123.675F, 116.28F, 103.53F}, {58.395F, 57.12F, 57.375F}};
  if (options.blue_first) {
    std::ranges::reverse(imagenet.mean);
    std::ranges::reverse(imagenet.deviation);
  }
  return imagenet;
}

// Where nothing says otherwise, an 8-bit input takes the pixels as its codes.
Normalization normalization_of_codes(const Type& type) {
  require(type.element == Element::UINT8 || type.element == Element::INT8,
          "the model takes {} pictures in an unknown range; add --pixels 0..255, 0..1, -1..1 or imagenet",
          is_float(type.element) ? "float" : name_of(type.element));
  const float black = type.element == Element::INT8 ? -128 : 0;
  if (type.quantization.scale.empty()) return {{-black}, {1}};
  return {{static_cast<float>(type.quantization.zero_point_at(0)) - black}, {1 / type.quantization.scale[0]}};
}

Normalization normalization_for(const Module& module, size_t position, const PictureOptions& options,
                                int channels) {
  std::optional<Normalization> found = requested_normalization(options);
  if (!found) found = stated_normalization(module, position);
  if (!found) found = normalization_of_codes(module.main().inputs()[position]->type);
  for (std::vector<float>* numbers : {&found->mean, &found->deviation}) {
    if (numbers->size() == 1) numbers->resize(channels, numbers->front());
    require(numbers->size() == channels, "the model takes {} channels, but the mean or std has {} numbers",
            channels, numbers->size());
  }
  require(!std::ranges::contains(found->deviation, 0), "the std must not be 0");
  return *found;
}

// Which of red, green, blue and alpha a channel holds.
int colour_of(int channel, const PictureOptions& options) {
  return options.blue_first && channel < 3 ? 2 - channel : channel;
}

// ITU-R BT.601.
uint8_t grey_of(const Rgba& pixel) { return (299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2] + 500) / 1000; }

}  // namespace

Tensor fit_picture(const Tensor& picture, const Module& module, size_t position,
                   const PictureOptions& options) {
  const Type& declared = module.main().inputs()[position]->type;
  std::optional<PictureShape> shape = picture_shape(declared.shape);
  require(shape.has_value(), "{} has shape {}, which is not that of a picture; give arrays instead",
          describe_input(module.main(), position), to_string(declared.shape));
  // A dynamic size takes the picture's own.
  Type type = declared.with_shape(declared.shape.settled());
  const int height_axis = shape->channels_first ? -2 : -3;
  type.shape[height_axis] = shape->height = shape->height == kDynamic ? picture.shape()[0] : shape->height;
  type.shape[height_axis + 1] = shape->width = shape->width == kDynamic ? picture.shape()[1] : shape->width;
  require(type.byte_size() > 0, "{} is empty", describe_input(module.main(), position));

  const auto [mean, deviation] = normalization_for(module, position, options, shape->channels);
  const std::vector<Rgba> pixels = resize_picture(picture, shape->height, shape->width, options.resize);
  std::vector<float> reals(type.shape.count());
  for (int channel = 0; channel < shape->channels; ++channel) {
    std::array<float, 256> real_of;
    for (int level = 0; level < 256; ++level)
      real_of[level] = (static_cast<float>(level) - mean[channel]) / deviation[channel];
    const int colour = colour_of(channel, options);
    for (size_t i = 0; i < pixels.size(); ++i) {
      reals[shape->index(i, channel)] =
          real_of[shape->channels == 1 ? grey_of(pixels[i]) : pixels[i][colour]];
    }
  }
  return type.element == Element::FLOAT32 ? Tensor{type, Bytes(std::move(reals))}
                                          : Tensor::from_reals(type, reals);
}

std::optional<Tensor> thumbnail_of(const Tensor& input, const PictureOptions& options) {
  const std::optional<PictureShape> shape = picture_shape(input.shape());
  if (!shape || input.count() == 0 || !(is_float(input.type.element) || is_integer(input.type.element)))
    return std::nullopt;
  const std::vector<float> reals = input.reals();
  auto [black, white] = std::ranges::minmax(reals);
  // Stretch the contrast only if the values are in none of the usual ranges.
  if (black >= -1 && white <= 1) {
    black = black < 0 ? -1 : 0;
    white = 1;
  } else if (black >= 0 && white > 16 && white <= 255) {
    black = 0;
    white = 255;
  }
  std::vector<uint8_t> rgba(4 * shape->pixel_count(), 255);
  for (size_t i = 0; i < shape->pixel_count(); ++i) {
    for (int colour = 0; colour < 3; ++colour) {
      const float real = reals[shape->index(i, shape->channels == 1 ? 0 : colour_of(colour, options))];
      rgba[4 * i + colour] = static_cast<uint8_t>(
          std::lround(std::fmin(std::fmax(255 * (real - black) / (white - black), 0.0F), 255.0F)));
    }
  }
  return Tensor::of({shape->height, shape->width, 4}, std::move(rgba));
}

}  // namespace circlet::api
