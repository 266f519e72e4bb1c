#pragma once

#include <optional>
#include <vector>

#include "common/random.h"
#include "search/walker.h"

namespace tunefarm {

// A multi-valued decision diagram of the valid assignments of some levels. Partial assignments that agree on
// a level's frontier have the same completions, and so share a node. This lets it count and sample the
// assignments without listing them.
class Diagram {
 public:
  // Builds the diagram. Returns nothing if that uses up `checks`, the budget of values to try. Throws
  // InputError for an assignment that only an evaluation error keeps from being valid.
  static std::optional<Diagram> build(const Levels& levels, size_t axis_count, size_t checks);

  [[nodiscard]] Count count() const { return nodes_[root_].count; }
  // Sets the levels' axes in `point` to a valid assignment, drawn uniformly. `levels` must be those that the
  // diagram was built from, and count() must be positive.
  void sample(const Levels& levels, Random& random, Point& point) const;

 private:
  class Builder;
  struct Edge {
    uint32_t child;
    uint16_t value;
  };
  struct Node {
    Count count;  // the number of valid completions from this node
    uint32_t first_edge;
    uint32_t edge_count;
  };
  // The two terminal nodes stand for no valid completion, and for a complete assignment.
  static constexpr uint32_t kDeadEnd = 0;
  static constexpr uint32_t kComplete = 1;

  std::vector<Node> nodes_{{0, 0, 0}, {1, 0, 0}};
  std::vector<Edge> edges_;
  uint32_t root_ = kDeadEnd;
};

}  // namespace tunefarm
