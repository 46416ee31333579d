#pragma once

#include "api/model.h"
#include "api/pictures.h"

namespace circlet::api {

struct LabelledSample {
  std::vector<Tensor> inputs;
  std::vector<int64_t> labels;  // None, or one for each row of the batch.
};

using KeyedArrays = std::vector<std::pair<std::string, Tensor>>;

// Work over many samples. Each worker has a task of its own, and one of them merges what all have taken.
class Task : public Object {
 public:
  // Reads "model" and "pictures".
  explicit Task(const Json& request);

  virtual void add(LabelledSample sample) = 0;
  // One NaN would spoil whatever is measured over all samples.
  virtual bool takes_nan() const { return false; }
  // What came of the samples since the last call.
  virtual KeyedArrays take() { return {}; }
  virtual void merge(const KeyedArrays&) {}
  // Of work that follows the samples: gives {stage, done, total}, or null at the end.
  virtual Json step() { return nullptr; }

  const std::shared_ptr<Model> model;
  const PictureOptions pictures;
};

Json json_of(const KeyedArrays& arrays);
KeyedArrays arrays_from(const Json& json);

}  // namespace circlet::api
