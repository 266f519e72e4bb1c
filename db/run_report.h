#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/run_result.h"
#include "problem/problem.h"

namespace tunefarm {

// A campaign's result on one device class at one size, with all the trials of its main run.
struct RunReport {
  using Trial = LoggedTrial;
  using Standing = RunResult::Finalist;

  std::string id;
  Descriptor device;
  Sizes sizes;
  std::vector<Trial> trials;        // those with a result, in order of proposal; number 0 is the baseline
  std::vector<Standing> standings;  // empty if no variant passed; the best so far while unfinished
  std::optional<Standing> baseline;
  bool is_search = true;       // false for a recheck of stored leaders, which has no baseline
  std::string recheck;         // what the recheck found
  bool has_moved = false;      // the recheck found a change, so the campaign searched again
  bool never_settled = false;  // in the race
  std::vector<std::string> notes;
  std::vector<wire::PriorSummary> prior;
  bool finished = false;
  std::string error;  // why it has no winner: a mistake in the problem, or a default that is the suspect
  std::optional<Assurance> assurance;  // of a finished run's winner, if the report was read with its problem

  // Returns null if that trial has no result.
  [[nodiscard]] const Trial* find(size_t number) const;
  // Returns null if nothing passed, or if the winner is not a trial of this run.
  [[nodiscard]] const Trial* winning_trial() const;
  // Returns CAMPAIGN.RUN.NUMBER, the form that `reproduce` takes.
  [[nodiscard]] std::string id_of(const Trial& trial) const;
  [[nodiscard]] std::map<Status, size_t> failures() const;
};

// Reads a run's report as of the given progress message. Throws StoreError if the store lacks a part of the
// log, as it may after a fail-over.
RunReport read_report(StoreReader& store, const wire::Progress::Run& run, const Problem* problem = nullptr);
// Reads the report of one of main_runs() from the store alone. The report is unfinished while a trial that
// passed awaits its race, or the winner its sanitizer.
RunReport read_stored_report(StoreReader& store, const wire::Run& run, const Problem* problem = nullptr);

// A trial with the campaign and run that it belongs to.
struct StoredTrial {
  std::string id;
  wire::Campaign campaign;
  Descriptor device;
  Sizes sizes;
  RunReport::Trial trial;
  wire::Run run;
};

// Finds a trial by CAMPAIGN.RUN.NUMBER, or by CAMPAIGN.NUMBER if the campaign has one main run. Throws
// InputError if the id is malformed, unknown or ambiguous.
StoredTrial find_trial(StoreReader& store, const std::string& id);

}  // namespace tunefarm
