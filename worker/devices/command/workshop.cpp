#include "worker/devices/command/workshop.h"

#include <fmt/core.h>

#include "common/hash.h"
#include "common/launch/accelerator.h"
#include "common/launch/binary_files.h"

namespace tunefarm::command {

DeviceLock::Hold Workshop::hold(DeviceLock::Use use, PhaseReporter& phases) const {
  phases.enter(Phase::WAITING);
  DeviceLock::Hold held = lock_.acquire(use);
  phases.enter(Phase::PREPARING);
  return held;
}

// Variants that are built alike share a site, and a server.
Site& Workshop::site_for(const Plan& plan, PhaseReporter& phases) {
  constexpr size_t kMostSites = 34;  // a heat, and its yardstick
  constexpr size_t kMostServers = 6;
  if (const auto found = std::ranges::find(sites_, plan.build, &Site::build); found != sites_.end()) {
    sites_.splice(sites_.begin(), sites_, found);
  } else {
    const DeviceLock::Hold held = hold(DeviceLock::Use::kCompile, phases);
    sites_.emplace_front(*problem_, plan.build, phases);
  }
  if (sites_.size() > kMostSites) sites_.pop_back();
  if (sites_.size() > kMostServers) std::next(sites_.begin(), kMostServers)->end_server();
  return sites_.front();
}

std::string Workshop::run_reference(const Plan& plan, const Data& data, const Variant& baseline,
                                    PhaseReporter& phases) const {
  const UserProgram& program = problem_->commands.value().reference.value();
  const double limit_s = preparation_limit_s(phases.limits());
  PhaseReporter patient({limit_s, limit_s}, [&](const Phase&) { phases.enter(Phase::WAITING); });
  try {
    Site site(*problem_, plan.build, patient);
    data.lay_out(site.folder());
    const std::string request = request_for(plan, baseline.sizes, baseline.config);
    return data.outputs_of_reference(site.folder(),
                                     site.run({plan.run, program.serves, request, false}, patient));
  } catch (const VariantFailure& error) {
    throw InputError(
        program.run.at(0).place(),
        fmt::format("the reference fails{}: {}",
                    baseline.sizes.empty() ? "" : " at " + to_string(baseline.sizes), error.what()));
  }
}

const Data& Workshop::data_for(const Variant& variant, const Config& baseline, PhaseReporter& phases) {
  constexpr size_t kMostKept = 8;
  constexpr size_t kMostSharedBytes = size_t{128} << 20;
  const std::pair key(variant.sizes, variant.draw);
  const auto found = std::ranges::find(data_, key, &decltype(data_)::value_type::first);
  if (found != data_.end()) {
    data_.splice(data_.begin(), data_, found);
    return data_.front().second;
  }
  if (data_.size() == kMostKept) data_.pop_back();
  const DeviceLock::Hold held = hold(DeviceLock::Use::kRun, phases);
  const Plan plan = plan_reference(*problem_, variant.sizes, baseline, device_);
  Data data(*problem_, plan, variant.draw);
  if (problem_->verified && problem_->commands.value().reference) {
    size_t bytes = 0;
    for (const BoundArgument& argument : plan.arguments) bytes += argument.bytes();
    const std::string name = hash_of(
        fmt::format("{} {} {} {}", problem_->hash, to_string(variant.sizes), variant.draw, plan.macros));
    phases.enter(Phase::WAITING);
    data.expect_of_reference(made_once(bytes <= kMostSharedBytes ? reference_folder_ : "", name, [&] {
      return run_reference(plan, data, {baseline, variant.sizes}, phases);
    }));
  }
  return data_.emplace_front(key, std::move(data)).second;
}

Reply Workshop::run(const Variant& variant, const Config& baseline, PhaseReporter& phases) {
  const Commands& commands = problem_->commands.value();
  const Plan plan = plan_variant(*problem_, variant.sizes, variant.config, device_);
  const Data& data = data_for(variant, baseline, phases);
  Site& site = site_for(plan, phases);
  try {
    const DeviceLock::Hold held = hold(DeviceLock::Use::kTime, phases);
    data.lay_out(site.folder());
    Reply reply = site.run({plan.run, commands.variant.serves,
                            request_for(plan, variant.sizes, variant.config), !commands.uses_wall_clock},
                           phases);
    data.verify(site.folder(), reply);
    return reply;
  } catch (const VariantFailure&) {
    sites_.pop_front();  // who knows what it has left there
    throw;
  }
}

}  // namespace tunefarm::command
