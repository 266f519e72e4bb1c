#include "backends/registry.h"

#include <map>

#include "backends/cuda/tuning/backend.h"
#include "backends/hip/backend.h"
#include "backends/opencl/tuning/backend.h"
#include "common/invariant.h"

namespace tunefarm {
namespace {

std::map<std::string, std::shared_ptr<const Backend>>& registered_backends() {
  static std::map<std::string, std::shared_ptr<const Backend>> backends{
      {"opencl", opencl::make_backend()}, {"cuda", cuda::make_backend()}, {"hip", hip::make_backend()}};
  return backends;
}

}  // namespace

const Backend* find_backend(const std::string& name) {
  const auto found = registered_backends().find(name);
  return found == registered_backends().end() ? nullptr : found->second.get();
}

const Backend& backend_called(const std::string& name) {
  const Backend* backend = find_backend(name);
  ensure(backend != nullptr, "each row in the table of traits has a back end");
  return *backend;
}

BackendRegistration::BackendRegistration(BackendTraits traits, std::unique_ptr<Backend> backend) {
  registered_backends().emplace(traits.name, std::move(backend));
  add_backend_traits(std::move(traits));
}

}  // namespace tunefarm
