#include "app/submission.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/builtin_backend.h"
#include "app/recheck.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "db/catalogs.h"
#include "problem/calls.h"
#include "search/search.h"

namespace tunefarm::app {
namespace {

constexpr uint64_t kDefaultBudget = 200;

ProblemFiles problem_files(const TuneOptions& options, const std::vector<ChosenDevice>& devices,
                           const std::function<StoreReader&()>& store) {
  if (options.recheck && options.problem.name_or_path && options.devices.empty()) {
    const std::string name = *options.problem.name_or_path + parse_method(options.method).suffix();
    return files_named(options.problem, stored_backend_for_this_machine(store(), name), options.sizes);
  }
  if (options.problem.name_or_path || options.problem.statement)
    return files_named(options.problem, backend_named(options.devices), options.sizes);
  if (devices.empty() || !devices[0].recordings)
    throw InputError("PROBLEM is required, except on a replay device; see --help");
  return recording_files(devices[0].spec.id.name.value());
}

wire::Budget budget_of(const TuneOptions& options) {
  wire::Budget budget;
  if (options.time) budget.set_seconds(parse_seconds(*options.time, "--time"));
  if (options.patience) budget.set_patience(*options.patience);
  if (options.budget) budget.set_trials(*options.budget);
  if (!options.budget && !options.time && !options.patience && options.strategy != "exhaustive") {
    if (options.strategy == "auto") {
      budget.set_until_converged(true);
    } else {
      budget.set_trials(kDefaultBudget);
    }
  }
  budget.set_launch_limit_s(parse_seconds(options.timeout, "--timeout"));
  budget.set_compile_limit_s(parse_seconds(options.compile_timeout, "--compile-timeout"));
  budget.set_submission(random_token());
  return budget;
}

// Loads the problem at the sizes of --size or --calls, and adds the call counts to `dispatch`. With --calls,
// --size gives the sizes that the file has no column for.
Problem problem_of(const TuneOptions& options, const ProblemFiles& files, wire::Dispatch& dispatch,
                   const Reporter& reporter) {
  ProblemOverrides overrides{.verify = !options.no_verify, .method = parse_method(options.method)};
  if (!options.calls) {
    overrides.sizes = parse_sizes(options.sizes);
    return load_problem(files, overrides);
  }

  const Sizes base = with_changes(load_problem(files, {.reads_data = false}).main_size,
                                  parse_one_size(options.sizes), Place{"--size"});
  ProblemFiles file = ProblemFiles::on_disk(*options.calls);
  const Calls calls = read_calls(*file.get(file.main(), Place{*options.calls}, kMaxCallsBytes).contents,
                                 *options.calls, base);
  if (!calls.ignored_columns.empty()) {
    reporter.warn(printable(fmt::format("{}: neither sizes nor counts, and so ignored: {}", *options.calls,
                                        fmt::join(calls.ignored_columns, ", "))));
  }
  for (const auto& [sizes, count] : calls.counts) {
    overrides.sizes.push_back(sizes);
    dispatch.add_calls(count);
  }
  return load_problem(files, overrides);
}

}  // namespace

Submission::Submission(const TuneOptions& options, const std::vector<ChosenDevice>& devices,
                       const std::function<StoreReader&()>& store, const Reporter& reporter) {
  wire::Dispatch& dispatch = *message.mutable_dispatch();
  const auto files = [&] { return problem_files(options, devices, store); };
  problem = options.recheck ? problem_to_recheck(options, devices, files, store(), dispatch)
                            : problem_of(options, files(), dispatch, reporter);
  require_recorded_sizes(problem, devices);
  if (options.portfolio) {
    dispatch.set_max_variants(*options.portfolio);
    dispatch.set_is_off(*options.portfolio == 0);
  }
  if (options.origin) problem.files.origin = options.origin;
  *message.mutable_problem() = to_wire(problem);
  warn_of_source(problem, reporter);

  wire::SearchSpec& search = *message.mutable_search();
  search.set_strategy(find_strategy(options.strategy).name);
  search.set_seed(options.seed);
  if (options.window) search.set_window(*options.window);
  search.set_warm_start(!options.no_warm_start);
  for (const ChosenDevice& device : suited_to(problem, devices))
    *search.add_devices() = to_wire(device.descriptor);
  *message.mutable_budget() = budget_of(options);
  search.set_recheck(options.recheck);
  if (options.fresh || options.recheck) message.set_fresh_token(random_token());
}

void warn_of_takeover(const Problem& problem, StoreReader& store, const Reporter& reporter) {
  const std::optional<wire::CurrentSource> current = store.current_source(problem.name);
  if (!current || !source_in(*current).exists() || problem.space_only()) return;
  const std::optional<wire::Problem> record = store.find_problem_record(current->problem_hash());
  if (!record) return;
  // A problem that came in a bundle, or from an older release, records only the name of its file.
  const bool is_same_file = record->origin().empty() ? record->main() == problem.files.main()
                                                     : record->origin() == problem.files.origin;
  if (is_same_file) return;
  reporter.warn(
      printable(fmt::format("{} takes over the name '{}' from {}: once it has finished, `best "
                            "{}` and bundles answer for it. To keep both, "
                            "give one another `name`",
                            origin_of(problem.files), problem.name,
                            record->origin().empty() ? record->main() : record->origin(), problem.name)));
}

}  // namespace tunefarm::app
