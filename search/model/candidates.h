#pragma once

#include "search/strategy.h"

// The sources of a model's candidates. What they return may hold repeats, and trials that were proposed.
namespace tunefarm {

std::vector<Point> all_points(const Space& space);

// Returns about `count` valid points: a third at random, and the rest from short random walks that begin at
// the best trials.
std::vector<Point> drawn_points(const Space& space, const History& history, size_t count, Random& random);

// Returns the latest programs of a size's group that are valid in its space, and at most `count`.
std::vector<Point> shared_points(const Space& space, const Ledger& ledger, size_t size, size_t count);

}  // namespace tunefarm
