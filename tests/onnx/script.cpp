#include "onnx/script.h"

#include <protozero/pbf_writer.hpp>
#include <sstream>

#include "harness/models.h"

namespace circlet {
namespace {

using Words = std::vector<std::string>;

// One encoded field. A message is its fields, one after another.
template <class T>
std::string field(int number, const T& value) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  if constexpr (std::is_integral_v<T>) {
    writer.add_int64(number, value);
  } else if constexpr (std::is_floating_point_v<T>) {
    writer.add_float(number, value);
  } else {
    writer.add_string(number, std::string(value));
  }
  return bytes;
}

Words split(const std::string& text, char separator) {
  Words words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);) {
    if (!word.empty()) words.push_back(word);
  }
  return words;
}

std::string from_word(const Words& words, size_t first) {
  std::string text;
  for (; first < words.size(); ++first) text += (text.empty() ? "" : " ") + words[first];
  return text;
}

int data_type(Element element) {
  using enum Element;
  const std::map<Element, int> types{{FLOAT32, 1}, {UINT8, 2}, {INT8, 3},     {INT32, 6},    {INT64, 7},
                                     {STRING, 8},  {BOOL, 9},  {FLOAT16, 10}, {FLOAT64, 11}, {INT4, 22}};
  return types.at(element);
}

std::string tensor_header(const std::string& name, const Tensor& value) {
  std::string message;
  for (const int size : value.shape()) message += field(1, size);
  return message + field(2, data_type(value.type.element)) + field(8, name);
}

// Short lists go in the fields of their types, and the rest in raw_data, so that both are read.
std::string tensor_message(const std::string& name, const Tensor& value) {
  std::string message = tensor_header(name, value);
  if (value.count() <= 4 && value.type.element == Element::FLOAT32) {
    for (const float real : value.reals()) message += field(4, real);
  } else if (value.count() <= 4 && is_integer(value.type.element) && value.type.element != Element::INT4) {
    for (const int64_t integer : value.integers())
      message += field(value.type.element == Element::INT64 ? 7 : 5, integer);
  } else {
    message += field(9, value.data.text());
  }
  return message;
}

std::string value_info(const std::string& name, const Type& type, const Words& dynamic_axes = {}) {
  std::string shape;
  for (int axis = 0; axis < type.shape.rank(); ++axis) {
    const bool is_dynamic = std::ranges::contains(dynamic_axes, std::to_string(axis));
    shape += field(1, is_dynamic ? field(2, formatted("{}{}", name, axis)) : field(1, type.shape[axis]));
  }
  return field(1, name) + field(2, field(1, field(1, data_type(type.element)) + field(2, shape)));
}

bool is_number(const std::string& word) {
  return word.find_first_not_of("[]-.,e0123456789") == word.npos && word != "e";
}

class Writer {
 public:
  explicit Writer(OnnxScript& script) : script_(script) {}

  void add(const Words& words, const Words& next) {
    const std::string& keyword = words[0];
    if (keyword == "opset") {
      opset_ = std::stoi(words[1]);
    } else if (keyword == "input") {
      const Tensor& value = script_.inputs.emplace_back(tensor(from_word(words, 2)));
      const Words axes =
          !next.empty() && next[0] == "dynamic" ? Words(next.begin() + 1, next.end()) : Words();
      for (const std::string& axis : axes)
        script_.dimensions[words[1] + axis] = value.shape()[std::stoi(axis)];
      main_ += field(11, value_info(words[1], value.type, axes));
    } else if (keyword == "const") {
      add_constant(words[1], from_word(words, 2));
    } else if (keyword == "external") {
      main_ += field(5, tensor_header(words[1], tensor(from_word(words, 4))) + field(14, 1) +
                            field(13, field(1, "location") + field(2, words[2])) +
                            field(13, field(1, "offset") + field(2, words[3])));
    } else if (keyword == "output") {
      if (words.size() > 2) script_.outputs.push_back(tensor(from_word(words, 2)));
      const std::string type =
          words.size() > 2 ? field(2, field(1, field(1, data_type(script_.outputs.back().type.element))))
                           : "";
      main_ += field(12, field(1, words[1]) + type);
    } else if (keyword == "operators") {
      script_.operators = from_word(words, 1);
    } else if (keyword == "graph" || keyword == "function") {
      open_ = words;
    } else if (keyword == "end") {
      close(words);
    } else if (keyword != "dynamic") {
      const std::string node = node_message(words);
      (open_.empty() ? main_ : body_) += field(open_.empty() || open_[0] == "graph" ? 1 : 7, node);
    }
  }

  std::string model() const {
    return field(1, 10) + field(7, field(2, "main") + main_) + field(8, field(2, opset_)) +
           field(8, field(1, "local") + field(2, 1)) + functions_;
  }

 private:
  void add_constant(const std::string& name, const std::string& text) {
    if (!constants_.contains(name)) main_ += field(5, constants_[name] = tensor_message(name, tensor(text)));
  }

  void close(const Words& words) {
    const bool is_graph = open_[0] == "graph";
    for (size_t i = 1; i < words.size(); ++i)
      body_ += is_graph ? field(12, field(1, words[i])) : field(5, words[i]);
    for (size_t i = 2; i < open_.size(); ++i) body_ += field(4, open_[i]);
    if (is_graph) graphs_[open_[1]] = field(2, open_[1]) + body_;
    if (!is_graph)
      functions_ += field(25, field(1, open_[1]) + field(10, "local") + field(9, field(2, opset_)) + body_);
    open_.clear();
    body_.clear();
  }

  std::string attribute(const std::string& name, const std::string& value) {
    const std::string message = field(1, name);
    if (value[0] == '@') return message + field(20, 4) + field(5, constants_.at(value.substr(1)));
    if (value[0] == '%') return message + field(20, 5) + field(6, graphs_.at(value.substr(1)));
    if (value[0] == '$') {
      body_ += field(6, value.substr(1));
      return message + field(20, 1) + field(21, value.substr(1));
    }
    const bool is_list = value.contains(',') && name != "equation";
    const int type = (!is_number(value) ? 3 : value.contains('.') ? 1 : 2) + (is_list ? 5 : 0);
    std::string items;
    for (const std::string& item : is_list ? split(value, ',') : Words{value})
      items += type % 5 == 3   ? field(type + 1, item)
               : type % 5 == 1 ? field(type + 1, std::stof(item))
                               : field(type + 1, std::stoll(item));
    return message + field(20, type) + items;
  }

  std::string node_message(const Words& words) {
    std::string message;
    auto word = words.begin();
    for (; *word != "="; ++word) message += field(2, *word == "_" ? "" : *word);
    const size_t dot = (++word)->rfind('.');
    script_.op_types.insert(*word);
    message += field(4, word->substr(dot + 1)) + (dot == word->npos ? "" : field(7, word->substr(0, dot)));
    for (++word; word != words.end(); ++word) {
      const size_t equals = word->find('=');
      if (is_number(*word)) {
        const std::string shape = word->starts_with('[') ? formatted("[{}]", split(*word, ',').size()) : "[]";
        add_constant(*word, formatted("{}{} = {}", word->contains('.') ? "float32" : "int64", shape, *word));
      }
      message += equals == word->npos
                     ? field(1, *word == "_" ? "" : *word)
                     : field(5, attribute(word->substr(0, equals), word->substr(equals + 1)));
    }
    return message;
  }

  OnnxScript& script_;
  int opset_ = 17;
  std::string main_;
  std::string functions_;
  Words open_;  // The first line of the graph or function whose nodes are in body_.
  std::string body_;
  std::map<std::string, std::string> constants_;
  std::map<std::string, std::string> graphs_;
};

}  // namespace

OnnxScript::OnnxScript(const std::string& text) {
  std::vector<Words> lines;
  for (const std::string& line : split(text, '\n')) {
    if (const Words words = split(line.substr(0, line.find('#')), ' '); !words.empty())
      lines.push_back(words);
  }
  Writer writer(*this);
  for (size_t i = 0; i < lines.size(); ++i)
    writer.add(lines[i], i + 1 < lines.size() ? lines[i + 1] : Words());
  file = Bytes::copy_of(writer.model());
}

const std::map<std::string, std::string>& onnx_cases() {
  static const auto cases = [] {
    std::map<std::string, std::string> by_title;
    for (const auto& entry : std::filesystem::directory_iterator(source_path("tests/onnx/cases"))) {
      std::string title;
      for (const std::string& line : split(std::string(read_file(entry).text()), '\n')) {
        if (line.starts_with("== ")) {
          title = line.substr(3);
        } else if (!title.empty()) {
          by_title[title] += line + "\n";
        }
      }
    }
    return by_title;
  }();
  return cases;
}

}  // namespace circlet
