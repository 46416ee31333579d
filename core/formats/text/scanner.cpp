#include "formats/text/scanner.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <span>

#include "support/checked.h"
#include "support/limits.h"
#include "support/text.h"

namespace circlet {
namespace {

using enum Literal::Kind;

bool starts_word(char c) { return std::isalpha(static_cast<uint8_t>(c)) != 0 || c == '_'; }
bool starts_number(char c) { return (c >= '0' && c <= '9') || c == '-' || c == '+' || c == '.'; }
bool continues_word(char c) { return starts_word(c) || (c >= '0' && c <= '9') || c == '.' || c == '/'; }
bool continues_number(char c) { return starts_word(c) || starts_number(c); }
bool is_blank(char c) { return std::isspace(static_cast<uint8_t>(c)) != 0; }

// 16 for any other character.
int hex_digit(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  return (c | 0x20) >= 'a' && (c | 0x20) <= 'f' ? (c | 0x20) - 'a' + 10 : 16;
}

std::string from_hex(std::string_view digits) {
  std::string bytes(divide_up<size_t>(digits.size(), 2), '\0');
  char* byte = bytes.data();
  for (const char *pair = digits.data(), *const end = pair + digits.size(); pair != end; pair += 2) {
    const int high = hex_digit(pair[0]), low = pair + 1 == end ? 16 : hex_digit(pair[1]);
    if ((high | low) >= 16)
      fail("expected two hexadecimal digits, not {}", quote(std::string_view(pair, end).substr(0, 2)));
    *byte++ = static_cast<char>(16 * high + low);
  }
  return bytes;
}

std::span<const Literal> as_list(const Literal& literal) {
  return literal.kind == kList ? std::span(literal.items) : std::span(&literal, 1);
}

}  // namespace

bool is_word(std::string_view text) {
  return !text.empty() && starts_word(text[0]) && std::ranges::all_of(text, continues_word);
}

Scanner::Scanner(std::string_view text) : text_(text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text) {}

std::string Scanner::scan_while(bool (*belongs)(char)) {
  const size_t start = at_;
  while (at_ < text_.size() && belongs(text_[at_])) ++at_;
  return std::string(text_.substr(start, at_ - start));
}

std::string Scanner::scan_string() {
  std::string decoded;
  for (++at_; at_ < text_.size() && text_[at_] != '\n'; ++at_) {
    char c = text_[at_];
    if (c == '"') {
      ++at_;
      return decoded;
    }
    if (c == '\\' && at_ + 1 < text_.size()) {
      c = text_[++at_];
      if (c == 'x') {
        c = from_hex(text_.substr(at_ + 1, 2))[0];
        at_ += 2;
      } else {
        require(c == 'n' || c == '"' || c == '\\', R"(the escapes in a string are \", \\, \n and \xNN)");
        if (c == 'n') c = '\n';
      }
    }
    decoded += c;
  }
  fail("the string has no closing quote");
}

Literal Scanner::scan() {
  for (scan_while(is_blank); text_.substr(at_).starts_with('#'); scan_while(is_blank)) {
    scan_while([](char c) { return c != '\n' && c != '\r'; });
  }
  Literal token{.offset = at_};
  if (at_ == text_.size()) return token;
  const size_t blamed = std::exchange(blamed_, at_);
  const char first = text_[at_];
  if (text_.substr(at_).starts_with("hex\"")) {
    const size_t start = at_ + 4, end = text_.find('"', start);
    require(end != std::string_view::npos, "the string has no closing quote");
    token = {kHex, from_hex(text_.substr(start, end - start)), {}, token.offset};
    at_ = end + 1;
  } else if (first == '"') {
    token = {kString, scan_string(), {}, token.offset};
  } else if (starts_word(first)) {
    token = {kWord, scan_while(continues_word), {}, token.offset};
  } else if (starts_number(first)) {
    token = {kNumber, scan_while(continues_number), {}, token.offset};
  } else {
    require(std::string_view("()[]{},:=?*").contains(first),
            "unexpected {}; a name with other characters than letters, digits, '_', '.' and '/' goes in "
            "straight double quotes",
            quote({&first, 1}));
    token = {kMark, {text_[at_++]}, {}, token.offset};
  }
  blamed_ = blamed;
  return token;
}

const Literal& Scanner::peek(int ahead) {
  ahead_.reserve(2);  // So that looking further does not move the nearer token.
  while (std::ssize(ahead_) <= ahead) ahead_.push_back(scan());
  return ahead_[ahead];
}

Literal Scanner::take() {
  blame(peek());
  Literal token = std::move(ahead_.front());
  ahead_.erase(ahead_.begin());
  return token;
}

bool Scanner::accept(char mark) { return peek().is_mark(mark) && take().is_mark(mark); }

void Scanner::expect(char mark) {
  if (!accept(mark)) fail_expecting(formatted("'{}'", mark), peek());
}

std::string Scanner::name(std::string_view what) {
  if (!peek().is_name()) fail_expecting(what, peek());
  return take().text;
}

Literal Scanner::literal(int depth) {
  Literal token = take();
  if (token.is_mark('[')) {
    require(depth < limits::kRank, "lists are nested past the limit of {}", limits::kRank);
    token.kind = kList;
    items_until(']', [&] { token.items.push_back(literal(depth + 1)); });
  }
  if (token.kind == kMark || token.kind == kEnd) fail_expecting("a value", token);
  return token;
}

int64_t Scanner::integer(const Literal& literal) {
  const std::string word = literal.kind == kWord ? lower_case(literal.text) : "";
  if (word == "true" || word == "false") return word == "true" ? 1 : 0;
  int64_t value = 0;
  const char* last = literal.text.data() + literal.text.size();
  const auto [end, error] =
      std::from_chars(literal.text.data() + (literal.text.starts_with('+') ? 1 : 0), last, value);
  if (literal.kind != kNumber || end != last || error != std::errc()) fail_expecting("an integer", literal);
  return value;
}

double Scanner::real(const Literal& literal, bool single_precision) {
  char* end = nullptr;
  const char* text = literal.text.c_str();
  const double value = single_precision ? std::strtof(text, &end) : std::strtod(text, &end);
  if ((literal.kind != kNumber && literal.kind != kWord) || *end != 0) fail_expecting("a number", literal);
  return value;
}

const std::string& Scanner::bytes(const Literal& literal) {
  if (literal.kind != kString && literal.kind != kHex) fail_expecting("a string", literal);
  return literal.text;
}

std::vector<int64_t> Scanner::integers(const Literal& literal) {
  std::vector<int64_t> values;
  for (const Literal& item : as_list(literal)) values.push_back(integer(item));
  return values;
}

std::vector<int> Scanner::small_integers(const Literal& literal) {
  std::vector<int> values;
  for (const int64_t value : integers(literal)) values.push_back(checked_int(value));
  return values;
}

std::vector<float> Scanner::reals(const Literal& literal) {
  std::vector<float> values;
  for (const Literal& item : as_list(literal)) values.push_back(static_cast<float>(real(item)));
  return values;
}

void Scanner::fail_expecting(std::string_view what, const Literal& found) {
  blame(found);
  fail("expected {}, but found {}", what,
       found.kind == kEnd ? "the end of the text" : quote(found.text.substr(0, 40)));
}

std::string Scanner::place() const {
  const std::string_view before = text_.substr(0, blamed_);
  return formatted("{}:{}", std::ranges::count(before, '\n') + 1,
                   before.size() - (before.rfind('\n') + 1) + 1);
}

}  // namespace circlet
