#include "views/progress.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "views/lab_view.h"
#include "views/table.h"

namespace tunefarm {
namespace {

// Estimates the time left from the pace since `earlier`, capped by the time budget.
std::optional<double> seconds_left(const wire::Progress::Run& run, const wire::Progress::Run& earlier) {
  std::optional<double> left;
  if (run.has_planned() && run.done() > earlier.done()) {
    left = (run.spent_s() - earlier.spent_s()) *
           static_cast<double>(run.planned() - std::min(run.planned(), run.done())) /
           static_cast<double>(run.done() - earlier.done());
  }
  if (run.has_time_budget_s()) left = std::min(left.value_or(INFINITY), run.time_budget_s() - run.spent_s());
  return left;
}

// Returns the runs that search together with this one, itself included: the other sizes of its device class.
std::vector<const wire::Progress::Run*> searched_with(const wire::Progress::Run& run,
                                                      const wire::Progress& progress) {
  if (run.finals()) return {&run};
  const std::string device = run.device().SerializeAsString();
  std::vector<const wire::Progress::Run*> runs;
  for (const wire::Progress::Run& each : progress.runs()) {
    if (!each.finished() && !each.finals() && each.device().SerializeAsString() == device)
      runs.push_back(&each);
  }
  return runs;
}

// Sizes spend equal shares of the time, and their best times cannot be compared.
std::string joint_search_text(const std::vector<const wire::Progress::Run*>& runs,
                              std::optional<double> left_of_one) {
  uint64_t done = 0;
  uint64_t failed = 0;
  for (const wire::Progress::Run* run : runs) {
    done += run->done();
    failed += run->failed();
  }
  std::string line = fmt::format("{} trials at {} sizes, {} failed", done, runs.size(), failed);
  if (left_of_one)
    line += fmt::format(", {} left", format_duration(*left_of_one * static_cast<double>(runs.size())));
  return line;
}

}  // namespace

std::string progress_text(const wire::Progress& progress, const wire::Progress::Run& run,
                          const wire::Progress::Run& earlier) {
  std::string line;
  if (progress.runs_size() > 1) {
    line = fmt::format("{} of {} searches done; {}: ",
                       std::ranges::count_if(
                           progress.runs(),
                           [](const wire::Progress::Run& each) { return each.finished() || each.finals(); }),
                       progress.runs_size(), printable(run.device().model()));
  }
  if (const auto runs = searched_with(run, progress); runs.size() > 1)
    return line + joint_search_text(runs, seconds_left(run, earlier));

  line += run.has_planned() ? fmt::format("{} of {} trials", run.done(), run.planned())
                            : fmt::format("{} trials", run.done());
  if (run.has_best_ms()) line += ", best " + format_milliseconds(run.best_ms());
  line += fmt::format(", {} failed", run.failed());
  if (run.finals()) {
    line += ", checking and re-timing the finalists";
  } else if (const std::optional<double> left = seconds_left(run, earlier)) {
    line += fmt::format(", {} left", format_duration(*left));
  }
  return line;
}

Json progress_json(const wire::Progress& progress, const std::string& text) {
  Json line = campaign_json(progress);
  line["text"] = text;
  return line;
}

}  // namespace tunefarm
