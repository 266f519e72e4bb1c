// The search for a module's layouts. It reads the model's terms, and so needs no results.
#include <algorithm>
#include <numeric>
#include <queue>

#include "search/graph/elimination.h"
#include "search/strategy.h"

namespace tunefarm {
namespace {

class GraphSearch final : public Strategy {
 public:
  GraphSearch(const layout::Model& model, uint64_t seed) : model_(model), random_(seed) {}

  std::optional<Point> propose(const History& history) override {
    constexpr int kMostPasses = 12;
    constexpr int kMostIdlePasses = 3;
    if (counts_.empty()) prepare();
    while (!is_optimal_ && passes_ < kMostPasses && idle_passes_ < kMostIdlePasses) {
      const double before = seconds_of(choices_);
      passes_++ % 3 == 0 ? move_groups() : move_all();
      const bool is_better = seconds_of(choices_) < before * (1 - 1e-12);
      idle_passes_ = is_better ? 0 : idle_passes_ + 1;
      if (!is_better) continue;
      if (Point point = model_.point_for(choices_); !history.proposed.contains(point)) return point;
    }
    return std::nullopt;
  }

 private:
  // A link by which a group reaches another tensor.
  struct Branch {
    const layout::Term* link;
    size_t side;  // of the tensor that is reached
  };

  void prepare() {
    terms_ = model_.terms();
    for (size_t tensor = 0; tensor < model_.graph().tensors.size(); ++tensor)
      counts_.push_back(model_.choices_of(tensor));
    choices_.resize(counts_.size());
    form_groups();
  }

  // Tensors that links join should agree. Each group is a tree of the costliest links, from the tensor that
  // has the most choices.
  void form_groups() {
    std::vector<std::vector<std::pair<double, size_t>>> links(counts_.size());
    for (size_t index = 0; index < terms_.size(); ++index) {
      const layout::Term& term = terms_[index];
      if (!term.is_link) continue;
      const double stake = term.repeats * std::ranges::max(*term.seconds);
      for (const size_t tensor : term.tensors) links[tensor].emplace_back(stake, index);
    }
    std::vector<size_t> tensors(counts_.size());
    std::iota(tensors.begin(), tensors.end(), size_t{0});
    std::ranges::stable_sort(tensors, std::greater(), [&](size_t tensor) { return counts_[tensor]; });
    std::vector<bool> is_reached(counts_.size());
    for (const size_t root : tensors) {
      if (is_reached[root] || counts_[root] == 1) continue;
      roots_.push_back(root);
      is_reached[root] = true;
      for (std::priority_queue open(links[root].begin(), links[root].end()); !open.empty();) {
        const layout::Term& link = terms_[open.top().second];
        open.pop();
        const size_t side = is_reached[link.tensors[0]] ? 1 : 0;
        const size_t tensor = link.tensors[side];
        if (is_reached[tensor] || counts_[tensor] == 1) continue;
        is_reached[tensor] = true;
        branches_.push_back({&link, side});
        for (const auto& next : links[tensor]) open.push(next);
      }
    }
  }

  // Each root takes this choice, and the others what agrees with it best.
  [[nodiscard]] layout::Choices propagated(size_t choice) const {
    layout::Choices choices = choices_;
    for (const size_t root : roots_) choices[root] = static_cast<uint16_t>(choice % counts_[root]);
    for (const auto& [link, side] : branches_) {
      const size_t tensor = link->tensors[side];
      std::pair best{seconds_of(*link, choices), choices[tensor]};
      for (choices[tensor] = 0; choices[tensor] < counts_[tensor]; ++choices[tensor]) {
        if (const double seconds = seconds_of(*link, choices); seconds < best.first)
          best = {seconds, choices[tensor]};
      }
      choices[tensor] = best.second;
    }
    return choices;
  }

  [[nodiscard]] double seconds_of(const layout::Term& term, const layout::Choices& choices) const {
    size_t entry = 0;
    for (const size_t tensor : term.tensors) entry = entry * counts_[tensor] + choices[tensor];
    return term.repeats * (*term.seconds)[entry];
  }

  [[nodiscard]] double seconds_of(const layout::Choices& choices) const {
    double seconds = 0;
    for (const layout::Term& term : terms_) seconds += seconds_of(term, choices);
    return seconds;
  }

  // A larger module gets smaller tables, so that a pass stays short.
  bool take_best_of(const Candidates& candidates, size_t work) {
    const size_t most_entries = std::clamp<size_t>(work / counts_.size(), 1 << 10, 1 << 22);
    Elimination found = eliminate(terms_, counts_, candidates, most_entries, random_);
    choices_ = std::move(found.choices);
    return found.is_exact;
  }

  // Any part of a group may go over to a propagated choice. With two candidates each, few tensors need be
  // held.
  void move_groups() {
    constexpr size_t kWork = 10'000'000;
    for (size_t choice = 0, most = std::ranges::max(counts_); choice < most; ++choice) {
      const layout::Choices offered = propagated(choice);
      Candidates candidates(counts_.size());
      for (size_t tensor = 0; tensor < counts_.size(); ++tensor) {
        candidates[tensor] = {choices_[tensor]};
        if (offered[tensor] != choices_[tensor]) candidates[tensor].push_back(offered[tensor]);
      }
      take_best_of(candidates, kWork);
    }
  }

  void move_all() {
    constexpr size_t kWork = 1'000'000'000;
    Candidates candidates(counts_.size());
    for (size_t tensor = 0; tensor < counts_.size(); ++tensor) {
      layout::Choices& all = candidates[tensor] = layout::Choices(counts_[tensor]);
      std::iota(all.begin(), all.end(), uint16_t{0});
      std::rotate(all.begin(), all.begin() + choices_[tensor], all.begin() + choices_[tensor] + 1);
    }
    is_optimal_ = take_best_of(candidates, kWork);
  }

  const layout::Model& model_;
  Random random_;
  std::vector<layout::Term> terms_;
  std::vector<size_t> counts_;
  std::vector<size_t> roots_;
  std::vector<Branch> branches_;  // each after the one that reaches its other tensor
  layout::Choices choices_;
  int passes_ = 0;
  int idle_passes_ = 0;
  bool is_optimal_ = false;
};

}  // namespace

std::unique_ptr<Strategy> make_graph_search(const StrategyContext& context) {
  return std::make_unique<GraphSearch>(*context.space.model(), context.seed);
}

}  // namespace tunefarm
