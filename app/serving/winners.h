#pragma once

#include <optional>
#include <vector>

#include "app/device_options.h"
#include "app/reporter.h"
#include "choice/catalog.h"
#include "db/store.h"

namespace tunefarm::app {

// What one model of device should run at one tuned size.
struct ServedWinner {
  Descriptor device;
  Sizes sizes;
  Config config;
  bool is_pinned = false;
  bool verified = false;
  std::optional<double> tuned_ms;    // none for a pin that was never timed here
  std::optional<double> default_ms;  // none where no search has timed the problem's default

  [[nodiscard]] std::optional<double> speedup() const {
    return tuned_ms && default_ms ? std::optional(*default_ms / *tuned_ms) : std::nullopt;
  }
};

// Which of a catalog's winners are wanted.
struct WinnerSelection {
  const DeviceFilter& devices;
  Sizes sizes;                   // a winner's sizes must include these
  bool takes_stand_ins = false;  // simulated and replayed devices count too
};

// Returns the chain's answer for each selected model and each size at which that was tuned or pinned. Where
// the answer is not a finished, fresh winner of that very size, or a pin, the size is left out with a
// warning. The catalog must have its measurements.
std::vector<ServedWinner> served_winners(Catalog catalog, StoreReader& store,
                                         const WinnerSelection& selection, const Reporter& reporter);

}  // namespace tunefarm::app
