#pragma once

#include <set>

#include "layout/model.h"

// Checks of a layout configuration. Each describes the first fault that it finds, or returns nothing.
namespace tunefarm::layout {

// Checks that every operation fits the chip's memories.
std::optional<std::string> why_unfit(const Estimate& estimate);
// Checks that a walk visits every element exactly once. It packs numbered elements into the walk's storage,
// copies them tile by tile, and unpacks them. The walk must have at least two dimensions.
std::optional<std::string> why_not_whole(const Walk& walk);
// Checks that `text` is an HLO module in which every consumer gets its operands in the layouts that it needs.
std::optional<std::string> why_inconsistent(const std::string& text, size_t visible);

// Verifies configurations, and remembers the walks that passed so that each is checked only once.
class Verifier {
 public:
  // Checks that every tensor's order is legal, and that each operation's walk passes why_not_whole() on a
  // reduced shape.
  std::optional<std::string> why_wrong(const Model& model, const Point& point);

 private:
  std::set<std::string> whole_;  // the reduced walks that have passed
};

}  // namespace tunefarm::layout
