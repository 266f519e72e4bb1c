#pragma once

#include <optional>

#include "app/client.h"
#include "app/submission.h"

// A built-in problem can be generated for several back ends. These choose one where the user names no device.
// A vendor's own comes first, as only that reaches all of its cards' features.
namespace tunefarm::app {

// Returns this machine's first card that a vendor's own back end drives, if the problem is a built-in one.
std::optional<ChosenDevice> vendors_card_for(const ProblemArgument& problem);

// Returns the back end whose stored results a built-in name means on this machine. That is a vendor's own if
// only it has any, or if `tune` would take it here. For any other name it is the default.
std::string backend_in_store(StoreReader& store, const std::string& name);
// Does the same for devices that need not be here. A vendor's own is taken if only it has profiles of them.
std::string backend_in_store(StoreReader& store, const std::string& name,
                             const std::function<bool(const Descriptor&)>& is_wanted);

// Returns whether the name means a built-in problem as it is generated today. A stored problem of the user's
// own may have a built-in one's name.
bool means_todays_builtin(const std::string& name, StoreReader& store);

// Returns the submission of a built-in problem for a vendor's own back end, where the user has named no
// device and the selection takes a card of the lab that this back end drives. `usual` is for the default back
// end.
std::optional<Submission> for_vendors_backend(const Submission& usual, const TuneOptions& options,
                                              const wire::Selection& selection,
                                              const std::function<Client&()>& client,
                                              const Reporter& reporter);

}  // namespace tunefarm::app
