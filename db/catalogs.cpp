#include "db/catalogs.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "choice/freshness.h"
#include "choice/wrong_results.h"
#include "common/hardware/identity.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "db/measurements.h"
#include "db/stored_rules.h"
#include "problem/verification.h"

namespace tunefarm {
namespace {

template <class Record>
bool is_same_place(const Record& a, const Record& b) {
  return a.source_hash == b.source_hash && a.sizes == b.sizes &&
         a.device.device_class() == b.device.device_class();
}

// Updates the vendor, type and generation of stored descriptors by the current identification rules. It
// caches the results, because many records share a descriptor and the rules are slow to match.
class Reidentifier {
 public:
  void update(Descriptor& device) {
    const auto [entry, is_new] = seen_.try_emplace(device.device_class() + device.label());
    if (is_new) entry->second = reidentified(device);
    device.vendor = entry->second.vendor;
    device.type = entry->second.type;
    device.generation = entry->second.generation;
  }

 private:
  std::map<std::string, Descriptor> seen_;
};

// Fills in the rules hash of profiles and portfolios that lack one. Only records of the current source need
// it, as no others are compared by their rules. If a record's own problem is gone, as an imported record's
// is, the store's current problem is used.
void recall_rules(Catalog& catalog, StoreReader& store, const wire::CurrentSource& current,
                  bool has_current_problem) {
  StoredVerificationRules rules(store);
  const auto current_rules = [&]() -> std::optional<std::string> {
    if (has_current_problem) return catalog.problem->rules_hash;
    return source_in(current) == catalog.source_hash ? rules.of_problem(current.problem_hash())
                                                     : std::nullopt;
  };
  const auto lacks_rules = [&](const auto& record) {
    return record.source_hash.exists() && record.source_hash == catalog.source_hash &&
           !record.verification.rules_hash;
  };
  for (Profile& profile : catalog.profiles) {
    if (lacks_rules(profile) && profile.problem_hash != current.problem_hash())
      profile.verification.rules_hash = rules.of_problem(profile.problem_hash);
    if (lacks_rules(profile)) profile.verification.rules_hash = current_rules();
  }
  for (Portfolio& portfolio : catalog.portfolios) {
    if (lacks_rules(portfolio)) portfolio.verification.rules_hash = rules.of_campaign(portfolio.campaign);
    if (lacks_rules(portfolio)) portfolio.verification.rules_hash = current_rules();
  }
}

// Updates the catalog's data hashes from the current problem's files, for every size in the catalog: a data
// file may also serve sizes at which the current problem was not tuned.
void take_data_hashes(Catalog& catalog, const wire::Problem& current) {
  std::map<std::string, std::string> file_hashes;
  for (const wire::Problem::File& file : current.files()) file_hashes[file.path()] = file.hash();
  for (auto& [sizes, data_hash] : catalog.data_hashes) {
    if (std::optional<std::string> todays = data_hash_at(*catalog.problem, sizes, file_hashes))
      data_hash = std::move(todays);
  }
}

void set_measurements(Catalog& catalog, StoreReader& store, std::vector<wire::Run> runs) {
  catalog.measurements = read_measurements(store, std::move(runs));
  keep_checked(catalog.measurements);
  Reidentifier today;
  for (Measurements& measured : catalog.measurements) today.update(measured.device);
}

// Takes each imported profile for which the store has none, which is verified while the store's is not, or
// which is newer, no less verified, and has beaten the store's winner in a race. The loser goes to the
// history.
void merge_profiles(StoreReader& store, const Catalog& theirs, int64_t now, Batch& batch, Merged& merged) {
  for (const Profile& profile : theirs.profiles) {
    const std::optional<Profile> ours =
        store.find_profile(theirs.name, profile.source_hash, profile.device, profile.sizes);
    const auto is_ours = [&](const Profile::Candidate& runner_up) {
      return config_key(runner_up.config) == config_key(ours->config);
    };
    if (ours && profile.verified && !ours->verified) {
      batch.retire(*ours, now, "an imported profile is verified, and this one is not");
      batch.profiles.push_back(profile);
      ++merged.added;
    } else if (ours && config_key(ours->config) == config_key(profile.config)) {
      ++merged.known;
    } else if (!ours || (std::ranges::any_of(profile.runners_up, is_ours) &&
                         profile.finished_at > ours->finished_at && profile.verified >= ours->verified)) {
      if (ours) batch.retire(*ours, now, "an imported profile had beaten it side by side");
      batch.profiles.push_back(profile);
      ++merged.added;
    } else {
      batch.retire(profile, now, "it was imported, and has not beaten the store's own side by side");
      ++merged.outranked;
    }
  }
}

// Takes each imported portfolio that is new, or is verified while the store's is not.
void merge_portfolios(StoreReader& store, const Catalog& theirs, Batch& batch, Merged& merged) {
  std::map<std::string, Portfolio> ours;
  for (const Portfolio& portfolio : store.portfolios_of(theirs.name)) ours[portfolio.id()] = portfolio;
  for (const Portfolio& portfolio : theirs.portfolios) {
    const auto found = ours.find(portfolio.id());
    const bool is_taken = found == ours.end() || (portfolio.verified && !found->second.verified);
    if (is_taken) batch.portfolios.push_back(portfolio);
    ++(is_taken                                       ? merged.added
       : found->second.variants == portfolio.variants ? merged.known
                                                      : merged.outranked);
  }
}

// Takes imported pins only for models that have no profile or pin here, so that another lab never overrules
// what this one has measured or pinned.
void merge_pins(StoreReader& store, const Catalog& theirs, Batch& batch, Merged& merged) {
  const std::vector<Pin> pins = store.pins_of(theirs.name);
  std::vector<Profile> spoken_for = store.profiles_of(theirs.name);
  for (const Pin& pin : pins) spoken_for.push_back(pin.profile);
  for (const Pin& pin : theirs.pins) {
    const auto is_of_model = [&](const Profile& ours) {
      return may_be_same_model(ours.device, pin.profile.device);
    };
    const bool is_known = std::ranges::any_of(pins, [&](const Pin& ours) {
      return is_same_place(ours.profile, pin.profile) && ours.profile.config == pin.profile.config;
    });
    const bool is_free = std::ranges::none_of(spoken_for, is_of_model);
    if (is_free) batch.pins.push_back(pin);
    ++(is_free ? merged.added : is_known ? merged.known : merged.outranked);
  }
}

// Returns whether an imported entry knows of a fault that our own results for it could not show.
bool reveals_fault(const Measurements::Entry& theirs, const Measurements::Entry& ours) {
  return ours.status == Status::kOk && (theirs.hazard || (theirs.has_failed_sizes() && !ours.check));
}

// Adds the imported measurements that the store lacks. They are dated no later than the store's own, so that
// they overrule no local result.
void merge_measurements(RedisStore& store, const Catalog& theirs) {
  const std::vector<Measurements> all_ours = read_measurements(store, store.runs_of(theirs.name));
  for (Measurements news : theirs.measurements) {
    std::map<std::string, const Measurements::Entry*> known;
    for (const Measurements& ours : all_ours) {
      if (!is_same_place(ours, news) || ours.recipe_hash != news.recipe_hash ||

          (ours.verification != news.verification && ours.verification != Verification()) ||
          ours.verified < news.verified)
        continue;
      news.measured_at = std::min(news.measured_at, ours.measured_at);
      for (const Measurements::Entry& entry : ours.entries) known[config_key(entry.config)] = &entry;
    }
    std::erase_if(news.entries, [&](const Measurements::Entry& entry) {
      const auto ours = known.find(config_key(entry.config));
      return ours != known.end() && !reveals_fault(entry, *ours->second);
    });
    if (news.entries.empty()) continue;
    Batch batch;
    const std::string run = add_measurements(batch, theirs.name, news);
    store.commit_unless_logged(run, batch);
  }
}

// Returns the hazards that these runs have found, with the checks of those configurations, as they may
// overrule a hazard that is stale.
std::vector<Measurements> hazards_in(StoreReader& store, std::vector<wire::Run> runs) {
  std::vector<wire::Run> suspects = runs;
  std::erase_if(suspects, std::not_fn(&wire::Run::has_wrong_result));
  std::set<std::string> configs;
  for (const Measurements& measured : read_measurements(store, std::move(suspects))) {
    for (const Measurements::Entry& entry : measured.entries) {
      if (entry.hazard) configs.insert(config_key(entry.config));
    }
  }
  if (configs.empty()) return {};

  std::vector<Measurements> all = read_measurements(store, std::move(runs));
  for (Measurements& measured : all) {
    std::erase_if(measured.entries, [&](const Measurements::Entry& entry) {
      return !entry.hazard && !(entry.is_checked && configs.contains(config_key(entry.config)));
    });
  }
  return all;
}

}  // namespace

std::optional<wire::Problem> files_of(StoreReader& store, const Catalog& catalog, bool with_data) {
  if (!catalog.source_hash.exists()) return std::nullopt;
  const wire::CurrentSource current = store.current_source(catalog.name).value_or(wire::CurrentSource());
  std::optional<std::string> hash;
  if (source_in(current) == catalog.source_hash) hash = unless_empty(current.problem_hash());
  for (const Profile& profile : catalog.profiles) {
    if (!hash && profile.source_hash == catalog.source_hash) hash = unless_empty(profile.problem_hash);
  }
  return hash ? store.find_problem(*hash, with_data) : std::nullopt;
}

bool may_have_wrong_result(const wire::Run& run) {
  return source_in(run).exists() && (!run.has_has_wrong_result() || run.has_wrong_result());
}

bool has_results(StoreReader& store, const std::string& name) {
  return store.current_source(name) || !store.leaders_of(name).empty();
}

void throw_no_profile(StoreReader& store, const std::string& name) {
  throw std::runtime_error(fmt::format("no profile, until `tunefarm tune` makes one: {}",
                                       unknown_name("problem", name, store.problem_names())));
}

Catalog read_catalog(StoreReader& store, const std::string& name, std::shared_ptr<const Problem> problem) {
  const std::vector<wire::Leader> leaders = store.leaders_of(name);
  std::optional<wire::CurrentSource> current = store.current_source(name);
  if (!current && leaders.empty()) throw_no_profile(store, name);
  // Until a source has finished tuning, the one that is being tuned counts as current.
  if (!leaders.empty() &&
      (!current || (!source_in(*current).exists() && source_in(leaders[0].profile()).exists()))) {
    current.emplace().set_source_hash(source_in(leaders[0].profile()).stored());
    *current->mutable_main_size() = leaders[0].main_size();
  }

  Catalog catalog{name,
                  source_in(*current),
                  sizes_from(current->main_size()),
                  nullptr,
                  store.profiles_of(name),
                  store.portfolios_of(name),
                  store.pins_of(name)};
  for (const wire::Leader& leader : leaders)
    catalog.profiles.emplace_back(from_wire(leader.profile())).is_finished = false;
  Reidentifier today;
  for (Profile& profile : catalog.profiles) today.update(profile.device);
  for (Portfolio& portfolio : catalog.portfolios) today.update(portfolio.device);
  for (Pin& pin : catalog.pins) today.update(pin.profile.device);

  catalog.problem = std::move(problem);
  const auto files = catalog.problem ? std::nullopt : files_of(store, catalog, /*with_data=*/false);
  if (files) catalog.problem = std::make_shared<const Problem>(from_wire(*files, /*reads_data=*/false));
  if (catalog.problem) {
    catalog.source_hash = catalog.problem->source_hash;
    catalog.main_size = catalog.problem->main_size;
    catalog.origin = origin_of(catalog.problem->files);
    recall_rules(catalog, store, *current, files.has_value());
    assume_newest_data(catalog);
    if (files) take_data_hashes(catalog, *files);
  }
  return catalog;
}

void add_measurements_to(Catalog& catalog, StoreReader& store) {
  set_measurements(catalog, store, store.runs_of(catalog.name));
}

void prepare_listing(Catalog& catalog, StoreReader& store) {
  std::vector<wire::Run> runs = store.runs_of(catalog.name);
  if (catalog.pins.empty() && std::ranges::none_of(runs, may_have_wrong_result)) return;
  set_measurements(catalog, store, std::move(runs));
  replace_wrong_winners(catalog);
}

Choice choose_from_store(Catalog& catalog, StoreReader& store, const Question& question) {
  std::vector<wire::Run> runs = store.runs_of(catalog.name);
  Choice choice = choose(catalog, question);
  if (needs_no_measurements(choice) && std::ranges::none_of(runs, may_have_wrong_result)) return choice;
  set_measurements(catalog, store, std::move(runs));
  return choose(catalog, question);
}

std::optional<Catalog> catalog_of_wrong_results(StoreReader& store, const Problem& problem,
                                                const std::function<bool(const wire::Run&)>& is_wanted) {
  std::vector<wire::Run> runs;
  std::vector<wire::Run> others;
  for (wire::Run& run : store.runs_of(problem.name)) {
    if (source_in(run) == problem.source_hash) (is_wanted(run) ? runs : others).push_back(std::move(run));
  }
  std::vector<Measurements> hazards = hazards_in(store, std::move(others));
  if (hazards.empty() && std::ranges::none_of(runs, may_have_wrong_result)) return std::nullopt;
  Catalog catalog{.name = problem.name,
                  .source_hash = problem.source_hash,
                  .main_size = problem.main_size,
                  .problem = std::shared_ptr<const Problem>(std::shared_ptr<void>(), &problem),
                  .measurements = read_measurements(store, std::move(runs))};
  std::ranges::move(hazards, std::back_inserter(catalog.measurements));
  for (const Sizes& sizes : problem.sizes)
    catalog.data_hashes[sizes] = verification_of(problem, sizes).data_hash;
  return catalog;
}

std::optional<Profile> stored_profile_of(StoreReader& store, const std::string& name, const wire::Run& run,
                                         const Config& winner) {
  std::optional<Profile> profile =
      store.find_profile(name, source_in(run), from_wire(run.device()), sizes_from(run.sizes()));
  if (!profile || config_key(profile->config) != config_key(winner) ||
      profile->recipe_hash != unless_empty(run.recipe_hash()) ||
      profile->verification != from_wire(run.verification())) {
    return std::nullopt;
  }
  const bool was_compared = profile->verified || (profile->assurance && profile->assurance->doubt);
  return was_compared == run.verified() ? profile : std::nullopt;
}

std::string origin_of(const ProblemFiles& files) { return files.origin.value_or(files.main()); }

std::vector<Pin> stored_pins(StoreReader& store, const std::string& name, const Descriptor& device) {
  std::vector<Pin> pins = store.pins_of(name);
  std::erase_if(pins, [&](const Pin& pin) {
    const Descriptor& pinned = pin.profile.device;
    return pinned.realm() != device.realm() || !may_be_same_model(reidentified(pinned), device);
  });
  return pins;
}

Merged merge_catalog(RedisStore& store, const Catalog& theirs, int64_t now, bool takes_source) {
  merge_measurements(store, theirs);
  Batch batch;
  Merged merged;
  merge_profiles(store, theirs, now, batch, merged);
  merge_portfolios(store, theirs, batch, merged);
  merge_pins(store, theirs, batch, merged);
  if ((takes_source && theirs.problem) ||
      !source_in(store.current_source(theirs.name).value_or(wire::CurrentSource())).exists()) {
    wire::CurrentSource& current =
        batch.current_sources.emplace_back(theirs.name, wire::CurrentSource()).second;
    current.set_source_hash(theirs.source_hash.stored());
    *current.mutable_main_size() = to_wire(theirs.main_size);
    if (theirs.problem) {
      current.set_problem_hash(theirs.problem->hash);
      batch.problems.emplace_back(theirs.problem->hash, to_wire(*theirs.problem));
    }
  }
  store.commit_unfenced(batch);
  return merged;
}

}  // namespace tunefarm
