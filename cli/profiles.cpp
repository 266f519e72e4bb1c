#include <fmt/format.h>

#include "choice/bundle.h"
#include "cli/asking.h"
#include "cli/flag_values.h"
#include "common/wire/convert.h"
#include "db/catalogs.h"
#include "views/json.h"
#include "views/listing.h"
#include "views/portfolio_view.h"
#include "views/table.h"

namespace tunefarm::cli {
namespace {

void print_listing_as_json(const std::vector<Listed>& listed, const std::vector<Portfolio>& portfolios) {
  Json document{{"profiles", Json::array()}, {"portfolios", Json::array()}};
  for (const Listed& each : listed) document["profiles"].push_back(json_of(each));
  for (const Portfolio& portfolio : portfolios) {
    document["portfolios"]
        .emplace_back(Json{{"problem", portfolio.name}, {"device", json_of(portfolio.device)}})
        .update(json_of(portfolio));
  }
  print_json(document);
}

void print_listing(const std::vector<Listed>& listed, const std::vector<Portfolio>& portfolios) {
  std::vector<Row> rows{{"problem", "device", "back end", "size", "state", "time", "metrics", "since",
                         "configuration", "note"}};
  for (const auto& [profile, state, notes] : listed) {
    rows.push_back({profile.name, profile.device.label(), profile.device.backend, to_string(profile.sizes),
                    state + (state == "retired" || notes.empty() ? "" : ", STALE"),
                    profile.timing.time_ms > 0 ? format_milliseconds(profile.timing.time_ms) : "",
                    to_string(profile.timing.metrics), format_moment(profile.finished_at),
                    to_string(profile.config), fmt::format("{}", fmt::join(notes, "; "))});
  }
  fmt::print("{}", listed.empty() ? "No profiles.\n" : format_table(rows));
  for (const Portfolio& portfolio : portfolios) fmt::print("\n{}", format_portfolio(portfolio));
}

}  // namespace

int run_profiles(const ProfilesFlags& flags) {
  const DeviceFilter filter(flags.device, flags.backend);
  const Sizes sizes = parse_one_size(flags.sizes);
  const ReadAccess access(flags.store);
  StoreReader& store = access.store();

  std::vector<Listed> listed;
  std::vector<Portfolio> portfolios;
  Sizes known_sizes;
  for (const std::string& name :
       flags.name.empty() ? store.problem_names() : std::vector{filter.name_for(store, flags.name)}) {
    Catalog catalog = open_catalog(store, name);
    prepare_listing(catalog, store);
    for (const Profile& profile : catalog.profiles)
      known_sizes.insert(profile.sizes.begin(), profile.sizes.end());
    known_sizes.insert(catalog.main_size.begin(), catalog.main_size.end());
    filter.apply(catalog);
    for (Listed& each : list_profiles(catalog, filter.device())) {
      if (!flags.stale || !each.notes.empty()) listed.push_back(std::move(each));
    }
    for (const wire::Retired& retired :
         flags.history ? store.history_of(catalog.name) : std::vector<wire::Retired>()) {
      if (!filter.passes(from_wire(retired.profile().device()))) continue;
      listed.push_back({from_wire(retired.profile()),
                        "retired",
                        {format_moment(retired.retired_at()) + ": " + retired.reason()}});
    }
    for (Portfolio& portfolio : catalog.portfolios) {
      if (!flags.stale && sizes.empty() && portfolio.source_hash == catalog.source_hash)
        portfolios.push_back(std::move(portfolio));
    }
  }

  with_changes(known_sizes, sizes, Place{"--size"});  // refuses a name that no problem has
  std::erase_if(listed,
                [&](const Listed& each) { return !std::ranges::includes(each.profile.sizes, sizes); });
  (flags.json ? print_listing_as_json : print_listing)(listed, portfolios);
  return 0;
}

}  // namespace tunefarm::cli
