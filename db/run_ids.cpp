#include "db/run_ids.h"

#include <array>
#include <set>

#include "common/hash.h"
#include "common/wire/convert.h"

namespace tunefarm {

std::string run_id(const std::string& campaign, const std::string& device_class, const Sizes& sizes,
                   RunKind kind) {
  constexpr std::array<const char*, 4> kNames{"recheck", "", "review", "guests"};
  Hasher hasher;
  hasher.add(device_class).add(to_string(sizes));
  if (kind != RunKind::kSearch) hasher.add(kNames.at(static_cast<size_t>(kind)));
  return campaign + ":" + hasher.hex();
}

std::string sibling_id(const wire::Run& run, RunKind kind) {
  return run_id(run.campaign(), from_wire(run.device()).device_class(), sizes_from(run.sizes()), kind);
}

std::vector<wire::Run> main_runs(std::vector<wire::Run> runs) {
  std::set<std::string> ids;
  for (const wire::Run& run : runs) ids.insert(run.id());
  std::erase_if(runs, [&](const wire::Run& run) {
    return run.is_listed() && (run.id() != sibling_id(run, RunKind::kRecheck) ||
                               ids.contains(sibling_id(run, RunKind::kSearch)));
  });
  return runs;
}

}  // namespace tunefarm
