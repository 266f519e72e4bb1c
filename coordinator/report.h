#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/wire/messages.pb.h"
#include "coordinator/ledger.h"
#include "db/store.h"

namespace tunefarm {

// All that a run found, read back from its log.
struct RunReport {
  struct Trial {
    Config config;
    Outcome outcome;  // after any correction
    bool reused = false;
    size_t number = 0;
    std::vector<Outcome> doubts;  // failures after which it was tried again
    size_t repeats = 0;           // after slow spells
    std::optional<size_t> same_as;
  };

  struct Standing {
    size_t trial;  // kOfAnotherSize where no trial here had it
    Timing timing;
    Config config;
    bool is_tie = false;
  };
  static constexpr size_t kOfAnotherSize = SIZE_MAX;

  std::string id;
  Descriptor device;
  Sizes sizes;
  std::vector<Trial> trials;        // that have a result, in the order of proposal; number 0 is the baseline
  std::vector<Standing> standings;  // empty where no variant passed; until it has finished, the best so far
  bool is_search = true;            // and not a recheck of stored leaders, which has no baseline
  std::string recheck;              // what that found
  bool has_moved = false;
  bool never_settled = false;  // in the race
  std::vector<std::string> notes;
  std::vector<wire::PriorSummary> prior;
  bool finished = false;
  std::string error;

  [[nodiscard]] const Trial* find(size_t number) const;
  // CAMPAIGN.RUN.NUMBER, as `reproduce` takes it.
  [[nodiscard]] std::string id_of(const Trial& trial) const;
  [[nodiscard]] std::map<Status, size_t> failures() const;
  // The baseline's time, from the race where it took part.
  [[nodiscard]] std::optional<double> baseline_ms() const;
};

// Throws StoreError where the store lacks a part of the log, as after a fail-over.
RunReport read_report(StoreReader& store, const wire::Progress::Run& run);
// By its log alone. Without a race at its end, it is unfinished.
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
