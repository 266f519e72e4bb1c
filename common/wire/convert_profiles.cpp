
#include "common/text.h"
#include "common/wire/convert.h"

namespace tunefarm {

wire::Candidate to_wire(const Profile::Candidate& runner_up) {
  wire::Candidate record;
  *record.mutable_config() = to_wire(runner_up.config);
  record.set_time_ms(runner_up.time_ms);
  return record;
}

Profile::Candidate from_wire(const wire::Candidate& runner_up) {
  return {config_from(runner_up.config()), runner_up.time_ms()};
}

wire::Verification to_wire(const Verification& verification) {
  wire::Verification record;
  record.set_rules_hash(verification.rules_hash.value_or(""));
  record.set_data_hash(verification.data_hash.value_or(""));
  return record;
}

Verification from_wire(const wire::Verification& verification) {
  return {unless_empty(verification.rules_hash()), unless_empty(verification.data_hash())};
}

wire::Profile to_wire(const Profile& profile) {
  wire::Profile record;
  record.set_name(profile.name);
  record.set_source_hash(profile.source_hash.stored());
  record.set_problem_hash(profile.problem_hash);
  record.set_campaign(profile.campaign);
  record.set_check_key(profile.check_key);
  *record.mutable_device() = to_wire(profile.device);
  *record.mutable_sizes() = to_wire(profile.sizes);
  *record.mutable_config() = to_wire(profile.config);
  if (profile.timing.time_ms > 0) *record.mutable_timing() = to_wire(profile.timing);
  record.set_verified(profile.verified);
  for (const Sizes& sizes : profile.checked_sizes) *record.add_checked_sizes() = to_wire(sizes);
  if (profile.flops) record.set_flops(*profile.flops);
  if (profile.bytes) record.set_bytes_moved(*profile.bytes);
  record.set_finished_at(profile.finished_at);
  record.set_recipe_hash(profile.recipe_hash.value_or(""));
  if (profile.verification != Verification()) *record.mutable_verification() = to_wire(profile.verification);
  if (profile.assurance) *record.mutable_assurance() = to_wire(*profile.assurance);
  for (const Profile::Candidate& runner_up : profile.runners_up)
    *record.add_runners_up() = to_wire(runner_up);
  if (profile.cut_short_after) record.set_cut_short_after(*profile.cut_short_after);
  return record;
}

Profile from_wire(const wire::Profile& profile) {
  Profile result;
  result.name = profile.name();
  result.source_hash = source_in(profile);
  result.problem_hash = profile.problem_hash();
  result.campaign = profile.campaign();
  result.check_key = profile.check_key();
  result.device = from_wire(profile.device());
  result.sizes = sizes_from(profile.sizes());
  result.config = config_from(profile.config());
  if (profile.has_timing()) result.timing = from_wire(profile.timing());
  result.verified = profile.verified();
  for (const wire::Settings& sizes : profile.checked_sizes()) {
    result.checked_sizes.push_back(sizes_from(sizes));
  }
  if (profile.has_flops()) result.flops = profile.flops();
  if (profile.has_bytes_moved()) result.bytes = profile.bytes_moved();
  result.finished_at = profile.finished_at();
  result.recipe_hash = unless_empty(profile.recipe_hash());
  result.verification = from_wire(profile.verification());
  if (profile.has_assurance()) result.assurance = from_wire(profile.assurance());
  for (const wire::Candidate& runner_up : profile.runners_up())
    result.runners_up.push_back(from_wire(runner_up));
  if (profile.has_cut_short_after()) result.cut_short_after = profile.cut_short_after();
  return result;
}

wire::Pin to_wire(const Pin& pin) {
  wire::Pin record;
  *record.mutable_profile() = to_wire(pin.profile);
  record.set_all_sizes(pin.all_sizes);
  return record;
}

Pin from_wire(const wire::Pin& pin) { return {from_wire(pin.profile()), pin.all_sizes()}; }

wire::Portfolio to_wire(const Portfolio& portfolio) {
  wire::Portfolio record;
  record.set_name(portfolio.name);
  record.set_source_hash(portfolio.source_hash.stored());
  record.set_campaign(portfolio.campaign);
  *record.mutable_device() = to_wire(portfolio.device);
  for (const Config& variant : portfolio.variants) *record.add_variants() = to_wire(variant);
  for (const Portfolio::TunedSize& tuned : portfolio.sizes) {
    wire::Portfolio::TunedSize& size = *record.add_sizes();
    *size.mutable_sizes() = to_wire(tuned.sizes);
    if (tuned.calls) size.set_calls(*tuned.calls);
    size.set_best_ms(tuned.best_ms);
    size.mutable_times_ms()->Add(tuned.times_ms.begin(), tuned.times_ms.end());
  }
  for (const auto& [when, ranking] : portfolio.rule) {
    wire::Portfolio::Branch& branch = *record.add_rule();
    branch.set_when(when.value_or(""));
    for (const size_t variant : ranking) branch.add_ranking(static_cast<uint32_t>(variant));
  }
  record.set_loss(portfolio.loss);
  if (portfolio.expected_loss) record.set_expected_loss(*portfolio.expected_loss);
  record.set_verified(portfolio.verified);
  record.set_finished_at(portfolio.finished_at);
  record.set_recipe_hash(portfolio.recipe_hash.value_or(""));
  if (portfolio.verification != Verification())
    *record.mutable_verification() = to_wire(portfolio.verification);
  return record;
}

Portfolio from_wire(const wire::Portfolio& portfolio) {
  Portfolio result{portfolio.name(), source_in(portfolio), portfolio.campaign(),
                   from_wire(portfolio.device())};
  for (const wire::Settings& variant : portfolio.variants()) result.variants.push_back(config_from(variant));
  for (const wire::Portfolio::TunedSize& size : portfolio.sizes()) {
    result.sizes.push_back({sizes_from(size.sizes()),
                            size.has_calls() ? std::optional(size.calls()) : std::nullopt,
                            size.best_ms(),
                            {size.times_ms().begin(), size.times_ms().end()}});
  }
  for (const wire::Portfolio::Branch& branch : portfolio.rule()) {
    result.rule.push_back({unless_empty(branch.when()), {branch.ranking().begin(), branch.ranking().end()}});
  }
  result.loss = portfolio.loss();
  if (portfolio.has_expected_loss()) result.expected_loss = portfolio.expected_loss();
  result.verified = portfolio.verified();
  result.finished_at = portfolio.finished_at();
  result.recipe_hash = unless_empty(portfolio.recipe_hash());
  result.verification = from_wire(portfolio.verification());
  if (!result.is_whole()) throw MalformedRecord("a portfolio's rule or times do not fit its variants");
  return result;
}

}  // namespace tunefarm
