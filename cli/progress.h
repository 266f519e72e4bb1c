#pragma once

#include <optional>
#include <string>

#include "app/progress.h"

namespace tunefarm::cli {

// Shows a campaign's progress on standard error. On a terminal it redraws one line; otherwise it logs a line
// periodically. In JSON mode it prints a line for each change.
class ProgressDisplay {
 public:
  explicit ProgressDisplay(bool as_json);
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay() { clear(); }

  // Returns the callbacks through which a command drives this display, which must outlive them.
  ProgressListener listener();

 private:
  // Shows the progress of one unfinished run. It shows nothing while the campaign is being prepared, or once
  // all its runs have finished.
  void show(const wire::Progress& progress);
  // Erases the line on a terminal, and forgets what was shown.
  void clear();

  bool as_json_;
  std::string last_line_;
  bool on_terminal_;
  bool line_is_open_ = false;
  std::optional<double> logged_at_;
  wire::Progress::Run first_seen_;  // the displayed run's first state, from which its pace is estimated
};

}  // namespace tunefarm::cli
