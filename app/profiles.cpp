#include "app/profiles.h"

#include "app/catalog_lookup.h"
#include "app/option_values.h"
#include "app/store_access.h"
#include "common/wire/convert.h"
#include "db/catalogs.h"

namespace tunefarm::app {
namespace {

void add_retired(StoreReader& store, const std::string& name, const DeviceFilter& filter,
                 std::vector<Listed>& listed) {
  for (const wire::Retired& retired : store.history_of(name)) {
    if (!filter.passes(from_wire(retired.profile().device()))) continue;
    listed.push_back(
        {from_wire(retired.profile()), Listed::State::kRetired, {retired.reason()}, retired.retired_at()});
  }
}

}  // namespace

ProfileList find_profiles(const ProfilesOptions& options, const Reporter& reporter) {
  const DeviceFilter filter(options.device, options.backend);
  const Sizes sizes = parse_one_size(options.sizes);
  const ReadAccess access(options.store, reporter);
  StoreReader& store = access.store();

  std::vector<Listed> listed;
  std::vector<Portfolio> portfolios;
  Sizes known_sizes;
  for (const std::string& name :
       options.name ? filter.all_names_for(store, *options.name) : store.problem_names()) {
    Catalog catalog = open_catalog(store, name);
    prepare_listing(catalog, store);
    for (const Profile& profile : catalog.profiles)
      known_sizes.insert(profile.sizes.begin(), profile.sizes.end());
    known_sizes.insert(catalog.main_size.begin(), catalog.main_size.end());
    filter.apply(catalog);
    for (Listed& each : list_profiles(catalog, filter.device())) {
      if (!options.stale || !each.notes.empty()) listed.push_back(std::move(each));
    }
    if (options.history) add_retired(store, catalog.name, filter, listed);
    for (Portfolio& portfolio : catalog.portfolios) {
      if (!options.stale && sizes.empty() && portfolio.source_hash == catalog.source_hash)
        portfolios.push_back(std::move(portfolio));
    }
  }

  with_changes(known_sizes, sizes, Place{"--size"});  // refuses a name that no problem has
  std::erase_if(listed,
                [&](const Listed& each) { return !std::ranges::includes(each.profile.sizes, sizes); });
  return {std::move(listed), std::move(portfolios)};
}

}  // namespace tunefarm::app
