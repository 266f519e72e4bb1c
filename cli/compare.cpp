#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include "choice/bundle.h"
#include "cli/asking.h"
#include "cli/sharing.h"
#include "common/system.h"
#include "common/text.h"
#include "views/comparison.h"
#include "views/json.h"

namespace tunefarm::cli {

int run_compare(const CompareFlags& flags) {
  std::optional<ReadAccess> access;  // two bundles need no store
  const auto winners_called = [&](const std::string& name) {
    std::error_code missing;
    if (names_a_file(name) || name.find('/') != std::string::npos) {
      if (!std::filesystem::is_regular_file(name, missing))
        throw InputError(Place{name}, "there is no such file");
      return winners_of(read_bundle(read_file(name, kMostBundleBytes + 1), name));
    }
    StoreReader& store = (access ? *access : access.emplace(flags.store)).store();
    const StoredCampaign campaign = campaign_called(store, name);
    if (campaign.id != name) spdlog::info("{} is campaign {}", printable(name), campaign.id);
    return winners_of(store, campaign);
  };
  const std::vector<Winner> before = winners_called(flags.before);
  const std::vector<Change> changes =
      compare(before, winners_called(flags.after), flags.threshold_percent / 100);
  if (std::ranges::none_of(changes, [](const Change& change) { return change.before && change.after; }))
    throw InputError("they have no problem, device and size in common:\n" + changes_table(changes));
  const auto worse = std::ranges::count_if(changes, &Change::is_worse);
  if (flags.json) {
    print_json({{"worse", worse}, {"changes", json_of(changes)}});
  } else {
    fmt::print("{}\n{} got worse by more than {:g}% and the noise.\n", changes_table(changes),
               worse > 0 ? std::to_string(worse) : "Nothing", flags.threshold_percent);
  }
  return worse > 0 ? 1 : 0;
}

}  // namespace tunefarm::cli
