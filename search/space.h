#pragma once

#include <optional>
#include <vector>

#include "search/group.h"

namespace tunefarm {

namespace layout {
class Model;
}

// The configurations that meet every constraint. They are never listed, so there may be any number of them.
// Any method may throw InputError for a constraint that cannot be evaluated. Not thread-safe.
class Space {
 public:
  static constexpr size_t kDefaultEffort = 2'000'000;

  // `constants` holds every name in the constraints that is not an axis. For `effort`, see Group.
  Space(std::vector<Axis> axes, std::vector<Constraint> constraints, Scope constants,
        size_t effort = kDefaultEffort);
  // A module's layouts: thousands of axes, and no constraints.
  explicit Space(std::shared_ptr<const layout::Model> model);
  Space(Space&&) = default;

  // Null for a kernel's space.
  [[nodiscard]] const layout::Model* model() const { return model_.get(); }
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] const std::vector<Constraint>& constraints() const { return constraints_; }
  [[nodiscard]] const Scope& constants() const { return constants_; }

  [[nodiscard]] Count cartesian() const;
  [[nodiscard]] Count count() const;
  // The exact count, if it takes no time to speak of.
  [[nodiscard]] std::optional<Count> quick_count() const;
  // Whether count() is exact, and not an estimate.
  [[nodiscard]] bool is_exact() const;
  // The space under one of its constraints alone, with points at which it cannot be evaluated left in.
  [[nodiscard]] Space under_only(size_t constraint) const;

  [[nodiscard]] bool contains(const Point& point) const;
  [[nodiscard]] std::optional<Point> first() const;
  // Even over the valid points; nearly so where they are both too tangled to count and very sparse.
  // Nothing where none could be found, which does not prove that there is none.
  [[nodiscard]] std::optional<Point> sample(Random& random) const;
  // Up to `most` draws; fewer where they are costly to find, so that the time is bounded.
  [[nodiscard]] std::vector<Point> samples(Random& random, size_t most) const;
  // `point` with one axis changed, to a next value more often than not, and repaired if need be.
  [[nodiscard]] std::optional<Point> neighbour(const Point& point, Random& random) const;
  // A valid point that keeps `point`'s value on `axis` and changes at most one other, as little as it can.
  [[nodiscard]] std::optional<Point> repair(Point point, size_t axis, Random& random) const;

  [[nodiscard]] Config config_at(const Point& point) const { return tunefarm::config_at(axes_, point); }
  // Nothing unless the configuration names exactly our axes, with values that they have.
  [[nodiscard]] std::optional<Point> point_of(const Config& config) const;

  // Visits every valid point once, in a fixed order. The space must outlive it.
  class Cursor {
   public:
    explicit Cursor(const Space& space);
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
  // Whether a point that was valid still is, after a change to one axis.
  [[nodiscard]] bool allows_change(const Point& point, size_t axis) const;

  std::shared_ptr<const layout::Model> model_;  // with one, there are no groups
  std::vector<Axis> axes_;
  std::vector<Constraint> constraints_;
  Scope constants_;
  size_t effort_ = kDefaultEffort;
  std::vector<std::unique_ptr<Rule>> rules_;
  std::vector<Group> groups_;
  std::vector<size_t> group_of_;
  std::vector<size_t> free_axes_;  // with more than one value
  bool constants_hold_ = true;     // the rules that depend on no axis
};

}  // namespace tunefarm
