#pragma once

#include <memory>
#include <optional>
#include <string>

#include "db/store.h"
#include "problem/problem.h"

namespace tunefarm {

constexpr size_t kMaxRuns = 16'384;  // the maximum of a campaign's device classes times its sizes

// A submission that has been validated and given its campaign id, but not yet started. The constructor throws
// InputError.
struct Request {
  Request(const wire::ToCoordinator::Submit& submit, StoreReader& store);

  std::shared_ptr<const Problem> problem;
  wire::Campaign record;
  // A hash of the problem, the sizes, the devices or selection, the strategy, the seed, the window, and
  // whether the campaign is warm-started or a recheck.
  std::string identity;
  std::optional<std::string> fresh_token;  // of the latest --fresh with that identity
  std::string campaign;                    // the id
};

// Throws InputError, with the reason, if the device cannot run the problem.
void require_tunable_on(const Problem& problem, const Descriptor& device);

// Whether a campaign that chooses from the fleet takes this device class.
bool is_selected(const wire::Selection& selection, const Problem& problem, const Descriptor& device,
                 const wire::Replayable& replayable);

}  // namespace tunefarm
