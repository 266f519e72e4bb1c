#pragma once

#include <memory>
#include <string>

#include "db/store.h"
#include "problem/problem.h"

namespace tunefarm {

constexpr size_t kMaxRuns = 16'384;  // of a campaign: its device classes times its sizes

// A submission that has been read and named, but not yet started. Throws InputError.
struct Request {
  Request(const wire::ToCoordinator::Submit& submit, StoreReader& store);

  std::shared_ptr<const Problem> problem;
  wire::Campaign record;
  // Of the problem, sizes, devices or selection, strategy, seed, window, use of a prior, and being a recheck.
  std::string identity;
  std::string fresh_token;  // of the latest --fresh with that identity
  std::string campaign;     // the id
};

// Throws InputError, with the reason, unless it can.
void check_device_can_run(const Problem& problem, const Descriptor& device);

// Whether a campaign that chooses from the fleet takes this device class.
bool is_selected(const wire::Selection& selection, const Problem& problem, const Descriptor& device,
                 const wire::Replayable& replayable);

}  // namespace tunefarm
