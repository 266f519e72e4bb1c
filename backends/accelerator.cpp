#include "backends/accelerator.h"

namespace tunefarm {

Outcome misfit(size_t launch, std::string cause) {
  Outcome outcome = failure(Status::kLaunchError, std::move(cause));
  outcome.misfit_launch = static_cast<uint32_t>(launch);
  return outcome;
}

bool may_point_at(const ElementTraits& pointee, const Argument& buffer) {
  const ElementTraits& held = traits_of(buffer.type);
  if (!buffer.is_shared() || pointee.type == held.type) return true;
  return !pointee.is_floating_point && (!held.is_floating_point || pointee.bytes == 1 || held.bytes == 2);
}

bool may_pass_as(const ElementTraits& parameter, const Argument& scalar) {
  const ElementTraits& held = traits_of(scalar.type);
  if (parameter.is_floating_point) return parameter.type == held.type;
  return parameter.bytes == held.bytes && (!held.is_floating_point || held.bytes <= 2);
}

}  // namespace tunefarm
