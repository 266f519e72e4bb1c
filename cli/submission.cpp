#include "cli/submission.h"

#include <spdlog/spdlog.h>

#include "cli/flag_values.h"
#include "common/wire/convert.h"
#include "kernels/builtin.h"
#include "search/search.h"

namespace tunefarm::cli {
namespace {

constexpr uint64_t kDefaultBudget = 200;

ProblemFiles problem_files(const TuneFlags& flags, const std::vector<ChosenDevice>& devices) {
  if (!flags.problem.empty()) return find_problem(flags.problem);
  if (devices.empty() || !devices[0].recording)
    throw InputError("PROBLEM is required, except on a replay device; see --help");
  return ProblemFiles::on_disk(DeviceName::parse(devices[0].spec.id).path);
}

wire::Budget budget_of(const TuneFlags& flags) {
  wire::Budget budget;
  if (!flags.time.empty()) budget.set_seconds(parse_seconds(flags.time, "--time"));
  if (flags.patience) budget.set_patience(*flags.patience);
  if (flags.budget || (flags.time.empty() && !flags.patience && flags.strategy != "exhaustive")) {
    budget.set_trials(flags.budget.value_or(kDefaultBudget));
  }
  budget.set_launch_limit_s(parse_seconds(flags.timeout, "--timeout"));
  budget.set_compile_limit_s(parse_seconds(flags.compile_timeout, "--compile-timeout"));
  budget.set_submission(random_token());
  return budget;
}

}  // namespace

Submission::Submission(const TuneFlags& flags, const std::vector<ChosenDevice>& devices)
    : problem(load_problem(problem_files(flags, devices), {parse_sizes(flags.sizes), !flags.no_verify})) {
  *message.mutable_problem() = to_wire(problem);
  wire::SearchSpec& search = *message.mutable_search();
  search.set_strategy(find_strategy(flags.strategy).name);
  search.set_seed(flags.seed);
  search.set_window(flags.window);
  search.set_warm_start(!flags.no_warm_start);
  for (const ChosenDevice& device : devices) *search.add_devices() = to_wire(device.descriptor);
  *message.mutable_budget() = budget_of(flags);
  if (flags.fresh) message.set_fresh_token(random_token());
}

void warn_of_recordings(const std::vector<ChosenDevice>& devices) {
  for (const ChosenDevice& device : devices) {
    if (!device.recording) continue;
    for (const std::string& warning : device.recording->warnings) spdlog::warn("{}", warning);
    if (device.recording->header.device.model.empty() && device.spec.model.empty()) {
      spdlog::warn("{} names no device; --model does", device.spec.id);
    }
  }
}

}  // namespace tunefarm::cli
