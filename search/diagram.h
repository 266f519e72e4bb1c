#pragma once

#include <optional>
#include <vector>

#include "common/random.h"
#include "search/walker.h"

namespace tunefarm {

// The valid assignments of some levels as a decision diagram: partial assignments that agree on the frontier
// have the same completions, and share a node. It counts and samples them without listing them.
class Diagram {
 public:
  // Nothing where it would take more than `checks` values tried.
  static std::optional<Diagram> build(const Levels& levels, size_t axis_count, size_t checks);

  [[nodiscard]] Count count() const { return nodes_[root_].count; }
  // Sets the levels' axes to an assignment drawn evenly. There must be one.
  void sample(const Levels& levels, Random& random, Point& point) const;

 private:
  class Builder;
  struct Edge {
    uint32_t child;
    uint16_t value;
  };
  struct Node {
    Count count;
    uint32_t first_edge;
    uint32_t edge_count;
  };
  static constexpr uint32_t kDeadEnd = 0;
  static constexpr uint32_t kComplete = 1;

  std::vector<Node> nodes_{{0, 0, 0}, {1, 0, 0}};
  std::vector<Edge> edges_;
  uint32_t root_ = kDeadEnd;
};

}  // namespace tunefarm
