#include "choice/pinning.h"

#include <fmt/format.h>

#include <algorithm>

#include "choice/candidates.h"
#include "common/names.h"

namespace tunefarm {

Pin make_pin(const Catalog& catalog, const Question& question, const Config& changes, bool all_sizes) {
  const Place place{"--config"};
  const Inquiry inquiry(catalog, question);
  const std::optional<Answer> today = choose(catalog, question).answer;
  if (!today)
    throw std::runtime_error("nothing can run on this device at this size; `best --explain` says why");

  Profile profile{
      .name = catalog.name, .device = question.device, .sizes = inquiry.sizes, .config = today->config};
  if (catalog.problem && !question.device.is_replay()) {
    profile.source_hash = catalog.source_hash;
    profile.recipe_hash = catalog.problem->recipe_hash;
    profile.verification.rules_hash = catalog.problem->rules_hash;
  }

  const std::vector<std::string> names = keys_of(profile.config);
  for (const auto& [name, value] : changes) {
    const auto setting = std::ranges::find(profile.config, name, &Config::value_type::first);
    if (setting == profile.config.end()) throw InputError(place, unknown_name("parameter", name, names));
    if (catalog.problem) {
      catalog.problem->check_parameter_value(value, place);
    } else {
      check_macro_value(value, place);
    }
    setting->second = value;
  }

  if (const std::optional<std::string> reason = inquiry.why_unfit(profile.config))
    throw InputError(place, fmt::format("{} cannot run there: {}", to_string(profile.config), *reason));

  std::optional<std::string> failure;
  if (!inquiry.is_proven(profile.config)) failure = inquiry.failure_here(profile.config);
  if (!failure) failure = inquiry.why_wrong(profile.config, Match::kExact);
  if (!failure && !all_sizes) {
    const auto restriction =
        decisions::restriction_by_failures(inquiry, {inquiry, profile.config, SourceHash::none()});
    if (restriction && restriction->holds_at(inquiry.sizes)) failure = restriction->reason;
  }
  if (failure)
    throw InputError(place, fmt::format("{} cannot be pinned: {}", to_string(profile.config), *failure));

  // The pin takes its verification from the best check, and a time only from this model at this size.
  const std::vector<const Measurements*> checks = inquiry.checks_of(profile.config);
  profile.verified = !checks.empty() && checks[0]->verified;
  const std::optional<Answer::Time> time = inquiry.nearest_time(profile.config);
  const bool is_timed = time && time->sizes == inquiry.sizes && inquiry.is_same_model(time->device);
  if (is_timed) profile.timing = {time->time_ms, time->time_ms, time->time_ms, {}};
  return {std::move(profile), all_sizes, is_timed};
}

}  // namespace tunefarm
