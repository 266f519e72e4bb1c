#include "app/wall_clock.h"

#include <algorithm>

namespace tunefarm::app {

WallClock wall_clock_of(const wire::Progress& campaign, size_t workers, double before_s, double lasted_s) {
  const auto sum = [](const wire::Effort& of) {
    return of.compiling_s() + of.reference_s() + of.preparing_s() + of.launching_s() + of.waiting_s();
  };
  const wire::Effort& search = campaign.searching();
  const double busy_s = sum(search) + sum(campaign.finals());
  // Average over the workers. A lab's workers may have helped, so there may have been more than our own.
  const double share = 1 / std::max(static_cast<double>(workers), busy_s / lasted_s);
  std::vector<WallClock::Part> parts{
      {"starting", "the problem, the devices and the store", before_s},
      {"compiling", "", share * search.compiling_s()},
      {"reference", "its results", share * search.reference_s()},
      {"preparing", "starting runners; filling and comparing buffers", share * search.preparing_s()},
      {"launching", "checked and timed launches", share * search.launching_s()},
      {"waiting", "for another worker to let go of the device", share * search.waiting_s()},
      {"finals", "repeats, the qualifying round, checks and the race", share * sum(campaign.finals())},
      {"idle", "with no task: waiting for compilers, proposing and storing",
       std::max(0.0, lasted_s - share * busy_s)}};
  std::optional<double> compilers_busy;
  if (search.compilers_offered_s() > 0)
    compilers_busy = std::min(1.0, search.compilers_busy_s() / search.compilers_offered_s());
  return {.parts = std::move(parts),
          .total_s = before_s + lasted_s,
          .workers = workers,
          .samples = campaign.searching().samples() + campaign.finals().samples(),
          .compilers_busy = compilers_busy};
}

}  // namespace tunefarm::app
