#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "app/reporter.h"
#include "app/sandbox_options.h"
#include "app/store_options.h"

namespace tunefarm::app {

// The result of one of `doctor`'s checks.
struct Diagnosis {
  enum class State : uint8_t { kOk, kAbsent, kWarning, kFailed };

  std::string subject;
  State state;
  std::string finding;
  std::optional<std::string> advice;
};

struct Checkup {
  std::vector<Diagnosis> diagnoses;

  // Returns whether no check has failed.
  [[nodiscard]] bool is_well() const;
};

// Checks the data folder, the locks, the sandbox, the devices, the store and the way to the coordinator.
Checkup examine_installation(const StoreOptions& options, const SandboxOptions& sandbox,
                             const Reporter& reporter);

}  // namespace tunefarm::app
