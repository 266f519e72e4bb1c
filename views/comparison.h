#pragma once

#include <optional>
#include <string>
#include <vector>

#include "choice/catalog.h"
#include "common/json_value.h"
#include "views/campaigns.h"

// What got faster or slower between two sets of winners.
namespace tunefarm {

struct Winner {
  std::string problem;
  Descriptor device;
  Sizes sizes;
  Config config;
  std::optional<Timing> timing;  // nothing where every variant failed
};

// Throws InputError where one of its searches is unfinished.
std::vector<Winner> winners_of(StoreReader& store, const StoredCampaign& campaign);
// Of each problem's current source, and of each model's newest driver.
std::vector<Winner> winners_of(const std::vector<Catalog>& catalogs);

struct Change {
  enum class Verdict : uint8_t { kSame, kFaster, kSlower, kBroken, kMended, kOnlyBefore, kOnlyAfter };

  std::optional<Winner> before;
  std::optional<Winner> after;
  Verdict verdict = Verdict::kSame;
  std::optional<double> ratio;  // of the objective, after over before

  [[nodiscard]] const Winner& either() const { return before ? *before : after.value(); }
  [[nodiscard]] bool is_worse() const { return verdict == Verdict::kSlower || verdict == Verdict::kBroken; }
};

// Winners are paired by model and size, and by problem unless each side has one. A change counts where it
// passes `threshold`, a share, and the two intervals do not meet.
std::vector<Change> compare(const std::vector<Winner>& before, const std::vector<Winner>& after,
                            double threshold);

Json json_of(const std::vector<Change>& changes);
std::string changes_table(const std::vector<Change>& changes);

}  // namespace tunefarm
