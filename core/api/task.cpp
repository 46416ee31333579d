// The calls that fit samples to a model and feed them to tasks.
#include "api/task.h"

#include <algorithm>
#include <cmath>

#include "api/arrays.h"
#include "formats/file_kind.h"
#include "kernels/reductions.h"
#include "support/random.h"
#include "support/text.h"

namespace circlet::api {
namespace {

PictureOptions picture_options_from(const Json& settings) {
  PictureOptions options;
  read_setting(settings, "pixels", options.pixels);
  read_setting(settings, "mean", options.mean);
  read_setting(settings, "std", options.deviation);
  read_setting(settings, "resize", options.resize);
  options.blue_first = settings.value("channels", "rgb") == "bgr";
  return options;
}

// A class's number, or a score for each class.
std::vector<int64_t> labels_of(const Tensor& labels, int batch) {
  require(labels.type.element != Element::STRING, "the labels are text; give the numbers of the classes");
  const std::vector<float> values = labels.reals();
  if (values.size() == batch || values.size() <= 1) return {values.begin(), values.end()};
  std::vector<int64_t> classes;
  const size_t width = labels.shape()[-1];
  for (auto row = values.begin(); row != values.end(); row += width)
    classes.push_back(std::max_element(row, row + width) - row);
  return classes;
}

// The request's "inputs" and "labels". A raw array may hold several inputs.
LabelledSample sample_from(const Json& request, const Module& module, const PictureOptions& pictures) {
  const std::vector<Value*>& inputs = module.main().inputs();
  LabelledSample sample;
  for (const Json& given : request.at("inputs")) {
    const size_t position = sample.inputs.size();
    if (given.at("type") == "raw") {
      const Bytes bytes = bytes_from(given.at("data"));
      size_t offset = 0;
      do {
        const Type& declared = inputs.at(sample.inputs.size())->type;
        const Type type = declared.with_shape(declared.shape.settled());
        sample.inputs.push_back({type, Bytes::copy_of(bytes.slice(offset, type.byte_size()).span())});
        offset += type.byte_size();
      } while (offset < bytes.size());
    } else if (given.at("type") == "rgba") {
      const Tensor picture{{Element::UINT8, shape_from(given.at("shape"))}, bytes_from(given.at("data"))};
      sample.inputs.push_back(fit_picture(picture.checked(), module, position, pictures));
    } else {
      sample.inputs.push_back(fit_array(tensor_from(given), *inputs.at(position)));
    }
  }
  if (request.contains("labels")) {
    const bool has_batch = !sample.inputs.empty() && sample.inputs[0].shape().rank() > 1;
    sample.labels = labels_of(tensor_from(request["labels"]), has_batch ? sample.inputs[0].shape()[0] : 1);
  }
  return sample;
}

void refuse_nan(const LabelledSample& sample, const Graph& graph) {
  for (size_t position = 0; position < sample.inputs.size(); ++position) {
    if (sample.inputs[position].type.element != Element::FLOAT32) continue;
    if (kernels::has_nan(sample.inputs[position].values<float>()))
      fail("{} holds NaN; replace the value, or remove the sample", describe_input(graph, position));
  }
}

Json arrange_arrays(const Json& request) {
  std::vector<ArrayHeader> arrays;
  for (const Json& array : request.at("arrays")) {
    using enum ArrayHeader::Kind;
    const Json& type = array.at("type");
    arrays.push_back({array.at("key"),
                      type == "raw"       ? kRaw
                      : type == "picture" ? kPicture
                                          : kNumbers,
                      shape_from(array.at("shape"))});
  }
  const Layout layout = arrange(model_from(request)->module, arrays);
  const auto json_of_slice = [](const Layout::Slice& slice) {
    return Json{{"array", slice.array}, {"shape", slice.shape}};
  };
  constexpr std::array kArrangements{"single", "stacked", "batched"};
  Json json{{"count", layout.count},
            {"arrangement", kArrangements[std::to_underlying(layout.arrangement)]},
            {"inputs", json_array(layout.inputs, json_of_slice)}};
  if (layout.labels) json["labels"] = json_of_slice(*layout.labels);
  return json;
}

Json refuse_as_data(const Json& request) {
  const FileKind kind = file_kind(bytes_from(request.at("head")));
  if (kind.format == Format::kText ||
      kind.description == file_kind(Bytes(std::vector<uint8_t>{0})).description)
    return nullptr;
  if (kind.format)
    fail("this is {}, not data; give samples as .npz, .npy, HDF5 or a folder", kind.description);
  fail("this is {}, not data; {}", kind.description, kind.remedy);
}

// Floats lie in −5..5, as in ONE. Integers may be indices, so they are 0.
Json draw_noise(const Json& request) {
  Random random(request.at("seed"));
  return json_array(model_from(request)->module.main().inputs(), [&](const Value* input) {
    const Type type = input->type.with_shape(input->shape().settled());
    if (!is_float(type.element)) return json_of(Tensor::zeros(type));
    std::vector<float> reals(type.shape.count());
    for (float& real : reals) real = random.real(-5, 5);
    return json_of(Tensor::from_reals(type, reals));
  });
}

Json preview_sample(const Json& request) {
  const PictureOptions pictures = picture_options_from(request.at("pictures"));
  const LabelledSample sample = sample_from(request, model_from(request)->module, pictures);
  Json json{{"inputs", json_array(sample.inputs, [](const Tensor& input) { return json_of(input); })}};
  if (sample.labels.size() == 1) json["label"] = sample.labels[0];
  if (const auto thumbnail =
          sample.inputs.empty() ? std::nullopt : thumbnail_of(sample.inputs[0], pictures)) {
    json["thumbnail"] = {{"height", thumbnail->shape()[0]},
                         {"width", thumbnail->shape()[1]},
                         {"data", json_of(thumbnail->data)}};
  }
  return json;
}

Json feed_task(const Json& request) {
  const auto task = find<Task>(request.at("task"));
  LabelledSample sample = sample_from(request, task->model->module, task->pictures);
  if (!task->takes_nan()) refuse_nan(sample, task->model->module.main());
  task->add(std::move(sample));
  return nullptr;
}

Json take_from_task(const Json& request) { return json_of(find<Task>(request.at("task"))->take()); }

Json step_task(const Json& request) { return find<Task>(request.at("task"))->step(); }

Json merge_into_task(const Json& request) {
  find<Task>(request.at("task"))->merge(arrays_from(request.at("arrays")));
  return nullptr;
}

const Endpoint kTaskEndpoints[] = {
    {"arrange", arrange_arrays}, {"refuseAsData", refuse_as_data},
    {"preview", preview_sample}, {"noise", draw_noise},
    {"step", step_task},

    {"feed", feed_task},         {"take", take_from_task},
    {"merge", merge_into_task},
};

}  // namespace

Task::Task(const Json& request)
    : model(model_from(request)), pictures(picture_options_from(request.at("pictures"))) {}

Json json_of(const KeyedArrays& arrays) {
  return json_array(arrays,
                    [](const auto& array) { return Json::array({array.first, json_of(array.second)}); });
}

KeyedArrays arrays_from(const Json& json) {
  KeyedArrays arrays;
  for (const Json& array : json) arrays.emplace_back(array.at(0), tensor_from(array.at(1)));
  return arrays;
}

}  // namespace circlet::api
