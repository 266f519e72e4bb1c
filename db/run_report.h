#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/run_result.h"

namespace tunefarm {

// A campaign's result on one device class at one size, with all the trials of its main run.
struct RunReport {
  using Trial = LoggedTrial;
  using Standing = RunResult::Finalist;

  std::string id;
  Descriptor device;
  Sizes sizes;
  std::vector<Trial> trials;        // that have a result, in the order of proposal; number 0 is the baseline
  std::vector<Standing> standings;  // empty where no variant passed; until it has finished, the best so far
  std::optional<Standing> baseline;
  bool is_search = true;  // and not a recheck of stored leaders, which has no baseline
  std::string recheck;    // what that found
  bool has_moved = false;
  bool never_settled = false;  // in the race
  std::vector<std::string> notes;
  std::vector<wire::PriorSummary> prior;
  bool finished = false;
  std::string error;

  [[nodiscard]] const Trial* find(size_t number) const;
  // Null where nothing passed, or the winner is no trial of this run.
  [[nodiscard]] const Trial* winning_trial() const;
  // CAMPAIGN.RUN.NUMBER, as `reproduce` takes it.
  [[nodiscard]] std::string id_of(const Trial& trial) const;
  [[nodiscard]] std::map<Status, size_t> failures() const;
};

// Throws StoreError where the store lacks a part of the log, as after a fail-over.
RunReport read_report(StoreReader& store, const wire::Progress::Run& run);
// Of one of main_runs(), as the store has it now. It is unfinished while a trial that passed awaits its race.
RunReport read_stored_report(StoreReader& store, const wire::Run& run);

struct StoredTrial {
  std::string id;
  wire::Campaign campaign;
  Descriptor device;
  Sizes sizes;
  RunReport::Trial trial;
  wire::Run run;
};

// By its id, or by CAMPAIGN.NUMBER where the campaign has one run. Throws InputError.
StoredTrial find_trial(StoreReader& store, const std::string& id);

}  // namespace tunefarm
