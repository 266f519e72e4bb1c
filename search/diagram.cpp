#include "search/diagram.h"

#include <unordered_map>

namespace tunefarm {

class Diagram::Builder {
 public:
  Builder(const Levels& levels, size_t axis_count, size_t checks)
      : levels_(levels), point_(axis_count), checks_(checks), known_(levels.size()) {}

  std::optional<Diagram> build() {
    diagram_.root_ = node_at(0);
    return checks_ > 0 ? std::optional(std::move(diagram_)) : std::nullopt;
  }

 private:
  uint32_t node_at(size_t depth) {
    if (depth == levels_.size()) return kComplete;
    const Level& level = levels_[depth];
    if (level.frontier.size() == depth) return expand(depth);  // no other path can lead here
    Point key;
    key.reserve(level.frontier.size());
    for (const size_t axis : level.frontier) key.push_back(point_[axis]);
    const auto [entry, is_new] = known_[depth].try_emplace(std::move(key), kDeadEnd);
    if (is_new) entry->second = expand(depth);
    return entry->second;
  }

  uint32_t expand(size_t depth) {
    const Level& level = levels_[depth];
    const size_t first = open_edges_.size();
    Count count = 0;
    for (size_t value = 0; value < level.value_count && checks_ > 0; ++value) {
      --checks_;
      point_[level.axis] = static_cast<uint16_t>(value);
      const Rule::Verdict verdict = level.judge(point_);
      // Throws, unless other rules exclude every completion.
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
  std::vector<std::unordered_map<Point, uint32_t, PointHash>> known_;
  std::vector<Edge> open_edges_;  // of the nodes that are being expanded
  Diagram diagram_;
};

std::optional<Diagram> Diagram::build(const Levels& levels, size_t axis_count, size_t checks) {
  return Builder(levels, axis_count, checks).build();
}

void Diagram::sample(const Levels& levels, Random& random, Point& point) const {
  const Node* node = &nodes_[root_];
  for (const Level& level : levels) {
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
