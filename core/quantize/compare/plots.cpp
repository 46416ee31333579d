#include "quantize/compare/plots.h"

#include <cmath>

#include "support/text.h"

namespace circlet {
namespace {

constexpr int kHeight = 300;
constexpr int kLeft = 64, kRight = 20, kTop = 12, kBottom = 44;

// From values to pixels, with ends and ticks on round numbers.
class Scale {
 public:
  Scale(const Plot& plot, double Plot::Point::* coordinate, double start, double end)
      : start_(start), end_(end) {
    double low = INFINITY, high = -INFINITY;
    for (const Plot::Series& series : plot.series) {
      for (const Plot::Point& point : series.points) {
        low = std::min(low, point.*coordinate);
        high = std::max(high, point.*coordinate);
      }
    }
    if (low > high) low = high = 0;
    if (high == low) high += std::max(1.0, std::abs(low));
    const double rough = (high - low) / 5, decade = std::pow(10, std::floor(std::log10(rough)));
    step_ = decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : rough > decade ? 2 : 1);
    first_ = std::floor(low / step_);
    steps_ = static_cast<int>(std::ceil(high / step_) - first_);
  }

  int steps() const { return steps_; }
  double tick(int index) const { return (first_ + index) * step_; }
  double operator()(double value) const {
    return start_ + (value / step_ - first_) / steps_ * (end_ - start_);
  }

 private:
  double start_, end_;
  double step_, first_;
  int steps_;
};

}  // namespace

std::string as_markup(std::string_view text) {
  std::string markup;
  for (const char letter : text) {
    markup += std::string_view("&<>\"'").contains(letter) ? formatted("&#{};", int{letter})
                                                          : std::string(1, letter);
  }
  return markup;
}

std::string Plot::svg() const {
  const Scale x(*this, &Point::x, kLeft, width - kRight), y(*this, &Point::y, kHeight - kBottom, kTop);
  std::string svg = formatted(
      R"(<figure><figcaption>{0}</figcaption><svg role="img" aria-label="{0}" width="{1}" viewBox="0 0 {1} {2}">)",
      as_markup(title), width, kHeight);
  for (int i = 0; i <= y.steps(); ++i) {
    svg += formatted(
        R"(<path class="rule" d="M{0} {1:.1f}H{2}"/><text class="y" x="{0}" dx="-8" y="{1:.1f}" dy="4">{3:.4g}</text>)",
        kLeft, y(y.tick(i)), width - kRight, y.tick(i));
  }
  for (int i = 0; i <= x.steps(); ++i) {
    svg += formatted(R"(<text x="{:.1f}" y="{}">{:.5g}</text>)", x(x.tick(i)), kHeight - kBottom + 18,
                     x.tick(i));
  }
  svg += formatted(
      R"svg(<text x="{}" y="{}">{}</text><text transform="translate(12 {}) rotate(-90)">{}</text>)svg",
      (kLeft + width - kRight) / 2, kHeight - 4, x_title, (kTop + kHeight - kBottom) / 2, y_title);
  for (const auto& [style, points, is_line] : series) {
    svg += formatted(R"(<g class="{}">)", style);
    const auto place = [&](const Point& point) { return formatted("{:.1f},{:.1f}", x(point.x), y(point.y)); };
    if (is_line) svg += formatted(R"(<polyline points="{}"/>)", join(points, " ", place));
    for (const Point& point : points) {
      if (is_line && point.label.empty()) continue;
      svg += formatted(R"(<circle cx="{:.1f}" cy="{:.1f}" r="3">{}</circle>)", x(point.x), y(point.y),
                       point.label.empty() ? "" : "<title>" + as_markup(point.label) + "</title>");
    }
    svg += "</g>";
  }
  return svg + "</svg></figure>\n";
}

}  // namespace circlet
