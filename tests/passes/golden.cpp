#include "passes/golden.h"

#include <set>
#include <sstream>

namespace circlet {
namespace {

void read_cases(const std::filesystem::path& path, std::vector<GoldenCase>& cases) {
  std::istringstream lines{std::string(read_file(path).text())};
  std::string* model = nullptr;
  for (std::string line; std::getline(lines, line);) {
    const auto take = [&](std::string_view prefix) {
      const bool found = line.starts_with(prefix);
      if (found) line.erase(0, prefix.size());
      return found;
    };
    if (take("### ")) {
      model = &cases.emplace_back(path.stem().string(), line).before;
    } else if (!model || line.empty()) {
      continue;
    } else if (take("# optimize")) {
      take(" ");
      cases.back().words = line;
      cases.back().settings = parse_settings(line);
    } else if (take("# given ")) {
      cases.back().given.push_back(tensor(line));
    } else if (take("# gives ")) {
      cases.back().gives.push_back(tensor(line));
    } else if (take("# becomes")) {
      model = &cases.back().after;
    } else if (take("# changes")) {
      cases.back().only_values_matter = true;
    } else if (take("# stays: ")) {
      cases.back().reason = line;
    } else if (take("# fails: ")) {
      cases.back().failure = line;
    } else if (!take("# stays")) {
      *model += line + "\n";
    }
  }
}

}  // namespace

const std::vector<GoldenCase>& golden_cases() {
  static const std::vector<GoldenCase> cases = [] {
    const std::filesystem::directory_iterator folder(source_path("tests/passes/golden"));
    std::vector<GoldenCase> all;
    for (const auto& path : std::set<std::filesystem::path>(begin(folder), end(folder)))
      read_cases(path, all);
    return all;
  }();
  return cases;
}

void PrintTo(const GoldenCase& golden, std::ostream* out) {
  std::string name = golden.family + "_" + golden.title;
  std::ranges::replace_if(name, [](unsigned char letter) { return !std::isalnum(letter); }, '_');
  *out << name;
}

OptimizeSettings parse_settings(std::string_view words, bool verify) {
  OptimizeSettings settings{.verify = verify};
  std::istringstream stream{std::string(words)};
  for (std::string word; stream >> word;) {
    const size_t equals = std::min(word.find('='), word.size());
    if (word.starts_with("-O")) {
      settings.level = word[2] - '0';
    } else {
      settings.flags[word.substr(2, equals - 2)] = word.substr(std::min(equals + 1, word.size()));
    }
  }
  return settings;
}

}  // namespace circlet
