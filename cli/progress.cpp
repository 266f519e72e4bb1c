#include "cli/progress.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "common/system.h"
#include "views/lab_view.h"
#include "views/table.h"

namespace tunefarm::cli {
namespace {

constexpr double kLogSeconds = 10;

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

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressDisplay::ProgressDisplay(bool as_json)
    : as_json_(as_json), on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressDisplay::~ProgressDisplay() {
  if (line_is_open_) std::fputs("\r\033[K", stderr);
}

void ProgressDisplay::print_as_json(const wire::Progress& progress, const std::string& text) {
  Json line = campaign_json(progress);
  line["text"] = text;
  fmt::print(stderr, "{}\n", dump(line));
}

void ProgressDisplay::show(const wire::Progress& progress) {
  // Show an unfinished run, preferably one that has workers and is busy.
  const auto run = std::ranges::min_element(progress.runs(), {}, [](const wire::Progress::Run& each) {
    return std::tuple(each.finished(), each.workers() == 0, each.finals() && each.busy() == 0);
  });
  if (run == progress.runs().end() || run->finished() || progress.preparing()) return;
  if (run->id() != first_seen_.id()) first_seen_ = *run;
  if (!logged_at_) {
    spdlog::info("campaign {}{}", progress.campaign(),
                 run->done() > 0 ? fmt::format(": {} trials so far", run->done()) : "");
    logged_at_ = steady_seconds();
  }

  std::string line;
  if (progress.runs_size() > 1) {
    line = fmt::format("{} of {} searches done; {}: ",
                       std::ranges::count_if(
                           progress.runs(),
                           [](const wire::Progress::Run& each) { return each.finished() || each.finals(); }),
                       progress.runs_size(), printable(run->device().model()));
  }
  line += run->has_planned() ? fmt::format("{} of {} trials", run->done(), run->planned())
                             : fmt::format("{} trials", run->done());
  if (run->has_best_ms()) line += ", best " + format_milliseconds(run->best_ms());
  line += fmt::format(", {} failed", run->failed());
  if (run->finals()) {
    line += ", checking and re-timing the finalists";
  } else if (const std::optional<double> left = seconds_left(*run, first_seen_)) {
    line += fmt::format(", {} left", format_duration(*left));
  }

  if (as_json_) {
    if (std::exchange(last_line_, line) != line) print_as_json(progress, line);
  } else if (on_terminal_) {
    fmt::print(stderr, "\r{:.{}}\033[K", line, terminal_columns() - 1);
    line_is_open_ = true;
  } else if (steady_seconds() - *logged_at_ >= kLogSeconds) {
    spdlog::info("{}", line);
    logged_at_ = steady_seconds();
  }
}

}  // namespace tunefarm::cli
