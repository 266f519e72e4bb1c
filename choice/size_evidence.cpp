#include "choice/size_evidence.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "choice/size_conditions.h"
#include "common/invariant.h"
#include "problem/plan.h"

namespace tunefarm::decisions {
namespace {

bool have_same_names(const Sizes& one, const Sizes& other) {
  return std::ranges::equal(one, other, {}, &Sizes::value_type::first, &Sizes::value_type::first);
}

const CheckRecord* check_in(const Profile& profile) {
  return profile.assurance && profile.assurance->check ? &*profile.assurance->check : nullptr;
}

}  // namespace

SizeEvidence::SizeEvidence(const Inquiry& inquiry, Config config, const SourceHash& earlier_source)
    : inquiry_(inquiry), config_(std::move(config)) {
  const auto counts = [&](const auto& record) {
    return record.source_hash.exists() && inquiry.admits(record.device) &&
           (record.source_hash == inquiry.catalog.source_hash || record.source_hash == earlier_source);
  };
  for (const Profile& profile : inquiry.catalog.profiles) {
    if (counts(profile)) add_profile(profile);
  }
  for (const Portfolio& portfolio : inquiry.catalog.portfolios) {
    if (counts(portfolio)) add_portfolio(portfolio);
  }
  for (const Measurements& measured : inquiry.catalog.measurements) {
    if (counts(measured)) add_measurements(measured);
  }

  const auto is_fresh_check = [](const Record& record) { return record.is_fresh && record.check != nullptr; };
  if (std::ranges::any_of(records_, is_fresh_check)) std::erase_if(records_, std::not_fn(&Record::is_fresh));
}

void SizeEvidence::add_profile(const Profile& profile) {
  const auto is_it = [&](const auto& finalist) {
    return std::ranges::is_permutation(finalist.config, config_);
  };
  const bool has_won = is_it(profile);
  if (!has_won && std::ranges::none_of(profile.runners_up, is_it)) return;
  records_.push_back({.device = &profile.device,
                      .tuned = &profile.sizes,
                      .at = profile.finished_at,
                      .is_fresh = inquiry_.source_changes(profile).empty(),
                      .is_verified = profile.verified,
                      .was_finalist = profile.is_finished,
                      .check = has_won ? check_in(profile) : nullptr,
                      .checked_sizes = has_won ? &profile.checked_sizes : nullptr});
}

// A catalog keeps no measurements of a variant that was never a finalist, so only its portfolio says where it
// ran.
void SizeEvidence::add_portfolio(const Portfolio& portfolio) {
  const auto variant = std::ranges::find_if(
      portfolio.variants, [&](const Config& each) { return std::ranges::is_permutation(each, config_); });
  if (variant == portfolio.variants.end()) return;
  const bool is_fresh = inquiry_.source_changes(portfolio).empty();
  for (const Portfolio::TunedSize& tuned : portfolio.sizes) {
    if (!tuned.times_ms.at(static_cast<size_t>(variant - portfolio.variants.begin()))) continue;
    records_.push_back({.device = &portfolio.device,
                        .tuned = &tuned.sizes,
                        .at = portfolio.finished_at,
                        .is_fresh = is_fresh,
                        .is_verified = portfolio.verified,
                        .was_finalist = false});
  }
}

void SizeEvidence::add_measurements(const Measurements& measured) {
  const auto entry = std::ranges::find_if(measured.entries, [&](const Measurements::Entry& each) {
    return each.status == Status::kOk && std::ranges::is_permutation(each.config, config_);
  });
  if (entry == measured.entries.end()) return;
  records_.push_back({.device = &measured.device,
                      .tuned = &measured.sizes,
                      .at = measured.measured_at,
                      .is_fresh = inquiry_.source_changes(measured).empty(),
                      .is_verified = measured.verified,
                      .was_finalist = entry->is_checked,
                      .check = entry->check.get()});
}

bool SizeEvidence::was_finalist() const { return std::ranges::any_of(records_, &Record::was_finalist); }

const SizeEvidence::Record* SizeEvidence::nearest_check() const {
  const auto nearest = std::ranges::min_element(records_, {}, [&](const Record& record) {
    if (record.check == nullptr) return std::tuple(true, true, true, 0.0, std::string(), Sizes());
    return std::tuple(false, !record.is_verified, !inquiry_.is_same_model(*record.device),
                      distance_between(inquiry_.sizes, *record.tuned), record.device->device_class(),
                      *record.tuned);
  });
  return nearest != records_.end() && nearest->check != nullptr ? &*nearest : nullptr;
}

std::vector<Sizes> SizeEvidence::own_sizes_of(const Record& record) const {
  const Problem* problem = inquiry_.catalog.problem.get();
  // A simulated device's profile lists the smaller sizes that stood in for the problem's.
  if (record.checked_sizes != nullptr && !record.checked_sizes->empty() && !record.device->is_simulated())
    return *record.checked_sizes;
  if (!record.was_finalist || !record.is_fresh || problem == nullptr || problem->verify_sizes.empty() ||
      !have_same_names(*record.tuned, problem->main_size)) {
    return {*record.tuned};
  }
  try {
    return allowed_check_sizes(*problem, *record.tuned, config_, *record.device);
  } catch (const InputError&) {
    return {*record.tuned};  // the problem has other parameters or constraints now
  }
}

std::vector<Sizes> SizeEvidence::failed_sizes() const {
  std::set<Sizes> failed;
  for (const Record& record : records_) {
    if (record.check != nullptr)
      failed.insert(record.check->coverage.failed.begin(), record.check->coverage.failed.end());
  }
  return {failed.begin(), failed.end()};
}

std::optional<Expression> SizeEvidence::condition_of(const Record& record) const {
  const std::optional<std::string>& text = record.check->coverage.condition;
  return text ? parse_condition(*text, inquiry_.sizes) : std::nullopt;
}

bool SizeEvidence::is_refuted(const Record& passing, const Sizes& sizes) const {
  const auto weight_of = [&](const Record& record) {
    return std::tuple(inquiry_.is_same_model(*record.device), record.was_finalist, record.at);
  };
  return std::ranges::any_of(records_, [&](const Record& other) {
    return other.check != nullptr && std::ranges::count(other.check->coverage.failed, sizes) > 0 &&
           weight_of(other) >= weight_of(passing);
  });
}

std::vector<std::string> SizeEvidence::exact_passes(const std::vector<Record>& records,
                                                    const std::vector<Expression>& known) const {
  const bool is_for_any_size = inquiry_.coverage == Coverage::kAnySize;
  std::set<std::string> conditions;
  for (const Record& record : records) {
    std::vector<Sizes> passed = own_sizes_of(record);
    passed.push_back(*record.tuned);
    if (record.check != nullptr) std::ranges::copy(record.check->coverage.passed, std::back_inserter(passed));

    for (const Sizes& sizes : passed) {
      const bool may_be_asked =
          is_for_any_size ? have_same_names(sizes, inquiry_.sizes) : sizes == inquiry_.sizes;
      const auto is_met = [&](const Expression& condition) { return is_met_at(condition, sizes); };
      if (!may_be_asked || std::ranges::any_of(known, is_met) || is_refuted(record, sizes)) continue;
      if (!is_for_any_size) return {"True"};
      conditions.insert(exactly_at(sizes));
    }
  }
  return {conditions.begin(), conditions.end()};
}

std::vector<std::string> SizeEvidence::where_it_passed() const { return exact_passes(records_, {}); }

std::vector<std::string> SizeEvidence::where_it_is_safe() const {
  // The conditions of all checks that found a failure must hold, as each may know a fault that others missed.
  std::set<std::string> terms;
  for (const Record& record : records_) {
    if (record.check == nullptr || record.check->coverage.failed.empty()) continue;
    const std::optional<Expression> condition = condition_of(record);
    if (!condition) return where_it_passed();
    terms.insert(fmt::format("({})", condition->text()));
    for (const Sizes& failed : record.check->coverage.failed) {
      if (is_met_at(*condition, failed)) terms.insert("not " + exactly_at(failed));
    }
  }
  ensure(!terms.empty(), "only a configuration that has failed somewhere needs to be kept safe");

  const std::optional<Expression> all_hold =
      parse_condition(fmt::to_string(fmt::join(terms, " and ")), inquiry_.sizes);
  if (!all_hold) return where_it_passed();
  std::vector<std::string> alternatives = exact_passes(records_, {*all_hold});
  alternatives.push_back(all_hold->text());
  return alternatives;
}

std::vector<Expression> SizeEvidence::where_it_is_verified() const {
  const bool has_fresh = std::ranges::any_of(records_, &Record::is_fresh);
  std::vector<Record> compared = records_;
  std::erase_if(compared,
                [&](const Record& record) { return !record.is_verified || record.is_fresh != has_fresh; });

  // Without any check at derived sizes, the problem's own sizes to verify at must speak for the others.
  const bool has_derived_sizes = std::ranges::any_of(records_, &Record::check);
  std::set<std::string> texts;
  for (const Record& record : compared) {
    if (record.check != nullptr && record.check->coverage.condition)
      texts.insert(*record.check->coverage.condition);
    if (has_derived_sizes) continue;
    for (const Sizes& sizes : own_sizes_of(record)) {
      if (sizes != *record.tuned) texts.insert(no_more_awkward_than(sizes));
    }
  }

  std::vector<Expression> conditions;
  const auto add = [&](const std::string& text) {
    if (auto condition = parse_condition(text, inquiry_.sizes)) conditions.push_back(std::move(*condition));
  };
  std::ranges::for_each(texts, add);
  std::ranges::for_each(exact_passes(compared, conditions), add);
  return conditions;
}

std::vector<Config> checked_at_derived_sizes(const Inquiry& inquiry) {
  std::map<std::string, const Config*> by_key;
  for (const Measurements& measured : inquiry.catalog.measurements) {
    if (!inquiry.can_use(measured) || !inquiry.source_changes(measured).empty()) continue;
    for (const Measurements::Entry& entry : measured.entries) {
      if (entry.check) by_key.try_emplace(config_key(entry.config), &entry.config);
    }
  }
  std::vector<Config> configs;
  configs.reserve(by_key.size());
  for (const auto& entry : by_key) configs.push_back(*entry.second);
  return configs;
}

}  // namespace tunefarm::decisions
