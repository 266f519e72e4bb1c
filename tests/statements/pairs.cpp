#include "tests/statements/pairs.h"

#include <set>

namespace tunefarm::test {
namespace {

using Setting = std::pair<size_t, uint16_t>;  // an axis and its value's index

class Coverer {
 public:
  explicit Coverer(const Space& space) : space_(space), axes_(space.axes()) {}

  Covering cover() {
    std::vector<Setting> settings;
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      for (size_t value = 0; value < axes_[axis].values.size(); ++value) {
        if (first_with({axis, value}, {axis, value})) settings.emplace_back(axis, value);
      }
    }
    Covering covering;
    for (const Setting& one : settings) {
      for (const Setting& other : settings) {
        if (other.first <= one.first || covered_.contains({one, other})) continue;
        if (std::optional<Point> point = first_with(one, other)) {
          add_new_pairs(*point, one.first, other.first);
          covering.configs.push_back(space_.config_at(*point));
        }
      }
    }
    covering.pairs = covered_.size();
    return covering;
  }

 private:
  [[nodiscard]] std::optional<Point> first_with(const Setting& one, const Setting& other) const {
    std::vector<Axis> axes = axes_;
    for (const Setting& each : {one, other})
      axes[each.first].values = {axes_[each.first].values[each.second]};
    const Space narrow(axes, space_.constraints(), space_.constants(), SIZE_MAX);
    const std::optional<Point> point = Space::Cursor(narrow).next();
    return point ? space_.point_of(narrow.config_at(*point)) : std::nullopt;
  }

  [[nodiscard]] size_t new_pairs(const Point& point, size_t axis) const {
    size_t count = 0;
    for (size_t other = 0; other < point.size(); ++other) {
      const Setting own{axis, point[axis]};
      const Setting beside{other, point[other]};
      count += other != axis && !covered_.contains(std::minmax(own, beside)) ? 1 : 0;
    }
    return count;
  }

  // Moves the point along all but two axes, for as long as that gains pairs.
  void add_new_pairs(Point& point, size_t kept, size_t also_kept) {
    for (Point before; before != point;) {
      before = point;
      for (size_t axis = 0; axis < point.size(); ++axis) {
        Point tried = point;
        for (size_t value = 0; axis != kept && axis != also_kept && value < axes_[axis].values.size();
             ++value) {
          tried[axis] = static_cast<uint16_t>(value);
          if (new_pairs(tried, axis) > new_pairs(point, axis) && space_.contains(tried)) point = tried;
        }
      }
    }
    for (size_t axis = 0; axis < point.size(); ++axis) {
      for (size_t other = axis + 1; other < point.size(); ++other)
        covered_.insert({{axis, point[axis]}, {other, point[other]}});
    }
  }

  const Space& space_;
  const std::vector<Axis>& axes_;
  std::set<std::pair<Setting, Setting>> covered_;
};

}  // namespace

Covering cover_pairs(const Space& space, const Config& choice) {
  std::vector<Axis> axes = space.axes();
  for (const auto& setting : choice)
    std::ranges::find(axes, setting.first, &Axis::name)->values = {setting.second};
  return Coverer(Space(axes, space.constraints(), space.constants())).cover();
}

}  // namespace tunefarm::test
