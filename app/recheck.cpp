#include "app/recheck.h"

#include <fmt/format.h>

#include <set>

#include "app/builtin_backend.h"
#include "app/catalog_lookup.h"
#include "common/hardware/identity.h"
#include "common/wire/convert.h"
#include "db/catalogs.h"

namespace tunefarm::app {
namespace {

Problem problem_from_store(StoreReader& store, const std::string& name, const Method& method) {
  const std::optional<wire::Problem> whole =
      files_of(store, open_catalog(store, name, method), /*with_data=*/true);
  if (!whole)
    throw InputError(Place{"PROBLEM"},
                     fmt::format("the store lacks the files of '{}'; give its problem file", name));

  try {
    return from_wire(*whole);
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}. A bundle leaves data files out; give the problem's own file", error.what()));
  }
}

// Loads the current version of the problem: from its files or the built-in problems, or else from the store.
Problem todays_problem(const TuneOptions& options, const std::function<ProblemFiles()>& files,
                       StoreReader& store) {
  const std::optional<std::string>& name = options.problem.name_or_path;
  const Method method = parse_method(options.method);
  if (!name || names_a_file(*name) || means_todays_builtin(*name, store) ||
      std::filesystem::is_regular_file(*name))
    return load_problem(files(), {.verify = !options.no_verify, .method = method});

  Problem problem = problem_from_store(store, *name, method);
  problem.overrides.verify = problem.overrides.verify && !options.no_verify;
  return problem;
}

// Returns whether a stored result on `other` is one that these devices can recheck with today's problem.
bool can_recheck(const Problem& today, const std::vector<ChosenDevice>& devices, const Descriptor& other,
                 const Sizes& sizes) {
  const auto is_model = [&](const ChosenDevice& device) {
    return may_be_same_model(device.descriptor, other) && device.descriptor.realm() == other.realm();
  };
  return std::ranges::equal(sizes, today.main_size, {}, &Sizes::value_type::first,
                            &Sizes::value_type::first) &&
         (devices.empty() ? other.backend != kImportBackend : std::ranges::any_of(devices, is_model));
}

std::set<Sizes> sizes_to_recheck(const TuneOptions& options, const Problem& today,
                                 const std::vector<ChosenDevice>& devices, StoreReader& store) {
  std::set<Sizes> sizes;
  for (const Sizes& changes : parse_sizes(options.sizes))
    sizes.insert(with_changes(today.main_size, changes, Place{"--size"}));
  for (const Profile& profile :
       options.sizes.empty() ? store.profiles_of(today.name) : std::vector<Profile>()) {
    if (can_recheck(today, devices, profile.device, profile.sizes)) sizes.insert(profile.sizes);
  }
  if (sizes.empty()) {
    throw std::runtime_error(
        fmt::format("nothing to recheck: '{}' has no profile{}. Run `tunefarm tune` first", today.name,
                    devices.empty() ? "" : " of this model"));
  }
  return sizes;
}

// Returns the dispatch that rebuilds a stored portfolio. It is off unless one is stored and all of its sizes
// are rechecked.
wire::Dispatch dispatch_to_rebuild(const Problem& today, const std::set<Sizes>& sizes,
                                   const std::vector<ChosenDevice>& devices, StoreReader& store) {
  wire::Dispatch dispatch;
  dispatch.set_is_off(true);
  for (const Portfolio& portfolio : store.portfolios_of(today.name)) {
    std::map<Sizes, double> calls;
    for (const Portfolio::TunedSize& size : portfolio.sizes) calls[size.sizes] = size.calls.value_or(0);
    const auto is_rechecked = [&](const auto& entry) { return sizes.contains(entry.first); };
    if (!can_recheck(today, devices, portfolio.device, portfolio.sizes[0].sizes) ||
        !std::ranges::all_of(calls, is_rechecked))
      continue;
    dispatch.set_is_off(false);
    const std::optional<wire::Campaign> maker = store.find_campaign(portfolio.campaign);
    dispatch.set_max_variants(maker ? maker->dispatch().max_variants()
                                    : static_cast<uint32_t>(portfolio.variants.size()));
    for (const Sizes& each : portfolio.sizes[0].calls ? sizes : std::set<Sizes>())
      dispatch.add_calls(calls[each]);
    break;
  }
  return dispatch;
}

}  // namespace

Problem problem_to_recheck(const TuneOptions& options, const std::vector<ChosenDevice>& devices,
                           const std::function<ProblemFiles()>& files, StoreReader& store,
                           wire::Dispatch& dispatch) {
  const Problem today = todays_problem(options, files, store);
  const std::set<Sizes> sizes = sizes_to_recheck(options, today, devices, store);
  dispatch = dispatch_to_rebuild(today, sizes, devices, store);
  return load_problem(today.files, {.sizes = {sizes.begin(), sizes.end()},
                                    .verify = today.overrides.verify,
                                    .method = today.overrides.method});
}

}  // namespace tunefarm::app
