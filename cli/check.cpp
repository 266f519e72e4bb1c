#include <fmt/format.h>
#include <unistd.h>

#include "backends/registry.h"
#include "cli/flag_values.h"
#include "cli/problem_argument.h"
#include "cli/submission.h"
#include "common/text.h"
#include "search/search.h"
#include "views/json.h"
#include "views/table.h"
#include "worker/supervisor/compile_check.h"

namespace tunefarm::cli {
namespace {

struct Checked {
  Descriptor device;
  std::optional<Outcome> reference;
  std::vector<CompileCheck::Finding> variants;
};

// Returns the first back end that can compile for an architecture without a device.
const BackendTraits& backend_with_architectures() {
  return *std::ranges::find_if(
      backend_traits(), [](const BackendTraits& traits) { return traits.default_architecture.has_value(); });
}

ChosenDevice architecture_named(const std::string& name) {
  for (const std::string& backend : backend_names()) {
    if (const std::optional<FoundDevice> found = backend_called(backend).find_architecture(name))
      return chosen(*found);
  }
  throw InputError(Place{"--arch"}, fmt::format("expected one such as {}, not '{}'",
                                                *backend_with_architectures().default_architecture, name));
}

// Returns the devices and architectures to compile for. If the flags name none, that is this machine's
// device, or the back end's default architecture if there is no device.
std::vector<ChosenDevice> targets_of(const CheckFlags& flags, const Problem& problem) {
  std::vector<ChosenDevice> targets = choose_devices(flags.devices);
  for (const std::string& name : flags.architectures) targets.push_back(architecture_named(name));
  const std::optional<std::string>& usual = find_backend_traits(problem.backend)->default_architecture;
  if (targets.empty() && usual && take_inventory(problem.backend).devices.empty())
    return {architecture_named(*usual)};
  if (targets.empty()) return choose_devices({problem.backend});
  for (const ChosenDevice& target : targets) {
    if (!target.descriptor.runs(problem.backend))
      throw InputError(Place{flags.problem}, target.descriptor.why_not_for(problem.backend));
  }
  return targets;
}

// Compiles the reference, and all configurations or a random sample of them, for one target.
Checked check_for(const CheckFlags& flags, const Problem& problem, const ChosenDevice& target,
                  CompilerPool& pool) {
  constexpr uint64_t kMaxConfigurations = 1'000'000;
  const Space space = space_of(problem, problem.sizes[0], &target.descriptor);
  const Opening opening = opening_of(problem, space);
  check_launches(problem, problem.sizes[0], target.descriptor, space, opening.baseline);
  const Count planned = flags.all ? space.count() : std::min(space.count(), static_cast<Count>(flags.sample));
  if (planned > kMaxConfigurations) {
    throw InputError(Place{flags.all ? "--all" : "--sample"},
                     fmt::format("{:.0f} configurations pass the limit of {}", planned, kMaxConfigurations));
  }

  CompileCheck compile_check(pool, problem, target,
                             parse_seconds(flags.compile_timeout, "--compile-timeout"));
  Checked checked{target.descriptor};
  if (!problem.reference_launches.empty())
    checked.reference = compile_check.of_reference(space.config_at(opening.baseline));

  Search search(space, opening, {flags.all ? "exhaustive" : "random", flags.seed});
  const bool shows_progress = isatty(STDERR_FILENO) != 0;
  checked.variants = compile_check.of_variants(
      [&]() -> std::optional<Config> {
        if ((!flags.all && search.points().size() == flags.sample) || !search.propose({}))
          return std::nullopt;
        return space.config_at(search.points().back());
      },
      [&](size_t done) {
        if (shows_progress) fmt::print(stderr, "\r\033[K{} of {:.0f}", done, planned);
      });
  if (shows_progress) fmt::print(stderr, "\r\033[K");
  return checked;
}

Json finding_json(const Outcome& outcome) {
  Json object{{"status", to_string(outcome.status)},
              {"resources", json_of(outcome.resources)},
              {"compile_ms", outcome.compile_ms}};
  if (!outcome.ok()) object["evidence"] = outcome.evidence;
  return object;
}

Json checked_json(const Problem& problem, const Checked& checked) {
  Json trials = Json::array();
  for (const auto& [config, outcome] : checked.variants)
    trials.emplace_back(Json{{"config", json_of(config)}}).update(finding_json(outcome));
  return {{"device", json_of(checked.device)},
          {"size", json_of(problem.sizes[0])},
          {"reference", checked.reference ? finding_json(*checked.reference) : Json()},
          {"trials", std::move(trials)}};
}

// Tabulates the minimum, median and maximum of each resource that the compiler reports.
std::string resources_table(const std::vector<CompileCheck::Finding>& variants) {
  std::map<std::string, std::vector<std::pair<int64_t, const Config*>>> amounts;
  for (const auto& [config, outcome] : variants) {
    for (const auto& [name, amount] : outcome.resources) amounts[name].emplace_back(amount, &config);
  }
  std::vector<Row> rows{{"resource", "least", "median", "most", "the first with the most"}};
  for (auto& [name, each] : amounts) {
    std::ranges::stable_sort(each, std::greater(), &std::pair<int64_t, const Config*>::first);
    rows.push_back({name, std::to_string(each.back().first), std::to_string(each[each.size() / 2].first),
                    std::to_string(each[0].first),
                    each[0].first > each.back().first ? to_string(*each[0].second) : ""});
  }
  return amounts.empty() ? "" : format_table(rows, 2) + "\n";
}

void print_checked(const Problem& problem, const Checked& checked) {
  std::map<Status, std::pair<size_t, const CompileCheck::Finding*>> by_status;
  for (const CompileCheck::Finding& finding : checked.variants)
    ++by_status.try_emplace(finding.outcome.status, 0, &finding).first->second.first;
  std::string text = fmt::format("{} for {}: {} of {} configurations compile and fit\n\n{}", problem.name,
                                 checked.device.label(), by_status[Status::kOk].first,
                                 checked.variants.size(), resources_table(checked.variants));
  by_status.erase(Status::kOk);
  for (const auto& [status, found] : by_status) {
    text += fmt::format("{} {}; the first, of {}:\n{}\n\n", found.first, to_string(status),
                        to_string(found.second->config), trimmed(found.second->outcome.evidence));
  }
  if (checked.reference && !checked.reference->ok()) {
    text += fmt::format("The reference gives {}:\n{}\n\n", to_string(checked.reference->status),
                        trimmed(checked.reference->evidence));
  }
  fmt::print("{}", printable(text));
}

// Returns whether the reference and at least one variant compile and fit, and no variant fails except by
// exceeding the device's limits, which a space may legitimately do.
bool is_sound(const Checked& checked) {
  size_t fitting = 0;
  for (const CompileCheck::Finding& finding : checked.variants) {
    if (!finding.outcome.ok() && finding.outcome.status != Status::kOverLimits) return false;
    fitting += finding.outcome.ok() ? 1 : 0;
  }
  return fitting > 0 && (!checked.reference || checked.reference->ok());
}

}  // namespace

int run_check(const CheckFlags& flags) {
  ProblemOverrides overrides;
  if (!flags.sizes.empty()) overrides.sizes = {parse_one_size(flags.sizes)};
  const std::string backend = flags.architectures.empty()
                                  ? backend_named(flags.devices)
                                  : architecture_named(flags.architectures[0]).descriptor.backend;
  const Problem problem =
      load_problem(files_named(flags.problem, flags.statement, backend, flags.sizes), overrides);

  if (!problem.why_no_source.empty())
    throw InputError(Place{flags.problem}, problem.why_no_source + ", so there is nothing to compile");
  if (problem.graph)
    throw InputError(Place{flags.problem}, "a module has nothing to compile; `tunefarm space` checks it");
  if (problem.commands)
    throw InputError(Place{flags.problem},
                     "commands are built as they are tuned; `tunefarm space` checks the file");
  warn_of_source(problem);

  CompilerPool pool(flags.compilers.value_or(CompilerPool::usual_size()), flags.store.data_folder());
  Json results = Json::array();
  bool are_all_sound = true;
  for (const ChosenDevice& target : targets_of(flags, problem)) {
    const Checked checked = check_for(flags, problem, target, pool);
    are_all_sound = is_sound(checked) && are_all_sound;
    if (flags.json) {
      results.push_back(checked_json(problem, checked));
    } else {
      print_checked(problem, checked);
    }
  }
  if (flags.json) print_json({{"problem", problem.name}, {"results", std::move(results)}});
  return are_all_sound ? 0 : 1;
}

}  // namespace tunefarm::cli
