#include "choice/inquiry.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/hardware/identity.h"
#include "common/invariant.h"
#include "common/names.h"

namespace tunefarm {
namespace {

// Returns the main size with the question's changes, which may also name a size that only a recording has.
Sizes sizes_asked(const Catalog& catalog, const Question& question) {
  Sizes known = catalog.main_size;
  for (const Profile& profile : catalog.profiles) {
    for (const auto& size : !profile.source_hash.exists() ? profile.sizes : Sizes()) {
      if (question.size_changes.contains(size.first)) known.insert(size);
    }
  }
  return with_changes(std::move(known), question.size_changes, Place{"--size"});
}

// Returns the question's device with limits: its own, or else those of a profile of the same model, or else
// assumed ones. The question's overrides apply last.
Descriptor with_limits(const Catalog& catalog, const Question& question) {
  Descriptor device = question.device;
  for (const Profile& profile : catalog.profiles) {
    if (device.limits.max_group_size > 0 || device.model.empty()) break;
    if (!profile.device.is_simulated() && may_be_same_model(profile.device, device))
      device.limits = profile.device.limits;
  }
  device.limits = assumed_limits(device);
  const std::vector<std::string> names = names_of(named_limits());
  for (const auto& [name, amount] : question.limit_changes) {
    const auto index = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
    if (index == names.size()) throw InputError(Place{"--limit"}, unknown_name("limit", name, names));
    device.limits.*named_limits()[index].member = amount;
  }
  return device;
}

// Checks a recorded configuration against the device's work-group limits. All that a recording reveals of its
// launches are the parameters that Kernel Tuner uses for a work-group's dimensions.
std::optional<std::string> why_recording_is_unfit(const Config& config, const DeviceLimits& limits) {
  double items = 1;
  for (const auto& [name, limit] : {std::pair{"block_size_x", limits.max_group_size_x},
                                    {"block_size_y", limits.max_group_size_y},
                                    {"block_size_z", limits.max_group_size_z}}) {
    const auto extent = std::ranges::find(config, name, &Config::value_type::first);
    if (extent == config.end() || !extent->second.is_integer()) continue;
    if (extent->second.integer() > limit) return fmt::format("its {} is above the device's {}", name, limit);
    items *= extent->second.number();
  }
  if (items <= static_cast<double>(limits.max_group_size)) return std::nullopt;
  return fmt::format("its work-group of {} is above the device's {}", items, limits.max_group_size);
}

// Returns why the configuration is no variant of the problem at any size, if it is none.
std::optional<std::string> why_never_fit(const Config& config, const Problem& problem, const Fit& fit) {
  if (!fit.is_of_problem(config)) return fit.why_not(config);
  try {
    for (const auto& setting : config) problem.check_parameter_value(setting.second, Place());
  } catch (const InputError& error) {
    return error.what();
  }
  return std::nullopt;
}

}  // namespace

Inquiry::Inquiry(const Catalog& known, Question asked, Coverage covered)
    : catalog(known),
      question(std::move(asked)),
      coverage(covered),
      sizes(sizes_asked(known, question)),
      device(with_limits(known, question)),
      wrong_(known, question.device) {
  ensure(coverage == Coverage::kAskedSize ||
             (catalog.problem && question.is_described && question.prefers_portfolio && question.must_launch),
         "a table for any size answers an application on a described device");
  if (catalog.problem) fit_.emplace(*catalog.problem, sizes, device);
  for (const Measurements& measured : catalog.measurements) {
    if (!is_same_model(measured.device) || !source_changes(measured).empty()) continue;
    for (const Measurements::Entry& entry : measured.entries) {
      if (!counts_against(measured, entry)) continue;
      failures_.try_emplace(config_key(entry.config),
                            fmt::format("it failed on this model: {} at {}", to_string(entry.status),
                                        to_string(measured.sizes)));
    }
  }
}

Inquiry Inquiry::at(const Sizes& other_sizes) const {
  Question there = question;
  there.size_changes = other_sizes;
  std::erase_if(there.size_changes,
                [&](const auto& size) { return !catalog.main_size.contains(size.first); });
  return {catalog, std::move(there), coverage};
}

bool Inquiry::is_same_model(const Descriptor& other) const {
  return admits(other) && other.is_simulated() == device.is_simulated() &&
         (device.model.empty() ? other.device_class() == question.device.device_class()
                               : may_be_same_model(other, device));
}

std::vector<std::string> Inquiry::driver_changes(const Descriptor& other) const {
  return question.is_described ? std::vector<std::string>()
                               : tunefarm::driver_changes(other, question.device);
}

bool Inquiry::counts_against(const Measurements& measured, const Measurements::Entry& entry) const {
  if (entry.status != Status::kTimeout || is_at_size(measured)) return entry.status != Status::kOk;
  return std::ranges::any_of(sizes, [&](const auto& size) {
    const auto there = measured.sizes.find(size.first);
    return there == measured.sizes.end() || there->second < size.second;
  });
}

std::optional<std::string> Inquiry::why_unfit(const Config& config) const {
  if (coverage == Coverage::kAnySize) return why_never_fit(config, *catalog.problem, *fit_);
  const auto is_like_a_recording = [&](const Profile& profile) {
    return !profile.source_hash.exists() &&
           std::ranges::is_permutation(profile.config, config, {}, &Config::value_type::first,
                                       &Config::value_type::first);
  };
  // The problem decides, unless the configuration has a recording's parameters rather than the problem's, and
  // need not be launched.
  if (fit_ && (question.must_launch || fit_->is_of_problem(config) ||
               std::ranges::none_of(catalog.profiles, is_like_a_recording))) {
    if (std::optional<std::string> reason = fit_->why_not(config)) return reason;
    if (catalog.problem->kernel()) return std::nullopt;
  }
  return why_recording_is_unfit(config, device.limits);
}

std::optional<std::string> Inquiry::why_wrong(const Config& config, Match match,
                                              const SourceHash& earlier_source) const {
  const auto use = match == Match::kExact ? WrongResults::Use::kOnOwnResults : WrongResults::Use::kBorrowed;
  const Measurements* wrong = wrong_.find(config, use, earlier_source);
  return wrong != nullptr ? std::optional(WrongResults::describe(*wrong, config)) : std::nullopt;
}

std::optional<std::string> Inquiry::failure_here(const Config& config) const {
  const auto found = failures_.find(config_key(config));
  return found == failures_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> Inquiry::failed_here() const { return keys_of(failures_); }

bool Inquiry::can_borrow(const Config& config) const {
  return !failure_here(config) && !why_unfit(config) &&
         wrong_.find(config, WrongResults::Use::kBorrowed) == nullptr;
}

std::vector<const Measurements*> Inquiry::checks_of(const Config& config) const {
  const auto is_its_check = [&](const Measurements::Entry& entry) {
    return entry.is_checked && std::ranges::is_permutation(entry.config, config);
  };
  std::vector<const Measurements*> checks;
  for (const Measurements& measured : catalog.measurements) {
    if (can_use(measured) && is_same_model(measured.device) && source_changes(measured).empty() &&
        std::ranges::any_of(measured.entries, is_its_check)) {
      checks.push_back(&measured);
    }
  }
  std::ranges::stable_sort(checks, {}, [&](const Measurements* each) {
    return std::tuple(!driver_changes(each->device).empty(), !each->verified, !is_at_size(*each),
                      -each->measured_at);
  });
  return checks;
}

std::vector<const Measurements*> Inquiry::proofs_of(const Config& config) const {
  std::vector<const Measurements*> proofs = checks_of(config);
  std::erase_if(proofs, [&](const Measurements* check) {
    return !check->verified || !driver_changes(check->device).empty();
  });
  return proofs;
}

bool Inquiry::is_proven(const Config& config) const {
  return std::ranges::any_of(proofs_of(config),
                             [&](const Measurements* proof) { return is_at_size(*proof); });
}

bool Inquiry::is_of_other_kernel(const Config& config) const {
  return fit_ && catalog.source_hash.exists() && !fit_->is_of_problem(config);
}

std::optional<Answer::Time> Inquiry::nearest_time(const Config& config) const {
  std::vector<const Measurements*> nearest_first;
  for (const Measurements& measured : catalog.measurements) {
    if (admits(measured.device)) nearest_first.push_back(&measured);
  }
  std::ranges::sort(nearest_first, {}, [&](const Measurements* each) {
    const Descriptor& other = each->device;
    return std::tuple(source_changes(*each).size(), !is_same_model(other), other.type != device.type,
                      other.vendor != device.vendor, other.generation != device.generation,
                      distance_between(sizes, each->sizes), other.device_class(), each->sizes);
  });
  for (const Measurements* measured : nearest_first) {
    for (const Measurements::Entry& entry : measured->entries) {
      if (entry.status == Status::kOk && std::ranges::is_permutation(entry.config, config))
        return Answer::Time{entry.time_ms, measured->device, measured->sizes};
    }
  }
  return std::nullopt;
}

}  // namespace tunefarm
