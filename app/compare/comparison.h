#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "choice/catalog.h"

// Compares two sets of winners, the sides "before" and "after", to find what got faster, slower or broken.
namespace tunefarm {

// What one side of a comparison has for a problem on one device at one size.
struct Winner {
  std::shared_ptr<const Catalog> catalog;
  Descriptor device;
  Sizes sizes;
  Config config;
  std::optional<Timing> timing;  // nothing where no variant passed
  // Every configuration that an application may run there: the winner, the portfolio's variants and pins.
  std::vector<Config> shipped;
};

// The comparison of the two sides for one problem, device and size. At least one side is present.
struct Change {
  enum class Verdict : uint8_t {
    kSame,
    kFaster,
    kSlower,
    kInconclusive,
    kBroken,
    kUnchecked,
    kMended,
    kOnlyBefore,
    kOnlyAfter
  };
  // A configuration that the first side ships, and that fails with the second.
  struct Failure {
    Config config;
    Status status;
    std::string evidence;
  };

  [[nodiscard]] const Winner& either() const { return before ? *before : after.value(); }
  // Returns whether this change makes the comparison fail.
  [[nodiscard]] bool is_worse() const;

  std::optional<Winner> before;
  std::optional<Winner> after;
  bool is_size_missing = false;  // the second side has this problem and device, but not this size
  std::vector<Failure> failures;
  std::vector<Config> unchecked;  // shipped by the first side, and not checked with the second
  std::vector<std::string> notes;
  // The ratio of the two scores, with its interval, if they were timed side by side.
  std::optional<Timing> raced_ratio;

  // These are set by judge().
  Verdict verdict = Verdict::kSame;
  std::optional<double> ratio;  // of the objective, after over before
};

// Pairs winners by model and size, and also by problem name unless each side has a single problem. A winner
// without a partner gets a Change of its own.
std::vector<Change> pair_winners(const std::vector<Winner>& before, const std::vector<Winner>& after);
// Fills `failures` and `unchecked` from what the second side has measured.
void classify_shipped(Change& change, bool trusts_earlier_checks);
// Sets `verdict` and `ratio`. A change of score counts only if it exceeds `threshold`, a fraction, and is
// inconclusive if noise could explain it.
void judge(Change& change, double threshold);

}  // namespace tunefarm
