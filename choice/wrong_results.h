#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "choice/catalog.h"

namespace tunefarm {

// The configurations that a catalog's measurements show to be wrong. Such a configuration is never an answer:
// a wrong result counts at every size and on every device. It stops counting only where
//   - the problem's constraints now rule the configuration out at that size;
//   - the problem has changed since, or that model's driver has, and it has passed its checks anew; or
//   - it was on another model, and the asking model has verified the configuration itself. Otherwise one
//     faulty machine, or a kernel that needs one vendor's warp size, would take every device's winner.
// A hazard, such as a race, is a fault of the code that a passed check does not disprove. It counts on
// hardware even if a simulated device found it, until the problem allows it or the code changes. After a
// change to how the problem is verified, it yields to a new check in the realm in which it was found.
class WrongResults {
 public:
  // Whether an answer rests on the asking model's own results, or is borrowed from other models.
  enum class Use : uint8_t { kOnOwnResults, kBorrowed };

  // The catalog must outlive it. A wrong result on a simulated device counts only if `asking` is simulated,
  // or it is a hazard.
  WrongResults(const Catalog& catalog, Descriptor asking);

  // Returns the measurements that show the configuration to be wrong, or null if none do. For an answer that
  // rests on an earlier source, pass that source's hash, as its wrong results count too.
  [[nodiscard]] const Measurements* find(const Config& config, Use use = Use::kOnOwnResults,
                                         const SourceHash& earlier_source = SourceHash::none()) const;
  // Returns a reason such as "it gave a wrong result when tuned at n=77 on NVIDIA A100".
  static std::string describe(const Measurements& wrong, const Config& config);

 private:
  struct Evidence {
    const Measurements* measured;
    bool is_hazard;  // of the current code
  };

  // Returns whether what was measured on that device counts for the asking one, hazards aside.
  [[nodiscard]] bool speaks_for_asking(const Measurements& measured) const {
    return !measured.device.is_simulated() || asking_.is_simulated();
  }
  // Returns whether the current problem excludes the configuration at the size and device where it was wrong.
  [[nodiscard]] bool is_ruled_out_there(const Config& config, const Measurements& wrong) const;
  // Returns whether a passed check cancels a wrong result, by the rules above.
  [[nodiscard]] bool overrules(const Measurements& check, const Evidence& evidence, Use use) const;

  const Catalog& catalog_;
  Descriptor asking_;
  // Both maps are keyed by config_key().
  std::map<std::string, std::vector<Evidence>> wrong_;
  std::map<std::string, std::vector<const Measurements*>> checks_;  // passed, with the current problem
};

// A profile whose winner is known to be wrong, and the runner-up that replaces it, if any is not wrong too.
struct Disqualification {
  Profile profile;
  std::string reason;
  std::optional<Profile> successor;
};
// Replaces each fresh profile that has a wrong winner by its successor, or removes it if there is none, so
// that a listing or a bundle names what choose() answers. Returns what was replaced or removed.
std::vector<Disqualification> replace_wrong_winners(Catalog& catalog);

}  // namespace tunefarm
