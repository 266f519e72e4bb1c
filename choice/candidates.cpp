#include "choice/candidates.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "choice/assurance_format.h"
#include "choice/borrowing.h"
#include "choice/compatibility.h"
#include "choice/device_groups.h"
#include "choice/size_conditions.h"
#include "common/names.h"

namespace tunefarm::decisions {
namespace {

// Returns the condition on the sizes under which one of the records is at the asked size, as
// Inquiry::is_at_size() has it, or nothing if none ever is.
template <class Record>
std::optional<Expression> at_size_of(const std::vector<const Record*>& records, const Inquiry& inquiry) {
  std::vector<std::string> all;
  for (const Record* record : records) {
    if (!record->source_hash.exists()) {
      // Only a table for the asked size has recordings, so the condition is known already.
      if (inquiry.is_at_size(*record)) return Expression(Value(true), Place());
    } else if (keys_of(record->sizes) == keys_of(inquiry.sizes)) {
      all.push_back(exactly_at(record->sizes));
    }
  }
  return one_of(all, inquiry.sizes);
}

// Returns the restriction of the compatibility kernels that were never checked at derived sizes. They are
// likely to share a fault of all that were, so they are refused where those all are. The default is exempt.
std::optional<Restriction> restriction_of_last_resort(const Inquiry& inquiry, const Config& config) {
  std::set<Sizes> failed;
  std::set<std::string> safe;
  for (const Config& checked : checked_at_derived_sizes(inquiry)) {
    const SizeEvidence evidence(inquiry, checked, SourceHash::none());
    const std::vector<Sizes> its_failures = evidence.failed_sizes();
    if (its_failures.empty()) return std::nullopt;
    failed.insert(its_failures.begin(), its_failures.end());
    for (std::string& condition : evidence.where_it_is_safe()) safe.insert(std::move(condition));
  }
  if (failed.empty() || is_default(inquiry, config)) return std::nullopt;
  return Restriction{fmt::format("it was not checked at other sizes, and all that were have failed, at {}",
                                 list_of_sizes({failed.begin(), failed.end()})),
                     one_of({safe.begin(), safe.end()}, inquiry.sizes)};
}

// Returns where a candidate must not run for what is known, or not known, of it at other sizes. One that was
// never a finalist gives way to those that were checked there, unless the user has pinned it.
std::optional<Restriction> restriction_by_size(const Inquiry& inquiry, const Answer& answer,
                                               const SizeEvidence& evidence) {
  if (evidence.was_finalist() || answer.is_pinned) return restriction_by_failures(inquiry, evidence);
  if (answer.match == Match::kCompatibility) return restriction_of_last_resort(inquiry, answer.config);
  if (!answer.source_hash.exists() || checked_at_derived_sizes(inquiry).empty()) return std::nullopt;
  return Restriction{"it was never a finalist, and so was not checked at other sizes",
                     one_of(evidence.where_it_passed(), inquiry.sizes)};
}

// Returns the profile that best tells what an answer was checked against, or null. That is one which its
// configuration has won, or else the nearest of the same problem.
const Profile* profile_that_assures(const Inquiry& inquiry, const Answer& answer) {
  std::vector<const Profile*> profiles;
  for (const Profile& profile : inquiry.catalog.profiles) {
    if (profile.assurance && profile.source_hash == answer.source_hash && inquiry.can_use(profile))
      profiles.push_back(&profile);
  }
  if (profiles.empty()) return nullptr;
  return std::ranges::min(profiles, {}, [&](const Profile* profile) {
    return std::tuple(!inquiry.source_changes(*profile).empty(),
                      !std::ranges::is_permutation(profile->config, answer.config),
                      !inquiry.is_same_model(profile->device),
                      distance_between(inquiry.sizes, profile->sizes), profile->device.device_class(),
                      std::tie(profile->sizes));
  });
}

// Says in the answer what it was checked against. A doubt about the profile that tells this holds for it too.
void add_assurance(Answer& answer, const Inquiry& inquiry, const SizeEvidence& evidence) {
  const bool is_a_winner = answer.profile != nullptr && !answer.is_pinned;
  const SizeEvidence::Record* check = is_a_winner ? nullptr : evidence.nearest_check();
  if (!is_a_winner && check == nullptr) return;
  const Profile* profile = is_a_winner ? answer.profile : profile_that_assures(inquiry, answer);
  if (profile == nullptr || !profile->assurance) return;

  answer.assurance = profile->assurance;
  answer.checked_sizes = profile->checked_sizes;
  if (answer.assurance->doubt) answer.verified = false;
  if (std::ranges::is_permutation(profile->config, answer.config)) return;
  // The reference and the inputs are the problem's, but only a winner is sanitized.
  answer.assurance->check = *check->check;
  answer.assurance->sanitizing.reset();
  answer.checked_sizes = evidence.own_sizes_of(*check);
}

// Returns the condition under which a candidate is proven to build and run on the asking device.
using Proof = std::function<std::optional<Expression>()>;

// Returns the answer as a candidate. Every restriction is made here, and holds alike for `best`, the runtime
// library and exported headers. A failure on this model does not count where `proof`, if given, holds.
Candidate candidate_of(const Inquiry& inquiry, Answer answer, std::string description,
                       const Proof& proof = {}) {
  if (answer.sizes.empty()) answer.sizes = inquiry.sizes;
  if (answer.stale.empty() && inquiry.is_of_other_kernel(answer.config))
    answer.stale.emplace_back("kernel source: it is of a recording, whose parameters are not the problem's");

  std::vector<Restriction> restrictions;
  if (auto failure = inquiry.failure_here(answer.config))
    restrictions.push_back({.reason = std::move(*failure), .unless = proof ? proof() : std::nullopt});
  if (auto wrong = inquiry.why_wrong(answer.config, answer.match, answer.source_hash))
    restrictions.push_back({.reason = std::move(*wrong)});
  const SizeEvidence evidence(inquiry, answer.config, answer.source_hash);
  if (auto by_size = restriction_by_size(inquiry, answer, evidence))
    restrictions.push_back(std::move(*by_size));

  // A compatibility kernel rests on no record, and so is verified only if it was checked in its own right.
  if (const auto* check = answer.match == Match::kCompatibility ? evidence.nearest_check() : nullptr) {
    answer.verified = check->is_verified && check->is_fresh;
    answer.source_hash = inquiry.catalog.source_hash;
  }
  add_assurance(answer, inquiry, evidence);
  std::vector<Expression> verified_where;
  if (answer.verified) verified_where = evidence.where_it_is_verified();
  // A recording is no part of the evidence, and speaks only for its own size.
  if (answer.verified && !answer.source_hash.exists() && answer.size_was_tuned)
    verified_where.emplace_back(Value(true), Place());
  return {std::move(answer), std::move(description), std::move(restrictions), std::move(verified_where)};
}

// Returns an answer that is as verified and as fresh as a record of the asking model.
template <class Record>
Answer answer_from(const Inquiry& inquiry, const Record& record, const Config& config) {
  Answer answer{.config = config, .verified = record.verified, .stale = inquiry.source_changes(record)};
  std::ranges::copy(inquiry.driver_changes(record.device), std::back_inserter(answer.stale));
  answer.source_hash = record.source_hash;
  return answer;
}

// Returns the answer for one of a profile's finalists.
Answer finalist_answer(const Inquiry& inquiry, const Profile& profile, const Config& config, double time_ms) {
  Answer answer = answer_from(inquiry, profile, config);
  answer.time = {time_ms, profile.device, profile.sizes};
  if (!inquiry.is_at_size(profile)) return answer;

  answer.size_was_tuned = true;
  answer.sizes = profile.sizes;
  if (profile.is_finished && answer.stale.empty() && (!profile.timing.cost || config == profile.config))
    answer.expected_loss = std::max(time_ms / profile.timing.time_ms - 1, 0.0);
  return answer;
}

// Returns the answer for a portfolio's variant, with its time at the nearest size that was tuned.
Answer variant_answer(const Inquiry& inquiry, const Portfolio& portfolio, size_t variant) {
  const Portfolio::TunedSize& nearest = *std::ranges::min_element(
      portfolio.sizes, {},
      [&](const Portfolio::TunedSize& tuned) { return distance_between(inquiry.sizes, tuned.sizes); });
  const double time_ms = nearest.times_ms[variant];

  Answer answer = answer_from(inquiry, portfolio, portfolio.variants[variant]);
  answer.portfolio = &portfolio;
  answer.size_was_tuned = nearest.sizes == inquiry.sizes;
  answer.time = time_ms > 0 ? Answer::Time{time_ms, portfolio.device, nearest.sizes}
                            : inquiry.nearest_time(answer.config);
  if (answer.stale.empty() && answer.size_was_tuned && time_ms > 0) {
    answer.expected_loss = time_ms / nearest.best_ms - 1;
  } else if (answer.stale.empty()) {
    answer.expected_loss = portfolio.expected_loss;
  }
  return answer;
}

}  // namespace

std::optional<Restriction> restriction_by_failures(const Inquiry& inquiry, const SizeEvidence& evidence) {
  const std::vector<Sizes> failed = evidence.failed_sizes();
  if (failed.empty()) return std::nullopt;
  return Restriction{
      fmt::format("it failed at {}, and has passed at no size as awkward as this one", list_of_sizes(failed)),
      one_of(evidence.where_it_is_safe(), inquiry.sizes)};
}

bool visit_pin(const Inquiry& inquiry, const Pin& pin, const Visitor& visit) {
  // A pin is as fresh and as verified as the latest check of its configuration.
  const Profile& profile = pin.profile;
  const std::vector<const Measurements*> checks = inquiry.checks_of(profile.config);
  if (checks.empty() && !inquiry.can_use(profile)) return false;
  Answer answer = checks.empty() ? answer_from(inquiry, profile, profile.config)
                                 : answer_from(inquiry, *checks[0], profile.config);

  answer.is_pinned = true;
  answer.profile = &profile;
  answer.time = inquiry.nearest_time(profile.config);
  if (!answer.time && profile.timing.time_ms > 0)
    answer.time = {profile.timing.time_ms, profile.device, profile.sizes};
  answer.size_was_tuned =
      answer.time && answer.time->sizes == inquiry.sizes && inquiry.is_same_model(answer.time->device);
  return visit(candidate_of(inquiry, std::move(answer),
                            pin.all_sizes ? "pinned for all sizes" : "pinned for this size",
                            [&] { return at_size_of(inquiry.proofs_of(profile.config), inquiry); }));
}

bool visit_portfolio(const Inquiry& inquiry, const Portfolio& portfolio, size_t branch,
                     const Visitor& visit) {
  const Portfolio::Branch& rule = portfolio.rule[branch];
  return std::ranges::any_of(rule.ranking, [&](size_t variant) {
    Answer answer = variant_answer(inquiry, portfolio, variant);
    answer.branch = branch;
    return visit(candidate_of(inquiry, std::move(answer),
                              fmt::format("variant {} of the portfolio, by its rule for {}", variant + 1,
                                          rule.when.value_or("all other sizes"))));
  });
}

bool visit_finalists(const Inquiry& inquiry, const Profile& profile, const Portfolio* nearest_portfolio,
                     const Visitor& visit) {
  const std::string where =
      inquiry.is_at_size(profile) ? "this size" : "the nearest tuned size, " + to_string(profile.sizes);

  Answer winner = finalist_answer(inquiry, profile, profile.config, profile.timing.time_ms);
  winner.profile = &profile;
  winner.portfolio = nearest_portfolio;
  // A fresh and trusted winner builds and runs at its own size, even if it failed at other sizes or with
  // other drivers.
  Proof proof;
  if (winner.stale.empty() && is_trusted_alone(profile))
    proof = [&] { return at_size_of<Profile>({&profile}, inquiry); };
  const char* title = profile.is_finished ? "the winner at " : "the best so far at ";
  if (visit(candidate_of(inquiry, std::move(winner), title + where, proof))) return true;

  return std::ranges::any_of(profile.runners_up, [&](const Profile::Candidate& runner_up) {
    Answer answer = finalist_answer(inquiry, profile, runner_up.config, runner_up.time_ms);
    answer.portfolio = nearest_portfolio;
    return visit(candidate_of(inquiry, std::move(answer), "a runner-up at " + where));
  });
}

bool visit_loans(const Inquiry& inquiry, const std::vector<const Measurements*>& group, Match match,
                 const Visitor& visit) {
  // A table for any size needs more loans, as they are not yet known to fit.
  const int max_loans = inquiry.coverage == Coverage::kAskedSize ? 8 : 32;
  Lenders lenders(inquiry, group);
  for (int loans = 0; loans < max_loans;) {
    std::optional<Answer> answer = lenders.lend();
    if (!answer) break;
    answer->match = match;
    std::string description =
        fmt::format("the least worst-case slowdown, {:.3g}x, on {} of {} {} models", *answer->worst_slowdown,
                    answer->borrowed_from.size(), lenders.size(), group_name(inquiry.device, match));
    Candidate candidate = candidate_of(inquiry, std::move(*answer), std::move(description));
    // A loan that is refused here does not count, so that the slower ones which passed get their turn.
    const auto holds = [&](const Restriction& restriction) { return restriction.holds_at(inquiry.sizes); };
    if (std::ranges::none_of(candidate.restrictions, holds)) ++loans;
    if (visit(std::move(candidate))) return true;
  }
  return false;
}

bool visit_compatible(const Inquiry& inquiry, const Visitor& visit) {
  return std::ranges::any_of(compatible_configs(inquiry), [&](const Config& config) {
    Answer answer{.config = config, .match = Match::kCompatibility, .time = inquiry.nearest_time(config)};
    return visit(candidate_of(inquiry, std::move(answer), "the compatibility kernel"));
  });
}

}  // namespace tunefarm::decisions
