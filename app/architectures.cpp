#include "app/architectures.h"

#include <fmt/format.h>

#include <algorithm>

#include "backends/registry.h"

namespace tunefarm::app {
namespace {

// Returns the first back end that can compile for an architecture without a device.
const BackendTraits& backend_with_architectures() {
  return *std::ranges::find_if(
      backend_traits(), [](const BackendTraits& traits) { return traits.default_architecture.has_value(); });
}

}  // namespace

FoundDevice architecture_named(const std::string& name) {
  for (const std::string& backend : backend_names()) {
    if (const std::optional<FoundDevice> found = backend_called(backend).find_architecture(name))
      return *found;
  }
  throw InputError(Place{"--arch"}, fmt::format("expected one such as {}, not '{}'",
                                                *backend_with_architectures().default_architecture, name));
}

}  // namespace tunefarm::app
