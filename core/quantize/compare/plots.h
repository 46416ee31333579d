#pragma once

#include <string>
#include <vector>

namespace circlet {

// Text that stays text in HTML and SVG, in an element or an attribute.
std::string as_markup(std::string_view text);

// A chart in inline SVG. The page's style sheet colours its series, by their classes.
class Plot {
 public:
  struct Point {
    double x;
    double y;
    std::string label;  // Shown under the pointer.
  };
  struct Series {
    std::string_view style;
    std::vector<Point> points;
    bool is_line = false;
  };

  std::string title;
  std::string_view x_title;
  std::string_view y_title;
  int width = 880;
  std::vector<Series> series;

  std::string svg() const;
};

}  // namespace circlet
