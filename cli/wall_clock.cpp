#include "cli/wall_clock.h"

#include <fmt/core.h>

#include "views/table.h"

namespace tunefarm::cli {

WallClock::WallClock(const wire::Progress& campaign, size_t workers, double before_s, double lasted_s)
    : total_s_(before_s + lasted_s),
      workers_(workers),
      samples_(campaign.searching().samples() + campaign.finals().samples()) {
  const auto sum = [](const wire::Effort& of) {
    return of.compiling_s() + of.reference_s() + of.preparing_s() + of.launching_s() + of.waiting_s();
  };
  const wire::Effort& search = campaign.searching();
  const double busy_s = sum(search) + sum(campaign.finals());
  // Average over the workers. A lab's workers may have helped, so there may have been more than our own.
  const double share = 1 / std::max(static_cast<double>(workers), busy_s / lasted_s);
  parts_ = {{"starting", "the problem, the devices and the store", before_s},
            {"compiling", "", share * search.compiling_s()},
            {"reference", "its results", share * search.reference_s()},
            {"preparing", "starting runners; filling and comparing buffers", share * search.preparing_s()},
            {"launching", "checked and timed launches", share * search.launching_s()},
            {"waiting", "for another worker to let go of the device", share * search.waiting_s()},
            {"finals", "repeats, the qualifying round, checks and the race", share * sum(campaign.finals())},
            {"idle", "with no task: proposing, storing, and another's finals",
             std::max(0.0, lasted_s - share * busy_s)}};
}

Json WallClock::json() const {
  Json parts = Json::object();
  for (const Part& part : parts_) parts[part.name] = part.seconds;
  return {{"wall_s", total_s_}, {"parts_s", parts}, {"workers", workers_}, {"samples", samples_}};
}

std::string WallClock::table() const {
  std::vector<Row> rows{
      {"wall clock", fmt::format("{:.2f} s", total_s_), "share",
       fmt::format("the mean of {} worker{}; {} samples", workers_, workers_ == 1 ? "" : "s", samples_)}};
  for (const Part& part : parts_)
    rows.push_back({part.name, fmt::format("{:.2f} s", part.seconds), format_share(part.seconds / total_s_),
                    part.meaning});
  return format_table(rows, 2);
}

}  // namespace tunefarm::cli
