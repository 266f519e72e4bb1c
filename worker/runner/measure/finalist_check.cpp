#include "worker/runner/measure/finalist_check.h"

#include <algorithm>

#include "common/wire/convert.h"
#include "problem/inputs.h"
#include "worker/runner/measure/audit.h"
#include "worker/runner/measure/policy.h"
#include "worker/runner/measure/time_floor.h"

namespace tunefarm {
namespace {

std::optional<SampledSubject::Target> verified_target_of(const SampledSubject& subject) {
  const std::optional<SampledSubject::Target> target = subject.target();
  return target && target->problem.verified ? target : std::nullopt;
}

}  // namespace

FinalistCheck::FinalistCheck(CaseSelector& selector, SampledSubject& subject, const wire::Task& task)
    : selector_(selector),
      subject_(subject),
      task_(task),
      traits_(subject.traits()),
      target_(verified_target_of(subject)) {}

Outcome FinalistCheck::run() {
  check_at_given_sizes();
  if (!target_) return {};
  audit_the_problem();

  const auto& [problem, device] = *target_;
  const Sizes& tuned = selector_.tuned();
  if (!is_short_check(task_)) {
    record_.coverage = explore_sizes(problem, tuned, config_from(task_.configs(0)), device,
                                     [this](const Sizes& sizes) { return verdict_at(sizes); });
    check_on_other_ranges(record_.coverage.passed.empty() ? tuned : record_.coverage.passed.front());
  }
  record_.floor = time_floor(problem, tuned, device);
  selector_.select_config(0);
  return {.check = record_};
}

void FinalistCheck::audit_the_problem() {
  if (!target_) return;
  const auto& [problem, device] = *target_;
  const Sizes& tuned = selector_.tuned();
  std::vector<Sizes> all{tuned};
  for (Sizes& sizes : allowed_check_sizes(problem, tuned, config_from(task_.baseline()), device)) {
    if (sizes != tuned) all.push_back(std::move(sizes));
  }

  require_check_can_fail(problem, all, [&](const Sizes& sizes, Inputs inputs) {
    if (sizes != tuned || inputs != Inputs::kUsual) return optional_expectations(sizes, inputs);
    selector_.select_config(0);
    return subject_.expectations();
  });
}

// Verifies it at each of the task's sizes, and then on redrawn inputs. Those need a second run of the
// reference, so of the large sizes only the tuned one gets them, where a variant would gain by replaying a
// result.
void FinalistCheck::check_at_given_sizes() {
  constexpr MeasuringPolicy::Checks kCounts = kMeasuringPolicy.checks;
  const bool can_redraw = target_ && has_inputs(target_->problem, Inputs::kRedrawn);
  for (int index = 0; index < task_.sizes_size(); ++index) {
    const Sizes sizes = sizes_from(task_.sizes(index));
    selector_.select({0, sizes});
    subject_.check(runs(kCounts.at_each_size));

    if (!can_redraw || (subject_.is_large() && index > 0)) continue;
    // The reference may rely on a structure of the user's data, which other contents lack.
    if (varies_files(target_->problem) && !can_reference_judge(sizes, Inputs::kRedrawn)) continue;
    selector_.select({0, sizes, Inputs::kRedrawn});
    if (!subject_.has_redrawn_reference()) continue;
    subject_.check(subject_.is_large() ? 1 : runs(kCounts.on_other_inputs));
    note_inputs(Inputs::kRedrawn);
  }
}

SizeVerdict FinalistCheck::verdict_at(const Sizes& sizes) {
  const auto is_it = [&](const wire::Settings& given) { return sizes_from(given) == sizes; };
  if (std::ranges::any_of(task_.sizes(), is_it)) return SizeVerdict::kPassed;
  if (lost_cases_ >= kMeasuringPolicy.checks.max_lost_sizes || !can_reference_judge(sizes, Inputs::kUsual))
    return SizeVerdict::kUnknown;
  return optional_verdict({0, sizes});
}

// Runs it on larger, smaller and zero inputs. Being far off there disqualifies it, but only where the
// baseline is right, as the problem may have no meaning for such inputs.
void FinalistCheck::check_on_other_ranges(const Sizes& sizes) {
  for (const Inputs inputs : {Inputs::kLarger, Inputs::kSmaller, Inputs::kZeros}) {
    if (!has_inputs(target_->problem, inputs) || !can_reference_judge(sizes, inputs)) continue;
    const SizeVerdict verdict = optional_verdict({0, sizes, inputs});
    if (verdict == SizeVerdict::kPassed) note_inputs(inputs);
    if (verdict != SizeVerdict::kFailed) continue;

    const bool is_baseline = config_from(task_.configs(0)) == config_from(task_.baseline());
    if (is_baseline || optional_verdict({std::nullopt, sizes, inputs}) != SizeVerdict::kPassed) continue;
    // It runs once more, so that its failure becomes the task's.
    selector_.select({0, sizes, inputs});
    subject_.check(1);
  }
}

// Returns what the reference gives in a case where it may fail, or nothing if it does.
std::optional<std::vector<Expectation>> FinalistCheck::optional_expectations(const Sizes& sizes,
                                                                             Inputs inputs) {
  if (!selector_.select_optional({0, sizes, inputs}, CaseSelector::Optional::kReference)) {
    ++lost_cases_;
    return std::nullopt;
  }
  std::optional<std::vector<Expectation>> expectations;
  try {
    expectations = subject_.expectations();
  } catch (const ReferenceFailure& error) {
    if (error.may_have_spoilt_process) throw;
  } catch (const InputError&) {
    // The problem's expressions have no meaning at this size.
  } catch (const VariantFailure& error) {
    if (error.may_have_spoilt_process()) throw;
  }
  selector_.select_config(0);
  return expectations;
}

bool FinalistCheck::can_reference_judge(const Sizes& sizes, Inputs inputs) {
  selector_.select_config(0);
  const std::optional<std::vector<Expectation>> usual = subject_.expectations();
  const std::optional<std::vector<Expectation>> expected =
      usual ? optional_expectations(sizes, inputs) : std::nullopt;
  return expected && !has_new_gaps(*expected, *usual);
}

// Verifies one run that the task can do without.
SizeVerdict FinalistCheck::optional_verdict(const Case& run) {
  if (!selector_.select_optional(run, CaseSelector::Optional::kRun)) {
    ++lost_cases_;
    return SizeVerdict::kFailed;
  }
  try {
    subject_.check(1);
    return SizeVerdict::kPassed;
  } catch (const InputError&) {
    // The variant cannot be planned at this size, and so is never launched there.
    return SizeVerdict::kUnknown;
  } catch (const VariantFailure& error) {
    if (error.may_have_spoilt_process() && !traits_.survives_failures) throw;
    Outcome outcome = error.outcome();
    subject_.on_failure(outcome);
    if (outcome.status == Status::kTimeout) ++lost_cases_;
    return error.is_machine_bound() ? SizeVerdict::kUnknown : SizeVerdict::kFailed;
  }
}

void FinalistCheck::note_inputs(Inputs inputs) {
  if (std::ranges::count(record_.other_inputs, std::string(to_string(inputs))) == 0)
    record_.other_inputs.emplace_back(to_string(inputs));
}

}  // namespace tunefarm
