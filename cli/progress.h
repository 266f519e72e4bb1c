#pragma once

#include <optional>

#include "common/wire/messages.pb.h"

namespace tunefarm::cli {

// A campaign's progress on standard error: one line that is redrawn on a terminal, else a line now and then.
// As JSON, a line for each change.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(bool as_json);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  void show(const wire::Progress& progress);
  static void print_as_json(const wire::Progress& progress, const std::string& text);

 private:
  bool as_json_;
  std::string last_line_;
  bool on_terminal_;
  bool line_is_open_ = false;
  std::optional<double> logged_at_;
  wire::Progress::Run first_seen_;  // of the run on display; the pace is reckoned from it
};

}  // namespace tunefarm::cli
