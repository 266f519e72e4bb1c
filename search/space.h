#pragma once

#include <optional>
#include <vector>

#include "search/group.h"

namespace tunefarm {

namespace layout {
class Model;
}

// The set of configurations that meet every constraint. They are never stored as a list, so there may be any
// number of them. Any method may throw InputError for a constraint that cannot be evaluated. Not thread-safe.
class Space {
 public:
  static constexpr size_t kDefaultEffort = 2'000'000;

  // `constants` holds every name in the constraints that is not an axis. For `effort`, see Group.
  Space(std::vector<Axis> axes, std::vector<Constraint> constraints, Scope constants,
        size_t effort = kDefaultEffort);
  // Makes the space of an HLO module's layouts, which may have thousands of axes and has no constraints.
  explicit Space(std::shared_ptr<const layout::Model> model);
  Space(Space&&) = default;

  // Returns the layout model, or null for a kernel's space.
  [[nodiscard]] const layout::Model* model() const { return model_.get(); }
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] const std::vector<Constraint>& constraints() const { return constraints_; }
  [[nodiscard]] const Scope& constants() const { return constants_; }

  // Returns the number of configurations, ignoring the constraints.
  [[nodiscard]] Count cartesian() const;
  // Returns the number of valid configurations, which is an estimate unless is_exact().
  [[nodiscard]] Count count() const;
  // Returns the exact count if it is known or cheap to compute, and otherwise nothing.
  [[nodiscard]] std::optional<Count> quick_count() const;
  // Returns whether count() is exact.
  [[nodiscard]] bool is_exact() const;
  // Returns the space with only one of its constraints. Points at which that constraint cannot be evaluated
  // count as valid.
  [[nodiscard]] Space under_only(size_t constraint) const;

  [[nodiscard]] bool contains(const Point& point) const;
  // Returns the first valid point as Group::first() defines it, or nothing if none is found.
  [[nodiscard]] std::optional<Point> first() const;
  // Draws a valid point uniformly. The draw is only approximately uniform if the space is both too complex to
  // count and very sparse. Returns nothing if no point is found, which does not prove that there is none.
  [[nodiscard]] std::optional<Point> sample(Random& random) const;
  // Draws up to `maximum` valid points, with replacement. Returns fewer if they are costly to find, so that
  // the time is bounded.
  [[nodiscard]] std::vector<Point> samples(Random& random, size_t maximum) const;
  // Returns `point` with one random axis changed, more often than not to an adjacent value, and repaired if
  // necessary. Returns nothing if no axis can change or the repair fails.
  [[nodiscard]] std::optional<Point> neighbour(const Point& point, Random& random) const;
  // Makes a point valid again after a change to `axis`. It keeps the value on `axis`, and moves at most one
  // other axis, by as few steps as possible. Returns nothing if no such point is near.
  [[nodiscard]] std::optional<Point> repair(Point point, size_t axis, Random& random) const;

  [[nodiscard]] Config config_at(const Point& point) const { return tunefarm::config_at(axes_, point); }
  // Returns the point of `config`, or nothing unless it sets exactly the space's axes to values that they
  // have. Does not check the constraints.
  [[nodiscard]] std::optional<Point> point_of(const Config& config) const;

  // Visits every valid point once, in a fixed order. The space must outlive the cursor.
  class Cursor {
   public:
    explicit Cursor(const Space& space);
    // Returns the next point, or nothing at the end. Throws InputError if the next point is too costly to
    // find.
    std::optional<Point> next();

   private:
    bool advance(size_t group);

    const Space& space_;
    std::vector<Walker> walkers_;
    Point point_;
    bool started_ = false;
    bool ended_ = false;
  };

 private:
  void form_groups();
  // Returns whether a point that was valid is still valid after a change to `axis`.
  [[nodiscard]] bool allows_change(const Point& point, size_t axis) const;

  std::shared_ptr<const layout::Model> model_;  // if set, there are no groups
  std::vector<Axis> axes_;
  std::vector<Constraint> constraints_;
  Scope constants_;
  size_t effort_ = kDefaultEffort;
  std::vector<std::unique_ptr<Rule>> rules_;
  std::vector<Group> groups_;
  std::vector<size_t> group_of_;   // each axis's index into `groups_`
  std::vector<size_t> free_axes_;  // the axes with more than one value
  bool constants_hold_ = true;     // whether the rules that depend on no axis hold
};

}  // namespace tunefarm
