#include "db/stored_rules.h"

#include "common/wire/convert.h"

namespace tunefarm {

const std::optional<std::string>& StoredVerificationRules::of_problem(const std::string& problem_hash) {
  const auto [entry, is_new] = by_problem_.try_emplace(problem_hash);
  if (!is_new) return entry->second;
  try {
    if (const std::optional<wire::Problem> files = store_.find_problem(problem_hash, /*with_data=*/false))
      entry->second = from_wire(*files, /*reads_data=*/false).rules_hash;
  } catch (const InputError&) {
    // Its results still stand, with rules that are not known.
  } catch (const MalformedRecord&) {
    // A command that needs this source itself names the damage.
  }
  return entry->second;
}

const std::optional<std::string>& StoredVerificationRules::of_campaign(const std::string& id) {
  const auto [entry, is_new] = by_campaign_.try_emplace(id);
  if (const std::optional<wire::Campaign> campaign = is_new ? store_.find_campaign(id) : std::nullopt)
    entry->second = of_problem(campaign->problem_hash());
  return entry->second;
}

}  // namespace tunefarm
