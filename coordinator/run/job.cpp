#include "coordinator/run/job.h"

#include <algorithm>
#include <numeric>

#include "common/wire/convert.h"

namespace tunefarm {
namespace {

Outcome bounded(const wire::Outcome& sent) {
  constexpr size_t kMaxSamples = 4096;
  constexpr size_t kMaxTextBytes = 32 << 10;
  Outcome outcome = from_wire(sent);
  if (outcome.timing && outcome.timing->samples_ms.size() > kMaxSamples)
    outcome.timing->samples_ms.resize(kMaxSamples);
  if (outcome.timing && sent.timing().metrics().ByteSizeLong() > kMaxTextBytes)
    outcome.timing->metrics.clear();
  if (outcome.evidence.size() > kMaxTextBytes) outcome.evidence.resize(kMaxTextBytes);
  if (outcome.extras.size() > kMaxTextBytes) outcome.extras.clear();
  if (sent.resources().ByteSizeLong() + sent.conditions().ByteSizeLong() > kMaxTextBytes)
    outcome.resources = outcome.conditions = {};
  if (sent.analysis().ByteSizeLong() > kMaxTextBytes) outcome.analysis.reset();
  return outcome;
}

bool outcomes_fit(const Job& job, const JobResult& result) {
  if (result.outcomes.size() == 1 && result.has_failed()) return result.failed_place < job.trials.size();
  const auto has_passed = [&](const Outcome& outcome) {
    return outcome.ok() && (outcome.timing || job.kind == JobKind::kCheck);
  };
  return result.outcomes.size() == job.trials.size() && std::ranges::all_of(result.outcomes, has_passed);
}

std::optional<std::vector<size_t>> ranking_in(const wire::Answer& answer, const Job& job) {
  if (answer.order().empty()) return std::nullopt;
  std::vector<size_t> ranking(answer.order().begin(), answer.order().end());
  std::vector<size_t> places(job.trials.size());
  std::iota(places.begin(), places.end(), 0);
  if (!std::ranges::is_permutation(ranking, places))
    throw MalformedRecord("the answer's order does not fit the task");
  return ranking;
}

// A time outside these limits, such as the 0 of a canary that was not timed, is no reading.
std::optional<double> canary_ms_in(const wire::Answer& answer) {
  constexpr double kMinCanaryMs = 1e-9;
  constexpr double kMaxCanaryMs = 1e12;
  const double time_ms = answer.canary_ms();
  return time_ms > kMinCanaryMs && time_ms < kMaxCanaryMs ? std::optional(time_ms) : std::nullopt;
}

}  // namespace

JobResult read_answer(const Job& job, const wire::Answer& answer) {
  JobResult result{.is_machine_bound = answer.machine_bound(), .canary_ms = canary_ms_in(answer)};
  if (!answer.problem_fault().empty()) {
    result.problem_fault = answer.problem_fault();
    result.outcomes.push_back(failure(Status::kLaunchError, answer.problem_fault()));
    return result;
  }

  for (const wire::Outcome& outcome : answer.outcomes()) result.outcomes.push_back(bounded(outcome));
  result.failed_place = answer.failed_config();
  if (!outcomes_fit(job, result)) throw MalformedRecord("the answer does not fit the task");

  result.ranking = ranking_in(answer, job);
  result.ties.insert(answer.ties().begin(), answer.ties().end());
  result.never_settled = answer.never_settled();
  return result;
}

}  // namespace tunefarm
