#pragma once

#include <optional>

#include "app/client.h"
#include "app/submission.h"

namespace tunefarm::app {

// Returns the submission of a built-in problem for a vendor's own back end, where the user has named no
// device and the selection takes a card of the lab that this back end drives. `usual` is for the default back
// end.
std::optional<Submission> for_vendors_backend(const Submission& usual, const TuneOptions& options,
                                              const wire::Selection& selection,
                                              const std::function<Client&()>& client,
                                              const Reporter& reporter);

}  // namespace tunefarm::app
