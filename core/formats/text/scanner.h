#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace circlet {

// A token, or a list of literals in brackets.
struct Literal {
  enum class Kind : uint8_t { kEnd, kMark, kWord, kNumber, kString, kHex, kList };

  Kind kind = Kind::kEnd;
  std::string text;  // Strings and hex are decoded.
  std::vector<Literal> items;
  size_t offset = 0;

  bool is_mark(char mark) const { return kind == Kind::kMark && text[0] == mark; }
  bool is_name() const { return kind == Kind::kWord || kind == Kind::kString; }
};

// Reads `.cir` text one token at a time, and knows where to blame an error.
class Scanner {
 public:
  explicit Scanner(std::string_view text);

  const Literal& peek(int ahead = 0);
  Literal take();
  bool accept(char mark);
  void expect(char mark);
  // A word or a string.
  std::string name(std::string_view what = "a name");
  // A token or a nested list.
  Literal literal(int depth = 0);
  // Calls `item` for each comma-separated item up to the mark `close`.
  void items_until(char close, const auto& item) {
    while (!accept(close)) {
      item();
      if (!peek().is_mark(close)) expect(',');
    }
  }

  // These blame the literal if it is of another kind.
  int64_t integer(const Literal& literal);
  double real(const Literal& literal, bool single_precision = true);
  const std::string& bytes(const Literal& literal);
  // A literal that is no list counts as a list of one.
  std::vector<int64_t> integers(const Literal& literal);
  std::vector<int> small_integers(const Literal& literal);
  std::vector<float> reals(const Literal& literal);

  void blame(const Literal& literal) { blamed_ = literal.offset; }
  [[noreturn]] void fail_expecting(std::string_view what, const Literal& found);
  // "line:column" of what was last taken or blamed.
  std::string place() const;

 private:
  Literal scan();
  std::string scan_while(bool (*belongs)(char));
  std::string scan_string();

  std::string_view text_;
  size_t at_ = 0;
  size_t blamed_ = 0;
  std::vector<Literal> ahead_;
};

// Whether the scanner would read this as one word.
bool is_word(std::string_view text);

}  // namespace circlet
