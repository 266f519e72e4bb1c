#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "choice/catalog.h"

// The fall-back chain, which decides what a device should run, for `best`, exported headers and the runtime
// library. It tries pins, the model's own results, those of similar devices, and last a compatibility kernel.
namespace tunefarm {

// How closely the devices behind an answer match the one that was asked about, closest first.
enum class Match : uint8_t { kExact, kGeneration, kVendor, kType, kCompatibility };
const char* to_string(Match match);

// The device and sizes to choose a configuration for.
struct Question {
  Descriptor device;
  bool is_described = false;       // the user described the device, so its driver is unknown
  Sizes size_changes;              // overrides of the problem's main size
  bool prefers_portfolio = false;  // over a tuned size's own winner, so that few variants are built
  bool must_launch = false;        // use only what was measured with the catalog's own source
  Sizes limit_changes;             // overrides of the device's reported or assumed limits
};

// A chosen configuration, and the evidence for it. It points into its catalog, which must outlive it.
struct Answer {
  Config config;
  Match match = Match::kExact;
  Sizes sizes;  // the sizes that were asked for
  bool size_was_tuned = false;
  bool is_pinned = false;
  bool verified = false;
  std::vector<std::string> stale;  // how the current driver or source differs from the measured one
  SourceHash source_hash;          // the source that it was measured with, if it rests on one

  // Whether `verified` is false only because it has passed at no size that is as awkward as this one.
  bool is_size_unchecked = false;
  std::optional<Assurance> assurance;  // what it was checked against, if that was recorded
  std::vector<Sizes> checked_sizes;    // those of the problem's own sizes that `assurance` is about

  const Profile* profile = nullptr;      // set if the answer is a winner on this model, or a pin
  const Portfolio* portfolio = nullptr;  // the device's portfolio that is nearest to this size
  std::optional<size_t> branch;          // the branch of the portfolio's rule, if that chose the answer
  std::vector<Descriptor> borrowed_from;
  std::optional<double> worst_slowdown;  // on the devices that it is borrowed from; 1 means none
  // The expected loss against this device's own winner at this size: 0.1 means 10% slower. It is empty if
  // unknown.
  std::optional<double> expected_loss;

  // The measurement that comes nearest to the question, if there is any.
  struct Time {
    double time_ms;
    Descriptor device;
    Sizes sizes;
  };
  std::optional<Time> time;
};

// The result of choose(): the answer, if there is one, and an explanation of each step of the chain.
struct Choice {
  struct Step {
    std::string name;
    std::string result;
  };
  std::optional<Answer> answer;
  std::vector<Step> steps;
  Descriptor device;  // the device that was asked for, with the limits that were applied
  Sizes sizes;
  bool passes_over_pin = false;  // a pin exists for this question, but could not be used
};

// Lets the caller veto an answer. It returns the reason, or nothing to accept. After a veto the chain
// goes on, and never offers the same configuration again.
using Objection = std::function<std::optional<std::string>(const Answer&)>;

// Returns why no variant of the problem can run on such a device, or nothing if one may.
std::optional<std::string> why_never_on(const Catalog& catalog, const Descriptor& device);

// Given a choice that was made without the catalog's measurements, returns whether they need not be loaded.
// This holds only if they contain no wrong result, and no failure at a derived size.
bool needs_no_measurements(const Choice& choice);

// Runs the fall-back chain. Throws InputError for a size that the problem lacks. Threads may share a catalog.
Choice choose(const Catalog& catalog, const Question& question, const Objection& objection = {});

}  // namespace tunefarm
