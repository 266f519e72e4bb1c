#include "cli/progress.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "common/system.h"
#include "views/progress.h"

namespace tunefarm::cli {
namespace {

constexpr double kLogSeconds = 10;

void print_as_json(const wire::Progress& progress, const std::string& text) {
  fmt::print(stderr, "{}\n", dump(progress_json(progress, text)));
}

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressDisplay::ProgressDisplay(bool as_json)
    : as_json_(as_json), on_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressListener ProgressDisplay::listener() {
  ProgressListener callbacks{.on_update = [this](const wire::Progress& progress) { show(progress); },
                             .on_end = [this] { clear(); }};
  if (as_json_)
    callbacks.on_submitted = [](const wire::Progress& progress) { print_as_json(progress, "submitted"); };
  return callbacks;
}

void ProgressDisplay::clear() {
  if (std::exchange(line_is_open_, false)) std::fputs("\r\033[K", stderr);
  last_line_.clear();
  logged_at_.reset();
  first_seen_.Clear();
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

  const std::string line = progress_text(progress, *run, first_seen_);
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
