#pragma once

#include <optional>
#include <string>
#include <vector>

#include "coordinator/pipeline/size_findings.h"

namespace tunefarm {

// Keeps what users are shown of one size's runs after these are dropped. No decision depends on it. A size's
// main run is its search, or its recheck if no search follows.
class SizeReport {
 public:
  SizeReport(const std::string& search_id, const Descriptor& device, const Sizes& sizes);

  void keep_main_run(const Run& run) { main_run_ = run.progress(); }
  void keep_review(const Run& review);
  void add_note(std::optional<std::string> note);
  void clear_notes() { notes_.clear(); }

  // Returns the size's progress, but for the fields that say how far its pipeline has got. `main_run` is the
  // main run while that goes on, and otherwise null.
  [[nodiscard]] wire::Progress::Run progress(const SizeFindings& findings, const Run* main_run) const;

 private:
  struct Review {
    std::string id;
    size_t log_length;
  };

  wire::Progress::Run main_run_;  // until one has ended, it only names the search
  std::optional<Review> review_;
  std::vector<std::string> notes_;  // these follow the main run's own
};

}  // namespace tunefarm
