#pragma once

#include <array>
#include <vector>

#include "choice/decision_table.h"

// The order of the fall-back chain. The table of decisions is built a stage at a time, so that a walk pays
// for nothing past its answer.
namespace tunefarm::decisions {

// A run of steps in the table, which `best --explain` reports under one name.
struct Stage {
  enum class Kind : uint8_t { kPins, kOwnResults, kLoans, kCompatibility };

  Kind kind;
  Match match;
  bool is_of_earlier_source = false;  // it uses what was measured before the source or the problem changed

  // Returns whether the stage is walked on this device. No other device can speak for one of an unknown
  // generation, so that borrows nothing.
  [[nodiscard]] bool applies_to(const Descriptor& device) const {
    return kind != Kind::kLoans || device.generation != "unknown";
  }
};

inline constexpr auto kStages = std::to_array<Stage>({
    {.kind = Stage::Kind::kPins, .match = Match::kExact},
    {.kind = Stage::Kind::kOwnResults, .match = Match::kExact},
    {.kind = Stage::Kind::kOwnResults, .match = Match::kExact, .is_of_earlier_source = true},
    {.kind = Stage::Kind::kLoans, .match = Match::kGeneration},
    {.kind = Stage::Kind::kLoans, .match = Match::kVendor},
    {.kind = Stage::Kind::kLoans, .match = Match::kType},
    {.kind = Stage::Kind::kLoans, .match = Match::kGeneration, .is_of_earlier_source = true},
    {.kind = Stage::Kind::kLoans, .match = Match::kVendor, .is_of_earlier_source = true},
    {.kind = Stage::Kind::kLoans, .match = Match::kType, .is_of_earlier_source = true},
    {.kind = Stage::Kind::kCompatibility, .match = Match::kCompatibility},
});

// Returns a stage's steps for the inquiry's device, in order. The inquiry must outlive them.
std::vector<Step> steps_of(const Stage& stage, const Inquiry& inquiry);

}  // namespace tunefarm::decisions
