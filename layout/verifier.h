#pragma once

#include <set>

#include "layout/model.h"

// Each function gives the first fault that it finds, or no text.
namespace tunefarm::layout {

std::string why_unfit(const Estimate& estimate);
// Packs numbered elements as the walk's storage says, copies them tile by tile, and unpacks them.
std::string why_not_whole(const Walk& walk);
// The text must be a module in which every consumer finds its operands in the layouts that it needs.
std::string why_inconsistent(const std::string& text, size_t visible);

class Verifier {
 public:
  // That the layouts are legal, and each operation's walk is whole on a reduced shape.
  std::string why_wrong(const Model& model, const Point& point);

 private:
  std::set<std::string> whole_;  // the reduced walks that have passed
};

}  // namespace tunefarm::layout
