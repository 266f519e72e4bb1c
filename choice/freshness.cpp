#include "choice/freshness.h"

#include <fmt/core.h>

namespace tunefarm {

std::vector<std::string> source_changes(const Catalog& catalog, const std::string& source_hash,
                                        const std::string& recipe_hash) {
  if (source_hash.empty()) return {};
  if (source_hash != catalog.source_hash) {
    return {fmt::format("kernel source: tuned with {:.8}, now {:.8}", source_hash, catalog.source_hash)};
  }
  if (recipe_hash.empty() || !catalog.problem || recipe_hash == catalog.problem->recipe_hash) return {};
  return {"problem file: its compiler options, defines, arguments or launches have changed"};
}

std::vector<std::string> driver_changes(const Descriptor& then, const Descriptor& now) {
  const bool was_only_described = then.backend.empty();
  if (was_only_described || then.device_class() == now.device_class()) return {};
  if (now.is_replay()) {
    return then.is_replay() ? std::vector<std::string>{"recording: tuned on another one of this model"}
                            : std::vector<std::string>();
  }
  if (then.backend == kImportBackend) return {"driver and compiler: unknown, for it was imported"};
  std::vector<std::string> changes;
  const auto compare = [&](const std::string& what, const auto& before, const auto& today) {
    if (before != today) changes.push_back(fmt::format("{}: tuned with '{}', now '{}'", what, before, today));
  };
  compare("back end", then.backend, now.backend);
  compare("driver or compiler", then.driver, now.driver);
  compare("model name", then.model, now.model);
  for (const auto& [name, member] : named_limits()) compare(name, then.limits.*member, now.limits.*member);
  return changes;
}

}  // namespace tunefarm
