#include "choice/candidates.h"

#include <fmt/format.h>

#include <algorithm>

#include "choice/borrowing.h"
#include "choice/compatibility.h"
#include "choice/device_groups.h"
#include "common/names.h"

namespace tunefarm::decisions {
namespace {

// Returns a condition that holds at each of these sizes and nowhere else, such as "(m == 64 and n == 4096)".
// Returns nothing if there are none, or a size is named as a keyword, so that no expression can have it.
std::optional<Expression> at_one_of(const std::vector<Sizes>& all) try {
  std::vector<std::string> alternatives;
  for (const Sizes& sizes : all) {
    std::vector<std::string> equations;
    for (const auto& [name, size] : sizes) equations.push_back(fmt::format("{} == {}", name, size));
    alternatives.push_back(equations.empty() ? "True" : fmt::format("({})", fmt::join(equations, " and ")));
  }
  if (alternatives.empty()) return std::nullopt;
  return Expression(fmt::to_string(fmt::join(alternatives, " or ")), Place{"the verified sizes"});
} catch (const InputError&) {
  return std::nullopt;
}

// Returns the condition on the sizes under which one of the records is at the asked size, as
// Inquiry::is_at_size() has it, or nothing if none ever is.
template <class Record>
std::optional<Expression> at_size_of(const std::vector<const Record*>& records, const Inquiry& inquiry) {
  std::vector<Sizes> all;
  for (const Record* record : records) {
    if (!is_a_source(record->source_hash)) {
      // Only a table for the asked size has recordings, so the condition is known already.
      if (inquiry.is_at_size(*record)) return Expression(Value(true), Place());
    } else if (keys_of(record->sizes) == keys_of(inquiry.sizes)) {
      all.push_back(record->sizes);
    }
  }
  return at_one_of(all);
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
  return {std::move(answer), std::move(description), std::move(restrictions)};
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
                                          rule.when.empty() ? "all other sizes" : rule.when)));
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
  for (int loans = 0; loans < max_loans; ++loans) {
    std::optional<Answer> answer = lenders.lend();
    if (!answer) break;
    answer->match = match;
    std::string description =
        fmt::format("the least worst-case slowdown, {:.3g}x, on {} of {} {} models", *answer->worst_slowdown,
                    answer->borrowed_from.size(), lenders.size(), group_name(inquiry.device, match));
    if (visit(candidate_of(inquiry, std::move(*answer), std::move(description)))) return true;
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
