#include "cli/submission.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "cli/flag_values.h"
#include "cli/problem_argument.h"
#include "cli/recheck.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "db/catalogs.h"
#include "problem/calls.h"
#include "problem/hlo/graph.h"
#include "problem/source.h"
#include "search/search.h"

namespace tunefarm::cli {
namespace {

constexpr uint64_t kDefaultBudget = 200;

ProblemFiles problem_files(const TuneFlags& flags, const std::vector<ChosenDevice>& devices) {
  if (!flags.problem.empty() || !flags.statement.text.empty())
    return files_named(flags.problem, flags.statement, backend_named(flags.devices), flags.sizes);
  if (devices.empty() || !devices[0].recording)
    throw InputError("PROBLEM is required, except on a replay device; see --help");
  return ProblemFiles::on_disk(devices[0].spec.id.name);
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

// Loads the problem at the sizes of --size or --calls, and adds the call counts to `dispatch`. With --calls,
// --size gives the sizes that the file has no column for.
Problem problem_of(const TuneFlags& flags, const ProblemFiles& files, wire::Dispatch& dispatch) {
  ProblemOverrides overrides{.verify = !flags.no_verify, .method = parse_method(flags.method)};
  if (flags.calls.empty()) {
    overrides.sizes = parse_sizes(flags.sizes);
    return load_problem(files, overrides);
  }

  const Sizes base = with_changes(load_problem(files, {.reads_data = false}).main_size,
                                  parse_one_size(flags.sizes), Place{"--size"});
  ProblemFiles file = ProblemFiles::on_disk(flags.calls);
  const Calls calls =
      read_calls(*file.get(file.main(), Place{flags.calls}, kMaxCallsBytes).contents, flags.calls, base);
  if (!calls.ignored_columns.empty()) {
    spdlog::warn("{}", printable(fmt::format("{}: neither sizes nor counts, and so ignored: {}", flags.calls,
                                             fmt::join(calls.ignored_columns, ", "))));
  }
  for (const auto& [sizes, count] : calls.counts) {
    overrides.sizes.push_back(sizes);
    dispatch.add_calls(count);
  }
  return load_problem(files, overrides);
}

}  // namespace

Submission::Submission(const TuneFlags& flags, const std::vector<ChosenDevice>& devices,
                       const std::function<StoreReader&()>& store) {
  wire::Dispatch& dispatch = *message.mutable_dispatch();
  const auto files = [&] { return problem_files(flags, devices); };
  problem = flags.recheck ? problem_to_recheck(flags, devices, files, store(), dispatch)
                          : problem_of(flags, files(), dispatch);
  if (flags.portfolio) {
    dispatch.set_max_variants(*flags.portfolio);
    dispatch.set_is_off(*flags.portfolio == 0);
  }
  if (!flags.origin.empty()) problem.files.origin = flags.origin;
  *message.mutable_problem() = to_wire(problem);
  warn_of_source(problem);

  wire::SearchSpec& search = *message.mutable_search();
  search.set_strategy(find_strategy(flags.strategy).name);
  search.set_seed(flags.seed);
  search.set_window(flags.window);
  search.set_warm_start(!flags.no_warm_start);
  for (const ChosenDevice& device : suited_to(problem, devices))
    *search.add_devices() = to_wire(device.descriptor);
  *message.mutable_budget() = budget_of(flags);
  search.set_recheck(flags.recheck);
  if (flags.fresh || flags.recheck) message.set_fresh_token(random_token());
}

void warn_of_source(const Problem& problem) {
  if (problem.graph) {
    for (const std::string& warning : problem.graph->warnings) spdlog::warn("{}", printable(warning));
  }
  const std::set<std::string> forced = macros_forced_by(problem.source);
  for (const NamedExpression& parameter : problem.parameters) {
    if (!forced.contains(parameter.name)) continue;
    spdlog::warn(
        "the source defines {0} itself, so that parameter has no effect on it; put #ifndef {0} around that",
        parameter.name);
  }
}

void warn_of_takeover(const Problem& problem, StoreReader& store) {
  const std::optional<wire::CurrentSource> current = store.current_source(problem.name);
  if (!current || current->source_hash().empty() || !problem.why_no_source.empty()) return;
  const std::optional<wire::Problem> record = store.find_problem_record(current->problem_hash());
  if (!record) return;
  // A problem that came in a bundle, or from an older release, records only the name of its file.
  const bool is_same_file = record->origin().empty() ? record->main() == problem.files.main()
                                                     : record->origin() == problem.files.origin;
  if (is_same_file) return;
  spdlog::warn("{}", printable(fmt::format("{} takes over the name '{}' from {}: once it has finished, `best "
                                           "{}` and bundles answer for it. To keep both, "
                                           "give one another `name`",
                                           origin_of(problem.files), problem.name,
                                           record->origin().empty() ? record->main() : record->origin(),
                                           problem.name)));
}

void warn_of_recordings(const std::vector<ChosenDevice>& devices) {
  for (const ChosenDevice& device : devices) {
    if (!device.recording) continue;
    for (const std::string& warning : device.recording->warnings) spdlog::warn("{}", warning);
    if (device.recording->header.device.model.empty() && !device.spec.replay.model) {
      spdlog::warn("{} names no device; --model does", device.spec.id.text);
    }
  }
}

}  // namespace tunefarm::cli
