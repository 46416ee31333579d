#pragma once

#include <map>
#include <nlohmann/json.hpp>

#include "harness/models.h"

// The test material in ../shared, beside the checkout.
namespace circlet {

// shared_path("real/data/cifar10_test.npz")
std::filesystem::path shared_path(std::string_view relative);
Module read_shared_model(std::string_view relative);
nlohmann::json read_shared_json(std::string_view relative);

std::map<std::string, Tensor> read_npz(std::string_view relative);
// The arrays `prefix`0, `prefix`1... of a file.
std::vector<Tensor> read_numbered(std::string_view relative, std::string_view prefix);

// The samples of real/data/cifar10_<part>.npz, for resnet8.
std::vector<std::vector<Tensor>> cifar_pictures(std::string_view part);

// A folder of corpus/ops or real/models.
struct SharedModel {
  std::string name;
  std::string folder;
  std::string outputs_file;  // Empty if no result is trusted.

  Module circle() const { return read_shared_model(folder + "/model.circle"); }
  bool has_tflite() const { return std::filesystem::exists(shared_path(folder + "/model.tflite")); }
  bool has_result() const { return !outputs_file.empty(); }
  // In the order of the Circle file. Quantized tensors come as bare codes.
  std::vector<Tensor> inputs() const { return read_numbered(folder + "/inputs.npz", "input"); }
  std::vector<Tensor> outputs() const;
};

const std::vector<SharedModel>& corpus_models();
const std::vector<SharedModel>& real_models();
const SharedModel& corpus_model(std::string_view name);

// Floats within 1e-4 of each output's peak, or 1e-3 if `module` has integer weights; quantized values
// within 2 codes; other integers exactly.
testing::AssertionResult conforms(const Module& module, const std::vector<Tensor>& actual,
                                  const std::vector<Tensor>& expected);

// With testing::PrintToStringParamName(), this names the cases of a suite.
inline void PrintTo(const SharedModel& model, std::ostream* out) { *out << model.name; }

}  // namespace circlet
