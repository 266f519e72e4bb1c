#include "choice/chain.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "choice/borrowing.h"
#include "choice/compatibility.h"
#include "common/backend_traits.h"
#include "common/text.h"

namespace tunefarm {
namespace {

const Portfolio::TunedSize& nearest_size(const Portfolio& portfolio, const Sizes& sizes) {
  return *std::ranges::min_element(portfolio.sizes, {}, [&](const Portfolio::TunedSize& tuned) {
    return distance_between(sizes, tuned.sizes);
  });
}

// Returns the index of the first branch of the portfolio's rule that holds at these sizes.
size_t branch_at(const Portfolio& portfolio, const Sizes& sizes) {
  const Scope scope = scope_of(sizes);
  const auto holds = [&](const Portfolio::Branch& branch) {
    return branch.when.empty() ||
           Expression(branch.when, Place{"the portfolio's rule"}).evaluate(scope).truth();
  };
  return static_cast<size_t>(std::ranges::find_if(portfolio.rule, holds) - portfolio.rule.begin());
}

// Returns whether the profile can be trusted without other measurements: it was verified, or has no source.
// One that was tuned without verification may be wrong in ways that other campaigns have seen.
bool is_trusted_alone(const Profile& profile) { return profile.verified || profile.source_hash.empty(); }

// The fall-back chain, which answers one question. It tries pins, this model's own results, results borrowed
// from similar devices, and then the compatibility kernel. Each try_ method that returns a bool returns true
// once there is an answer.
class Chain {
 public:
  Chain(const Catalog& catalog, const Question& question, const Objection& objection)
      : inquiry_(catalog, question), objection_(objection) {}

  Choice run() {
    choice_.device = inquiry_.device;
    choice_.sizes = inquiry_.sizes;
    if (!try_pins() && !try_own_results() && !try_borrowing()) try_compatibility();
    return std::move(choice_);
  }

 private:
  void say(const std::string& step, std::string result) {
    choice_.steps.push_back({step, std::move(result)});
  }

  // Accepts `answer` unless it does not fit, has failed here, is known to be wrong, or the caller objects. It
  // records the verdict as a step. A configuration that was offered before is refused without a step.
  bool offer(const std::string& step, const std::string& what, Answer answer, bool heeds_failures = true) {
    if (!offered_.insert(config_key(answer.config)).second) return false;
    if (answer.sizes.empty()) answer.sizes = inquiry_.sizes;
    if (answer.stale.empty() && inquiry_.is_of_other_kernel(answer.config))
      answer.stale.emplace_back(
          "kernel source: it is of a recording, whose parameters are not the problem's");

    std::string reason = inquiry_.why_unfit(answer.config);
    if (reason.empty() && heeds_failures) reason = inquiry_.failure_here(answer.config);
    if (reason.empty()) reason = inquiry_.why_wrong(answer.config, answer.match, answer.source_hash);
    if (reason.empty() && objection_) reason = objection_(answer);

    if (!reason.empty()) {
      say(step, fmt::format("not {} ({}): {}", what, in_brief(answer.config), reason));
      return false;
    }
    say(step, what);
    choice_.answer = std::move(answer);
    return true;
  }

  template <class Record>
  [[nodiscard]] Answer answer_from(const Record& record, const Config& config) const {
    Answer answer{.config = config, .verified = record.verified, .stale = inquiry_.source_changes(record)};
    std::ranges::copy(inquiry_.driver_changes(record.device), std::back_inserter(answer.stale));
    answer.source_hash = record.source_hash;
    answer.portfolio = portfolio_;
    return answer;
  }

  // Returns this model's usable records, of the current source or of earlier ones. Those of the same device
  // class and driver come first, then measured before imported ones, then the newest.
  template <class Record>
  [[nodiscard]] std::vector<const Record*> own(const std::vector<Record>& records,
                                               bool of_earlier_source) const {
    std::vector<const Record*> found;
    for (const Record& record : records) {
      if (inquiry_.can_use(record) && inquiry_.is_same_model(record.device) &&
          inquiry_.source_changes(record).empty() != of_earlier_source) {
        found.push_back(&record);
      }
    }
    std::ranges::stable_sort(found, {}, [&](const Record* record) {
      const Descriptor& device = record->device;
      return std::tuple(device.device_class() != inquiry_.question.device.device_class(),
                        !inquiry_.driver_changes(device).empty(), device.backend == kImportBackend,
                        -record->finished_at, device.device_class());
    });
    return found;
  }

  // Offers a pin's configuration. A pin is as fresh and as verified as the latest check of that
  // configuration.
  bool try_pin(const Pin& pin) {
    const Profile& profile = pin.profile;
    const std::vector<const Measurements*> checks = inquiry_.checks_of(profile.config);
    if (checks.empty() && !inquiry_.can_use(profile)) return false;
    Answer answer =
        checks.empty() ? answer_from(profile, profile.config) : answer_from(*checks[0], profile.config);
    answer.is_pinned = true;
    answer.profile = &profile;
    answer.time = inquiry_.nearest_time(profile.config);
    if (!answer.time && profile.timing.time_ms > 0)
      answer.time = {profile.timing.time_ms, profile.device, profile.sizes};
    answer.size_was_tuned =
        answer.time && answer.time->sizes == inquiry_.sizes && inquiry_.is_same_model(answer.time->device);
    return offer("pin", pin.all_sizes ? "pinned for all sizes" : "pinned for this size", answer,
                 !inquiry_.is_proven(profile.config));
  }

  // Offers the pins for this model, those for this size before those for all sizes.
  bool try_pins() {
    std::vector<const Pin*> pins;
    for (const Pin& pin : inquiry_.catalog.pins) {
      if (inquiry_.is_same_model(pin.profile.device) &&
          (pin.all_sizes || pin.profile.sizes == inquiry_.sizes))
        pins.push_back(&pin);
    }
    if (pins.empty()) say("pin", "none for this model and size");
    std::ranges::stable_sort(pins, {}, &Pin::all_sizes);
    const bool holds = std::ranges::any_of(pins, [&](const Pin* pin) { return try_pin(*pin); });
    choice_.passes_over_pin = !pins.empty() && !holds;
    return holds;
  }

  // Offers a profile's winner, and then its runners-up.
  bool try_winner(const Profile& profile) {
    const bool is_at_size = inquiry_.is_at_size(profile);
    const auto answer_with = [&](const Config& config, double time_ms) {
      Answer answer = answer_from(profile, config);
      answer.size_was_tuned = is_at_size;
      answer.time = {time_ms, profile.device, profile.sizes};
      if (is_at_size) answer.sizes = profile.sizes;
      if (is_at_size && profile.is_finished && answer.stale.empty() &&
          (profile.timing.cost == 0 || config == profile.config))
        answer.expected_loss = std::max(time_ms / profile.timing.time_ms - 1, 0.0);
      return answer;
    };

    const std::string where =
        is_at_size ? "this size" : "the nearest tuned size, " + to_string(profile.sizes);
    Answer winner = answer_with(profile.config, profile.timing.time_ms);
    winner.profile = &profile;
    // A proven winner builds and runs here, even if it failed at other sizes or with other drivers.
    const bool is_proven = is_at_size && winner.stale.empty() && is_trusted_alone(profile);
    if (offer("exact", (profile.is_finished ? "the winner at " : "the best so far at ") + where, winner,
              !is_proven))
      return true;
    return std::ranges::any_of(profile.runners_up, [&](const Profile::Candidate& runner_up) {
      return offer("exact", "a runner-up at " + where, answer_with(runner_up.config, runner_up.time_ms));
    });
  }

  // Offers the portfolio's variants, in the order in which its rule ranks them at this size.
  bool try_portfolio() {
    if (portfolio_ == nullptr) return false;
    const Portfolio::TunedSize& nearest = nearest_size(*portfolio_, inquiry_.sizes);
    const size_t branch = branch_at(*portfolio_, inquiry_.sizes);
    const std::vector<size_t>& ranking = portfolio_->rule[branch].ranking;
    return std::ranges::any_of(ranking, [&](size_t variant) {
      Answer answer = answer_from(*portfolio_, portfolio_->variants[variant]);
      answer.branch = branch;
      answer.size_was_tuned = nearest.sizes == inquiry_.sizes;
      const double time_ms = nearest.times_ms[variant];
      answer.time = time_ms > 0 ? Answer::Time{time_ms, portfolio_->device, nearest.sizes}
                                : inquiry_.nearest_time(answer.config);
      if (answer.stale.empty() && answer.size_was_tuned && time_ms > 0) {
        answer.expected_loss = time_ms / nearest.best_ms - 1;
      } else if (answer.stale.empty()) {
        answer.expected_loss = portfolio_->expected_loss;
      }
      const std::string& when = portfolio_->rule[branch].when;
      return offer("exact",
                   fmt::format("variant {} of the portfolio, by its rule for {}", variant + 1,
                               when.empty() ? "all other sizes" : when),
                   answer);
    });
  }

  // Offers this model's profiles and its nearest portfolio, of the current source or of earlier ones.
  bool try_results_of(bool earlier_source) {
    const Sizes& sizes = inquiry_.sizes;
    const auto distance_to = [&](const Portfolio* portfolio) {
      return portfolio == nullptr ? INFINITY : distance_between(sizes, nearest_size(*portfolio, sizes).sizes);
    };
    std::vector<const Portfolio*> portfolios = own(inquiry_.catalog.portfolios, earlier_source);
    std::erase_if(portfolios, [&](const Portfolio* portfolio) {
      return !std::ranges::includes(sizes, portfolio->sizes[0].sizes, {}, &Sizes::value_type::first,
                                    &Sizes::value_type::first);
    });
    const auto nearest = std::ranges::min_element(portfolios, {}, [&](const Portfolio* portfolio) {
      return std::pair(!inquiry_.driver_changes(portfolio->device).empty(), distance_to(portfolio));
    });
    portfolio_ = nearest == portfolios.end() ? nullptr : *nearest;

    std::vector<const Profile*> profiles = own(inquiry_.catalog.profiles, earlier_source);
    std::ranges::stable_sort(profiles, {}, [&](const Profile* profile) {
      return std::tuple(!inquiry_.is_at_size(*profile), !inquiry_.driver_changes(profile->device).empty(),
                        distance_between(sizes, profile->sizes), !profile->is_finished,
                        profile->is_finished ? 0 : profile->timing.time_ms, profile->sizes);
    });

    // The portfolio knows more than a single winner, so it goes first unless the winner was tuned nearer to
    // this size.
    const double portfolio_distance = distance_to(portfolio_);
    const auto others = std::ranges::find_if(profiles, [&](const Profile* profile) {
      return inquiry_.question.prefers_portfolio ||
             (!inquiry_.is_at_size(*profile) &&
              distance_between(sizes, profile->sizes) >= portfolio_distance);
    });
    const auto wins = [&](const Profile* profile) { return try_winner(*profile); };
    return std::any_of(profiles.begin(), others, wins) || try_portfolio() ||
           std::any_of(others, profiles.end(), wins);
  }

  bool try_own_results() {
    const size_t steps_before = choice_.steps.size();
    if (try_results_of(false) || try_results_of(true)) return true;
    if (choice_.steps.size() == steps_before) {
      say("exact", inquiry_.device.model.empty() ? "no model was named" : "this model has no results");
    }
    return false;
  }

  [[nodiscard]] bool is_in_group(const Descriptor& other, Match match) const {
    const Descriptor& device = inquiry_.device;
    return other.type == device.type && (match == Match::kType || other.vendor == device.vendor) &&
           (match != Match::kGeneration || other.generation == device.generation);
  }

  // Borrows from the devices of the same generation, vendor or type. It offers the configurations with the
  // smallest worst-case slowdown on those devices, best first.
  bool try_group(Match match, bool earlier_source) {
    constexpr int kMaxLoans = 8;
    const std::string step = to_string(match);
    const Descriptor& device = inquiry_.device;
    const std::string kind =
        fmt::format("{}{}{}", match == Match::kType ? "" : device.vendor + " ",
                    match == Match::kGeneration ? device.generation + " " : "", device.type);

    std::vector<const Measurements*> group;
    for (const Measurements& measured : inquiry_.catalog.measurements) {
      if (inquiry_.can_use(measured) && is_in_group(measured.device, match) &&
          inquiry_.source_changes(measured).empty() != earlier_source) {
        group.push_back(&measured);
      }
    }
    if (group.empty()) {
      if (!earlier_source) say(step, fmt::format("no {} was measured", kind));
      return false;
    }

    Lenders lenders(inquiry_, std::move(group));
    for (int loans = 0; loans < kMaxLoans; ++loans) {
      std::optional<Answer> answer = lenders.lend();
      if (!answer) break;
      answer->match = match;
      const std::string what =
          fmt::format("the least worst-case slowdown, {:.3g}x, on {} of {} {} models",
                      *answer->worst_slowdown, answer->borrowed_from.size(), lenders.size(), kind);
      if (offer(step, what, std::move(*answer))) return true;
    }
    say(step, fmt::format("nothing more that passed on every {}{} fits this device and size", kind,
                          earlier_source ? " with an earlier source" : ""));
    return false;
  }

  // Borrows from ever wider groups of devices, first with the current source and then with earlier ones.
  bool try_borrowing() {
    if (inquiry_.device.generation == "unknown") {
      say("generation", "unknown, so that no other device can speak for this one");
      return false;
    }
    for (const bool earlier_source : {false, true}) {
      for (const Match match : {Match::kGeneration, Match::kVendor, Match::kType}) {
        if (try_group(match, earlier_source)) return true;
      }
    }
    return false;
  }

  void try_compatibility() {
    for (const Config& config : compatible_configs(inquiry_)) {
      Answer answer{.config = config, .match = Match::kCompatibility, .time = inquiry_.nearest_time(config)};
      if (offer("compatibility", "the compatibility kernel", std::move(answer))) return;
    }
    say("compatibility", "no configuration is left that fits this device and size, and has not failed");
  }

  Inquiry inquiry_;
  const Objection& objection_;
  Choice choice_;
  std::set<std::string> offered_;
  const Portfolio* portfolio_ = nullptr;
};

}  // namespace

const char* to_string(Match match) {
  constexpr std::array<const char*, 5> kNames{"exact", "generation", "vendor", "type", "compatibility"};
  return kNames.at(static_cast<size_t>(match));
}

std::string why_never_on(const Catalog& catalog, const Descriptor& device) {
  if (!catalog.problem) return "";
  const Problem& problem = *catalog.problem;
  const auto is_of_vendor = [&](const Profile& profile) { return profile.device.vendor == device.vendor; };
  const BackendTraits* backend = find_backend_traits(problem.backend);
  if (backend != nullptr && !backend->may_drive(device) &&
      std::ranges::none_of(catalog.profiles, is_of_vendor))
    return fmt::format("'{}' is for {}, which {} does not run", catalog.name, backend->title,
                       trimmed(device.label()));
  if (problem.commands && device.type != "unknown") return problem.commands->why_not_on(device);
  return problem.graph && !device.runs(problem.backend) ? device.why_not_for(problem.backend) : "";
}

bool needs_no_measurements(const Choice& choice) {
  const std::optional<Answer>& answer = choice.answer;
  return answer && answer->profile != nullptr && !answer->is_pinned && !choice.passes_over_pin &&
         answer->size_was_tuned && answer->stale.empty() && is_trusted_alone(*answer->profile);
}

Choice choose(const Catalog& catalog, const Question& question, const Objection& objection) {
  return Chain(catalog, question, objection).run();
}

}  // namespace tunefarm
