#pragma once

#include <fmt/core.h>

#include "search/search.h"

namespace tunefarm::test {

// Axes p0, p1, ... with the values 0 to `values` - 1.
inline Space numbered_space(size_t axis_count, int values, const std::vector<std::string>& rules,
                            size_t effort = Space::kDefaultEffort) {
  std::vector<Axis> axes;
  for (size_t axis = 0; axis < axis_count; ++axis) {
    axes.push_back({fmt::format("p{}", axis),
                    Expression(fmt::format("range({})", values), {}).evaluate(Scope()).list()});
  }
  std::vector<Constraint> constraints;
  constraints.reserve(rules.size());
  for (const std::string& rule : rules) constraints.push_back({Expression(rule, {"p.toml", 1}), rule});
  return {std::move(axes), std::move(constraints), {}, effort};
}

// The points that a strategy proposes within a budget, with times from `time_at`.
template <class Time>
std::vector<Point> searched(const Space& space, const SearchOptions& options, size_t budget,
                            const Time& time_at, Prior prior = {}) {
  Search search(space, {*space.first(), {}, {}}, options, std::move(prior));
  while (search.points().size() < budget &&
         search.propose([&](size_t trial) { return time_at(search.points()[trial]); })) {
  }
  return search.points();
}

}  // namespace tunefarm::test
