#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "choice/catalog.h"

// What a device should run: the one chain behind `best`, exported headers and the runtime library.
namespace tunefarm {

enum class Match : uint8_t { kExact, kGeneration, kVendor, kType, kCompatibility };
const char* to_string(Match match);

struct Question {
  Descriptor device;
  bool is_described = false;       // by the user, so its driver is not known
  Sizes size_changes;              // to the problem's main size
  bool prefers_portfolio = false;  // to a tuned size's own winner, so that few variants are ever built
  bool must_launch = false;        // only what was measured with the catalog's own source will do
  Sizes limit_changes;             // to the device's, or to those that are assumed for it
};

// It points into its catalog.
struct Answer {
  Config config;
  Match match = Match::kExact;
  Sizes sizes;  // that were asked for
  bool size_was_tuned = false;
  bool is_pinned = false;
  bool verified = false;
  std::vector<std::string> stale;  // how today's driver or source differs from that which was measured
  std::string source_hash;         // with which this model measured it, where the answer rests on that

  const Profile* profile = nullptr;      // where the answer is a winner on this model, or a pin
  const Portfolio* portfolio = nullptr;  // the device's that is nearest to this size
  std::optional<size_t> branch;          // of its rule, where that chose
  std::vector<Descriptor> borrowed_from;
  std::optional<double> worst_slowdown;  // on those; 1 is none
  // 0.1 is 10% slower than this device's own winner at this size would be. Nothing where it is unknown.
  std::optional<double> expected_loss;

  // The measurement that comes nearest to the question, if there is any.
  struct Time {
    double time_ms;
    Descriptor device;
    Sizes sizes;
  };
  std::optional<Time> time;
};

struct Choice {
  struct Step {
    std::string name;
    std::string result;
  };
  std::optional<Answer> answer;
  std::vector<Step> steps;
  Descriptor device;  // that was asked for, with the limits that were applied
  Sizes sizes;
  bool passes_over_pin = false;
};

// Gives the reason why an answer will not do, or no text. The chain then goes on; it offers a configuration
// once.
using Objection = std::function<std::string(const Answer&)>;

// Why no variant of the problem runs on such a device; no text where one may.
std::string why_never_on(const Catalog& catalog, const Descriptor& device);

// Whether choose() can do without the catalog's measurements, having given this without them, provided that
// they hold no wrong result.
bool needs_no_measurements(const Choice& choice);

// Throws InputError for a size that the problem lacks. Threads may share a catalog.
Choice choose(const Catalog& catalog, const Question& question, const Objection& objection = {});

}  // namespace tunefarm
