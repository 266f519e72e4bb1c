#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "choice/catalog.h"

namespace tunefarm {

// The configurations that a catalog's measurements show to be wrong. Such a one is never an answer: a wrong
// result counts at every size and on every device. It stops counting only where
//   - the problem's constraints now rule the configuration out at that size;
//   - the problem has changed since, or that model's driver has, and it has passed its checks anew; or
//   - it was on another model, and the asking model has verified the configuration itself. Otherwise one
//     faulty machine, or a kernel that needs one vendor's warp size, would take every device's winner.
class WrongResults {
 public:
  enum class Use : uint8_t { kOnOwnResults, kBorrowed };

  // The catalog must outlive it. What a simulated device found counts only for simulated ones.
  WrongResults(const Catalog& catalog, Descriptor asking);

  // The measurements that show it wrong; null where none do. An answer that rests on an earlier source names
  // it, as that source's wrong results count against it too.
  [[nodiscard]] const Measurements* find(const Config& config, Use use = Use::kOnOwnResults,
                                         const std::string& earlier_source = "") const;
  // "it gave a wrong result at n=77 on NVIDIA A100"
  static std::string describe(const Measurements& wrong);

 private:
  [[nodiscard]] bool is_ruled_out_there(const Config& config, const Measurements& wrong) const;
  [[nodiscard]] bool overrules(const Measurements& check, const Measurements& wrong, Use use) const;

  const Catalog& catalog_;
  Descriptor asking_;
  // Both by config_key().
  std::map<std::string, std::vector<const Measurements*>> wrong_;
  std::map<std::string, std::vector<const Measurements*>> checks_;  // that passed, with today's problem
};

// A profile whose winner is known to be wrong, and the runner-up that takes its place, if one is sound.
struct Disqualification {
  Profile profile;
  std::string reason;
  std::optional<Profile> successor;
};
// Replaces such fresh profiles in the catalog, so that a listing or a bundle names what choose() answers.
std::vector<Disqualification> replace_wrong_winners(Catalog& catalog);

}  // namespace tunefarm
