#pragma once

#include <optional>
#include <vector>

#include "search/diagram.h"

namespace tunefarm {

// A set of axes that constraints tie together: a connected component of the constraint graph. Groups are
// independent of each other, so a space is their product. Methods that take a mutable point set only the
// group's own axes in it. Not thread-safe, because the diagram is built on demand.
class Group {
 public:
  // `members` are the group's indices into `axes`. The rules must outlive the group. `effort` is the maximum
  // number of values to try for an exact count. Beyond it, the count is estimated, and sampling uses
  // rejection or random descents.
  Group(const std::vector<size_t>& members, const std::vector<Axis>& axes,
        const std::vector<const Rule*>& rules, size_t effort);

  [[nodiscard]] const Levels& levels() const { return levels_; }
  [[nodiscard]] bool is_exact() const { return diagram().has_value(); }
  // Returns the number of valid assignments, which is an estimate unless is_exact().
  [[nodiscard]] Count count() const;
  // Returns the exact count if it is known or cheap to compute, and otherwise nothing.
  [[nodiscard]] std::optional<Count> quick_count() const;
  // Returns whether `point` meets the group's rules. Throws InputError if a rule cannot be evaluated and no
  // other rule excludes the point.
  [[nodiscard]] bool accepts(const Point& point) const;

  // Sets `point` to the first valid assignment in the declared order or, if that is too costly to reach, to
  // one drawn with a fixed seed. Returns false if it finds none.
  bool first(Point& point) const;
  // Sets `point` to a random valid assignment, and adds the number of values tried to `checks`. Returns false
  // if it finds none.
  bool sample(Random& random, Point& point, size_t& checks) const;

 private:
  [[nodiscard]] const std::optional<Diagram>& diagram() const;
  Count estimate_once(Random& random, size_t& checks, size_t& hits) const;
  bool try_even_draw(Random& random, Point& point, size_t& checks) const;
  Count descend(Random& random, Point& point, size_t& checks) const;

  size_t axis_count_;
  size_t effort_;
  Levels declared_levels_;  // in the order of the problem file
  Levels levels_;           // in the order used for counting, sampling and enumeration
  mutable bool sampling_failed_ = false;
  mutable bool diagram_tried_ = false;
  mutable std::optional<Diagram> diagram_;
};

}  // namespace tunefarm
