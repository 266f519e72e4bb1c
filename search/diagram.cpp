#include "search/diagram.h"

#include <algorithm>
#include <unordered_map>

namespace tunefarm {

// Builds a diagram depth-first, memoising each level's nodes by the values of its frontier.
class Diagram::Builder {
 public:
  Builder(const Levels& levels, size_t axis_count, size_t checks)
      : levels_(levels),
        point_(axis_count),
        checks_(checks),
        known_(levels.size()),
        value_counts_(axis_count) {
    for (const Level& level : levels) value_counts_[level.axis] = level.value_count;
    Count room = kMaxListedFrontiers;
    for (size_t depth = 0; depth < levels.size(); ++depth) {
      Count frontiers = 1;
      for (const size_t axis : levels[depth].frontier) frontiers *= static_cast<Count>(value_counts_[axis]);
      if (frontiers > room) continue;
      room -= frontiers;
      known_[depth].listed.assign(static_cast<size_t>(frontiers), kUnknown);
    }
  }

  std::optional<Diagram> build() {
    diagram_.root_ = node_at(0);
    return checks_ > 0 ? std::optional(std::move(diagram_)) : std::nullopt;
  }

 private:
  static constexpr uint32_t kUnknown = UINT32_MAX;
  static constexpr Count kMaxListedFrontiers = 1 << 20;

  // A level's nodes, keyed by the values of its frontier. It uses an array if there is room for one, which is
  // far faster, and otherwise a hash map.
  struct Known {
    std::vector<uint32_t> listed;
    std::unordered_map<Point, uint32_t, PointHash> hashed;
  };

  // Returns the memo entry for the frontier's current values, which is kUnknown if they are new.
  uint32_t& known_node(size_t depth) {
    const std::vector<size_t>& frontier = levels_[depth].frontier;
    Known& known = known_[depth];
    if (known.listed.empty()) {
      Point key(frontier.size());
      std::ranges::transform(frontier, key.begin(), [&](size_t axis) { return point_[axis]; });
      return known.hashed.try_emplace(std::move(key), kUnknown).first->second;
    }
    size_t index = 0;
    for (const size_t axis : frontier) index = index * value_counts_[axis] + point_[axis];
    return known.listed[index];
  }

  // Returns the node for the current partial assignment, building it if necessary.
  uint32_t node_at(size_t depth) {
    if (depth == levels_.size()) return kComplete;
    if (levels_[depth].frontier.size() == depth) return expand(depth);  // no other path can lead here
    uint32_t& node = known_node(depth);
    if (node == kUnknown) node = expand(depth);
    return node;
  }

  // Tries every value at this level, and adds a node with an edge for each that has a valid completion.
  // Returns kDeadEnd if none has.
  uint32_t expand(size_t depth) {
    const Level& level = levels_[depth];
    const size_t first = open_edges_.size();
    Count count = 0;
    for (size_t value = 0; value < level.value_count && checks_ > 0; ++value) {
      --checks_;
      point_[level.axis] = static_cast<uint16_t>(value);
      const Rule::Verdict verdict = level.judge(point_);
      // The walker throws the rule's error, unless other rules exclude every completion.
      if (verdict == Rule::Verdict::kError) Walker(levels_, depth + 1).advance(point_, checks_);
      const uint32_t child = verdict == Rule::Verdict::kHolds ? node_at(depth + 1) : kDeadEnd;
      if (child == kDeadEnd) continue;
      open_edges_.push_back({child, static_cast<uint16_t>(value)});
      count += diagram_.nodes_[child].count;
    }

    if (count == 0) return kDeadEnd;
    diagram_.nodes_.push_back({count, static_cast<uint32_t>(diagram_.edges_.size()),
                               static_cast<uint32_t>(open_edges_.size() - first)});
    diagram_.edges_.insert(diagram_.edges_.end(), open_edges_.begin() + static_cast<ptrdiff_t>(first),
                           open_edges_.end());
    open_edges_.resize(first);
    return static_cast<uint32_t>(diagram_.nodes_.size() - 1);
  }

  const Levels& levels_;
  Point point_;
  size_t checks_;
  std::vector<Known> known_;
  std::vector<size_t> value_counts_;  // by axis
  std::vector<Edge> open_edges_;      // a stack of the edges of the nodes being expanded
  Diagram diagram_;
};

std::optional<Diagram> Diagram::build(const Levels& levels, size_t axis_count, size_t checks) {
  return Builder(levels, axis_count, checks).build();
}

void Diagram::sample(const Levels& levels, Random& random, Point& point) const {
  const Node* node = &nodes_[root_];
  for (const Level& level : levels) {
    // Take each edge with a probability proportional to its number of completions.
    double rest = random.unit();
    const Edge* edge = &edges_[node->first_edge];
    for (const Edge* last = edge + node->edge_count - 1; edge != last; ++edge) {
      rest -= static_cast<double>(nodes_[edge->child].count / node->count);
      if (rest < 0) break;
    }
    point[level.axis] = edge->value;
    node = &nodes_[edge->child];
  }
}

}  // namespace tunefarm
