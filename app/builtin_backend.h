#pragma once

#include <optional>

#include "app/client.h"
#include "app/submission.h"

// A built-in problem has a form for OpenCL, the default back end, and one for CUDA, a vendor's back end. They
// are stored as "gemm" and "gemm-cuda". These functions choose between them where the user names no device. A
// vendor's back end is preferred, as only that can use features such as tensor cores.
namespace tunefarm::app {

// Returns this machine's first card that a vendor's back end can build the problem for, if the problem is a
// built-in one.
std::optional<ChosenDevice> vendors_card_for(const ProblemArgument& problem);

// Returns the back end in whose results a built-in name is looked up. If the store has both forms, it is the
// one that `tune` would take on this machine. For any other name it is the default back end.
std::string stored_backend_for_this_machine(StoreReader& store, const std::string& name);
// Does the same for the devices that `is_wanted` accepts, which need not be on this machine. If the store has
// both forms, it is the vendor's back end only where that alone has profiles of such devices.
std::string stored_backend_for_devices(StoreReader& store, const std::string& name,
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
