#pragma once

#include <optional>
#include <vector>

#include "search/diagram.h"

namespace tunefarm {

// Axes that constraints tie together. Groups are independent of each other, so a space is their product.
// Methods that take a point set the group's own axes in it. Not thread-safe: the diagram is built on demand.
class Group {
 public:
  // `effort` bounds the values tried to count exactly; past it, the count is estimated and sampling goes by
  // random descents.
  Group(const std::vector<size_t>& members, const std::vector<Axis>& axes,
        const std::vector<const Rule*>& rules, size_t effort);

  [[nodiscard]] const Levels& levels() const { return levels_; }
  [[nodiscard]] bool is_exact() const { return diagram().has_value(); }
  [[nodiscard]] Count count() const;
  // The exact count, if it takes no time to speak of.
  [[nodiscard]] std::optional<Count> quick_count() const;
  [[nodiscard]] bool accepts(const Point& point) const;

  // The first valid assignment in the declared order or, where that is too hard to reach, a fixed other one.
  // Both return false where they find none.
  bool first(Point& point) const;
  // Adds the values that it tried to `checks`.
  bool sample(Random& random, Point& point, size_t& checks) const;

 private:
  [[nodiscard]] const std::optional<Diagram>& diagram() const;
  Count estimate_once(Random& random, size_t& checks, size_t& hits) const;
  bool try_even_draw(Random& random, Point& point, size_t& checks) const;
  Count descend(Random& random, Point& point, size_t& checks) const;

  size_t axis_count_;
  size_t effort_;
  Levels declared_levels_;
  Levels levels_;
  mutable bool sampling_failed_ = false;
  mutable bool diagram_tried_ = false;
  mutable std::optional<Diagram> diagram_;
};

}  // namespace tunefarm
