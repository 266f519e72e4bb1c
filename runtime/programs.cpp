#include "runtime/programs.h"

#include "runtime/binary_cache.h"

namespace tunefarm::runtime {

Program& Programs::get(const std::string& key, const Plan& plan) {
  std::unique_lock finding(mutex_);
  Program& program = by_key_[key];
  finding.unlock();

  const std::lock_guard building(program.mutex);
  if (program.failure) throw VariantFailure(*program.failure);
  try {
    if (!program.built) program.built = build_through_cache(context_, device_, plan);
  } catch (const VariantFailure& failed) {
    if (!failed.is_machine_bound()) program.failure = failed.outcome();
    throw;
  }
  return program;
}

}  // namespace tunefarm::runtime
