// seeds FOLDER FILE...: writes the small models that the files hold, whole or as raw strings or cases,
// into FOLDER/text and FOLDER/circle, and the cases of the ONNX tests into FOLDER/onnx.

#include <filesystem>
#include <fstream>

#include "formats/model_file.h"
#include "harness/models.h"
#include "onnx/script.h"

using namespace circlet;
namespace fs = std::filesystem;

namespace {

std::vector<std::string> candidates_in(const std::string& text) {
  std::vector<std::string> candidates{text};
  for (const auto& [open, close] :
       {std::pair{"R\"(", ")\""}, std::pair{"\n\n#", "\n\n#"}, std::pair{"\n\n#", "\n# becomes"}}) {
    for (size_t start = text.find(open); start != std::string::npos; start = text.find(open, start)) {
      start += std::strlen(open);
      candidates.push_back(text.substr(start, text.find(close, start) - start));
    }
  }
  return candidates;
}

void write_seed(const fs::path& folder, const Bytes& bytes) {
  if (bytes.size() > 8000) return;
  fs::create_directories(folder);
  std::ofstream(folder / formatted("{:016x}", bytes.hash()), std::ios::binary) << bytes.text();
}

}  // namespace

int main(int count, char** arguments) {
  testing::InitGoogleTest(&count, arguments);  // For source_path.
  const fs::path folder = arguments[1];
  for (const auto& [title, script] : onnx_cases()) write_seed(folder / "onnx", OnnxScript(script).file);
  for (int i = 2; i < count; ++i) {
    for (const std::string& candidate : candidates_in(std::string(read_file(arguments[i]).text()))) {
      try {
        const Module module = read_model(Bytes::copy_of(candidate));
        if (module.operator_count() == 0) continue;
        write_seed(folder / "text", write_model(module, Format::kText));
        write_seed(folder / "circle", write_model(module, Format::kCircle));
        write_seed(folder / "circle", write_model(module, Format::kTflite));
      } catch (const Error&) {
        continue;
      }
    }
  }
}
