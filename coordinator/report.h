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
  };

  Descriptor device;
  Sizes sizes;
  std::vector<Trial> trials;                // in the order of proposal; the first is the baseline
  std::vector<Ledger::Standing> standings;  // empty where no variant passed
  std::vector<std::string> notes;
  std::vector<wire::PriorSummary> prior;

  [[nodiscard]] std::map<Status, size_t> failures() const;
  // The baseline's time, from the race where it took part.
  [[nodiscard]] std::optional<double> baseline_ms() const;
};

RunReport read_report(Store& store, const wire::Progress::Run& run);

}  // namespace tunefarm
