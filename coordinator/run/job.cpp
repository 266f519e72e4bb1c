#include "coordinator/run/job.h"

#include <algorithm>
#include <numeric>

#include "common/wire/convert.h"

namespace tunefarm {

void Job::check_answer(const wire::Answer& answer) const {
  if (!answer.problem_fault().empty()) return;

  // An answer is either one failure, or a success for each of the job's trials.
  size_t passed = 0;
  for (const wire::Outcome& record : answer.outcomes()) {
    const Outcome outcome = from_wire(record);
    if (outcome.ok() && (outcome.timing || kind == JobKind::kCheck)) ++passed;
  }
  const bool failed = answer.outcomes_size() == 1 && answer.outcomes(0).status() != wire::Outcome::OK;
  const bool fits = failed ? answer.failed_config() < trials.size()
                           : passed == trials.size() && passed == static_cast<size_t>(answer.outcomes_size());
  if (!fits) throw MalformedRecord("the answer does not fit the task");

  std::vector<uint32_t> configs(trials.size());
  std::iota(configs.begin(), configs.end(), 0);
  if (!answer.order().empty() && !std::ranges::is_permutation(answer.order(), configs))
    throw MalformedRecord("the answer's order does not fit the task");
}

wire::Outcome bounded(const wire::Outcome& sent) {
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
  return to_wire(outcome);
}

}  // namespace tunefarm
