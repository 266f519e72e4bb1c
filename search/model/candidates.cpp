#include "search/model/candidates.h"

#include <algorithm>

#include "search/model/gaussian_process.h"

namespace tunefarm {

std::vector<Point> all_points(const Space& space) {
  std::vector<Point> points;
  Space::Cursor cursor(space);
  while (std::optional<Point> point = cursor.next()) points.push_back(std::move(*point));
  return points;
}

std::vector<Point> drawn_points(const Space& space, const History& history, size_t count, Random& random) {
  constexpr size_t kLeaders = 16;
  constexpr size_t kLongestWalk = 3;
  std::vector<Point> points = space.samples(random, count / 3);
  std::vector<size_t> leaders = telling_trials(history.times, 2 * kLeaders);
  std::ranges::stable_sort(leaders, {}, [&](size_t trial) { return history.times[trial]; });
  leaders.resize(std::min(leaders.size(), kLeaders));
  for (size_t steps = 0; steps < count - count / 3 && !leaders.empty();) {
    Point point = history.points[leaders[random.below(1 + random.below(leaders.size()))]];
    for (size_t step = 0; step < kLongestWalk; ++step, ++steps) {
      points.push_back(point = space.neighbour(point, random).value_or(point));
    }
  }
  return points;
}

std::vector<Point> shared_points(const Space& space, const Ledger& ledger, size_t size, size_t count) {
  std::vector<Point> points;
  if (ledger.sharers_of(size) == 1) return points;
  const std::vector<size_t>& programs = ledger.programs_for(size);
  for (size_t i = programs.size() - std::min(count, programs.size()); i < programs.size(); ++i) {
    std::optional<Point> point = ledger.point_at(size, ledger.program(programs[i]).configuration);
    if (point && space.contains(*point)) points.push_back(std::move(*point));
  }
  return points;
}

}  // namespace tunefarm
