#include "cli/recheck.h"

#include <fmt/core.h>

#include <set>

#include "cli/asking.h"
#include "cli/flag_values.h"
#include "common/hardware/identity.h"
#include "common/wire/convert.h"
#include "db/catalogs.h"
#include "kernels/builtin.h"

namespace tunefarm::cli {
namespace {

// Loads the current version of the problem: from its files or the built-in problems, or else from the store.
Problem todays_problem(const TuneFlags& flags, const std::function<ProblemFiles()>& files,
                       StoreReader& store) {
  const std::string& name = flags.problem;
  const Method method = parse_method(flags.method);
  // A stored problem of the user's own may have a built-in one's name.
  const auto is_users_own = [&] {
    const std::optional<wire::CurrentSource> current =
        name == "gemm" ? std::nullopt : store.current_source(name);
    const std::optional<wire::Problem> stored =
        current ? store.find_problem(current->problem_hash(), false) : std::nullopt;
    return stored &&
           (name.find("-strided") != std::string::npos ||
            std::ranges::count(stored->files(), name + "_words.h", &wire::Problem::File::path) == 0);
  };
  if (name.empty() || names_a_file(name) || (is_builtin(name) && !is_users_own()) ||
      std::filesystem::is_regular_file(name))
    return load_problem(files(), {.verify = !flags.no_verify, .method = method});

  const std::optional<wire::Problem> whole =
      files_of(store, open_catalog(store, name, method), /*with_data=*/true);
  if (!whole)
    throw InputError(Place{"PROBLEM"},
                     fmt::format("the store lacks the files of '{}'; give its problem file", name));
  Problem problem = [&] {
    try {
      return from_wire(*whole);
    } catch (const InputError& error) {
      throw InputError(
          fmt::format("{}. A bundle leaves data files out; give the problem's own file", error.what()));
    }
  }();
  problem.overrides.verify = problem.overrides.verify && !flags.no_verify;
  return problem;
}

}  // namespace

Problem problem_to_recheck(const TuneFlags& flags, const std::vector<ChosenDevice>& devices,
                           const std::function<ProblemFiles()>& files, StoreReader& store,
                           wire::Dispatch& dispatch) {
  const Problem today = todays_problem(flags, files, store);
  const auto counts = [&](const Descriptor& other, const Sizes& sizes) {
    const auto is_model = [&](const ChosenDevice& device) {
      return may_be_same_model(device.descriptor, other) && device.descriptor.realm() == other.realm();
    };
    return std::ranges::equal(sizes, today.main_size, {}, &Sizes::value_type::first,
                              &Sizes::value_type::first) &&
           (devices.empty() ? other.backend != kImportBackend : std::ranges::any_of(devices, is_model));
  };

  std::set<Sizes> sizes;
  for (const Sizes& changes : parse_sizes(flags.sizes))
    sizes.insert(with_changes(today.main_size, changes, Place{"--size"}));
  for (const Profile& profile :
       flags.sizes.empty() ? store.profiles_of(today.name) : std::vector<Profile>()) {
    if (counts(profile.device, profile.sizes)) sizes.insert(profile.sizes);
  }
  if (sizes.empty()) {
    throw std::runtime_error(
        fmt::format("nothing to recheck: '{}' has no profile{}. Run `tunefarm tune` first", today.name,
                    devices.empty() ? "" : " of this model"));
  }

  // Rebuild a portfolio only if one is stored and all of its sizes are rechecked.
  dispatch.set_is_off(true);
  for (const Portfolio& portfolio : store.portfolios_of(today.name)) {
    std::map<Sizes, double> calls;
    for (const Portfolio::TunedSize& size : portfolio.sizes) calls[size.sizes] = size.calls.value_or(0);
    const auto is_rechecked = [&](const auto& entry) { return sizes.contains(entry.first); };
    if (!counts(portfolio.device, portfolio.sizes[0].sizes) || !std::ranges::all_of(calls, is_rechecked))
      continue;
    dispatch.set_is_off(false);
    const std::optional<wire::Campaign> maker = store.find_campaign(portfolio.campaign);
    dispatch.set_max_variants(maker ? maker->dispatch().max_variants()
                                    : static_cast<uint32_t>(portfolio.variants.size()));
    for (const Sizes& each : portfolio.sizes[0].calls ? sizes : std::set<Sizes>())
      dispatch.add_calls(calls[each]);
    break;
  }
  return load_problem(today.files, {.sizes = {sizes.begin(), sizes.end()},
                                    .verify = today.overrides.verify,
                                    .method = today.overrides.method});
}

}  // namespace tunefarm::cli
