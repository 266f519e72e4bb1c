#include "app/compare/trials.h"

#include <fmt/format.h>

#include "app/device_settings.h"
#include "app/option_values.h"
#include "app/problem_argument.h"
#include "common/backend_traits.h"
#include "common/hardware/identity.h"
#include "common/text.h"
#include "search/problem_space.h"
#include "simulator/gpu.h"

namespace tunefarm::app {
namespace {

std::vector<ChosenDevice> devices_of(const std::string& backend) {
  std::vector<ChosenDevice> devices;
  if (backend == kSimBackend) {
    for (const std::string& name : sim::simulated_names()) devices.push_back(chosen_simulated(name));
  } else if (backend == kCommandBackend) {
    devices = choose_devices({kCommandBackend});
    for (const std::string& real : backend_names())
      std::ranges::copy(devices_of(real), std::back_inserter(devices));
  } else if (find_backend_traits(backend) != nullptr) {
    for (const FoundDevice& found : take_inventory(backend).devices) devices.push_back(chosen(found));
  }
  return devices;
}

Problem load_at(ProblemFiles files, const Catalog& catalog, const Sizes& sizes, bool verifies) {
  const ProblemOverrides& tuned = catalog.problem->overrides;
  return load_problem(std::move(files), {.sizes = {sizes}, .verify = verifies, .method = tuned.method});
}

// Adds the data files of `other` that `files` lacks, because a bundle carries none.
ProblemFiles with_data_of(ProblemFiles files, const ProblemFiles& other) {
  for (const auto& [path, entry] : other.entries()) {
    if (is_data_file(path) && !files.entries().contains(path)) files.add(path, *entry.contents);
  }
  return files;
}

Config default_of(const Problem& problem, const Descriptor& device) {
  const Space space = space_of(problem, problem.sizes.at(0), &device);
  return space.config_at(opening_of(problem, space).baseline);
}

// Adapts an earlier configuration to the problem: a new parameter takes its default, and a removed one is
// dropped. Returns nothing if the problem rules the result out, as no application would then run it.
std::optional<Config> adapted_to(const Problem& problem, const Descriptor& device, const Config& earlier) {
  Config config = default_of(problem, device);
  for (auto& [name, value] : config) {
    if (const auto kept = std::ranges::find(earlier, name, &Config::value_type::first); kept != earlier.end())
      value = kept->second;
  }
  return Fit(problem, problem.sizes.at(0), device).allows(config) ? std::optional(config) : std::nullopt;
}

// Returns the configurations to race for a problem file: A's winner and the file's own winner, where they are
// still valid. If neither is, it returns the default, provided that it passes its check.
std::vector<Config> racers_of_file(Change& change, const Problem& problem, CompareDevice& device) {
  const Space space = space_of(problem, problem.sizes.at(0), &device.descriptor());
  std::vector<Config> racers;
  const std::optional<Config> shipped = adapted_to(problem, device.descriptor(), change.before->config);
  // The stored winner of the same source may lie outside the space, but applications still get it.
  const bool is_still_stored = shipped && change.after->timing && *shipped == change.after->config;
  if (shipped && (space.point_of(*shipped) || is_still_stored)) {
    racers.push_back(*shipped);
  } else if (shipped) {
    change.notes.push_back(to_string(change.before->config) +
                           " is shipped, and B's parameters no longer have its values");
  }

  const bool has_own = change.after->timing &&
                       Fit(problem, problem.sizes.at(0), device.descriptor()).allows(change.after->config);
  if (has_own && !is_still_stored) racers.push_back(change.after->config);
  if (const Config usual = default_of(problem, device.descriptor());
      racers.empty() && device.check({problem, usual}).ok())
    racers.push_back(usual);
  return racers;
}

}  // namespace

CompareTrials::CompareTrials(const CompareOptions& options, FilesOf files_before, FilesOf files_after)
    : options_(options),
      limits_{parse_seconds(options.compile_timeout, "--compile-timeout"),
              parse_seconds(options.timeout, "--timeout")},
      files_before_(std::move(files_before)),
      files_after_(std::move(files_after)),
      named_(choose_devices(options.devices)) {}

const ChosenDevice* CompareTrials::device_like(const Descriptor& wanted, const Problem& problem) {
  if (wanted.is_replay() || wanted.backend == kImportBackend || problem.space_only()) return nullptr;
  const std::string backend =
      wanted.is_simulated() || problem.runs_programs() ? wanted.backend : problem.backend();
  if (named_.empty() && !found_.contains(backend)) found_[backend] = devices_of(backend);
  for (const ChosenDevice& device : suited_to(problem, named_.empty() ? found_[backend] : named_)) {
    const Descriptor& here = device.descriptor;
    if (here.realm() == wanted.realm() && may_be_same_model(here, wanted) && here.runs(problem.backend()))
      return &suited_.emplace_back(device);
  }
  return nullptr;
}

CompareDevice& CompareTrials::open(const ChosenDevice& device) {
  if (!options_.allows_mps) refuse_mps(device.spec);
  if (open_ && open_->descriptor().device_class() == device.descriptor.device_class()) return *open_;
  ChosenDevice confined = device;
  confined.spec.sandbox = options_.sandbox.sandbox_beside(options_.store);
  return open_.emplace(confined, options_.store.data_folder(), limits_);
}

void CompareTrials::complete(Change& change, Racer racer) {
  const bool races = racer != Racer::kNone;
  if (!change.before || !change.after || !change.before->timing || (change.unchecked.empty() && !races))
    return;
  const Catalog& catalog = *change.after->catalog;
  const ChosenDevice* device =
      catalog.problem ? device_like(change.after->device, *catalog.problem) : nullptr;
  if (device == nullptr) {
    change.notes.emplace_back(catalog.problem
                                  ? "this machine has no such device; run `compare` on one that has"
                                  : "B has no source to run");
    return;
  }
  if (catalog.problem->runs_programs() && !options_.allows_commands)
    throw commands_not_allowed(Place{options_.after});

  std::optional<Problem> problem;
  try {
    problem = load_at(files_after_(catalog), catalog, change.after->sizes, /*verifies=*/true);
    default_of(*problem, device->descriptor);
  } catch (const std::runtime_error& error) {
    change.notes.push_back(fmt::format("B cannot be run at this size: {}", error.what()));
    return;
  }
  check_shipped(change, *problem, open(*device));
  if (!races || !change.failures.empty()) return;
  time_both(change, *problem, open(*device),
            racer == Racer::kWinner ? std::vector<Config>{change.after->config}
                                    : racers_of_file(change, *problem, open(*device)));
}

void CompareTrials::check_shipped(Change& change, const Problem& problem, CompareDevice& device) {
  for (const Config& shipped : std::exchange(change.unchecked, {})) {
    const std::optional<Config> config = adapted_to(problem, device.descriptor(), shipped);
    if (!config) {
      change.notes.push_back(to_string(shipped) + " is shipped, and B's constraints rule it out");
    } else if (const Outcome outcome = device.check({problem, *config}); !outcome.ok()) {
      change.failures.push_back({shipped, outcome.status, outcome.evidence});
    }
  }
}

// Races each of B's `racers` against A's winner, and keeps the one with the lowest ratio. If no race
// succeeds, it times B's first racer alone, and A's stored time stands.
void CompareTrials::time_both(Change& change, const Problem& problem, CompareDevice& device,
                              const std::vector<Config>& racers) {
  const double threshold = options_.threshold_percent / 100;
  Winner& before = *change.before;
  Winner& after = *change.after;
  if (racers.empty()) return after.timing.reset();

  // Neither side is verified while it is timed: B has passed its checks, and A may lack its expected outputs.
  const Problem new_source = load_at(problem.files, *after.catalog, after.sizes, /*verifies=*/false);
  std::string obstacle = before.catalog->problem ? "one of the two failed" : "it has no source";
  try {
    for (const Config& racer : before.catalog->problem ? racers : std::vector<Config>()) {
      const Problem old_source = load_at(with_data_of(files_before_(*before.catalog), problem.files),
                                         *before.catalog, before.sizes, /*verifies=*/false);
      const auto race = device.race({old_source, before.config}, {new_source, racer}, threshold);
      if (!race || (change.raced_ratio && change.raced_ratio->time_ms <= race->ratio.time_ms)) continue;
      after.config = racer;
      std::tie(before.timing, after.timing, change.raced_ratio) =
          std::tie(race->before, race->after, race->ratio);
    }
  } catch (const InputError& error) {
    obstacle = error.what();
  }
  if (change.raced_ratio) return;

  change.notes.push_back(
      fmt::format("A could not be timed beside B, so its stored time stands: {}", obstacle));
  after.config = racers[0];
  after.timing = device.measure({new_source, after.config}).timing;
}

}  // namespace tunefarm::app
