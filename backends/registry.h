#pragma once

#include <memory>
#include <string>

#include "backends/backend.h"

namespace tunefarm {

// Returns the back end of a row in the table of traits, or null for any other name.
const Backend* find_backend(const std::string& name);
// Likewise, for a name that is known to be in the table.
const Backend& backend_called(const std::string& name);

// Adds a back end that is linked into the program from outside this folder. Define one at namespace scope.
struct BackendRegistration {
  BackendRegistration(BackendTraits traits, std::unique_ptr<Backend> backend);
};

}  // namespace tunefarm
