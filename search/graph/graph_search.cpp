// The search for an HLO module's layouts. It reads the cost model's terms directly, and so needs no results.
#include "search/graph/graph_search.h"

#include <algorithm>
#include <numeric>
#include <queue>

#include "search/graph/elimination.h"
#include "search/strategy.h"

namespace tunefarm {
namespace {

// Large neighbourhood search over the tensors' placements, in passes. Each move of a pass is one bucket
// elimination. Every third pass, starting with the first, moves groups of linked tensors together; the others
// make one move over all choices. A pass that lowers the time yields a proposal. The search ends when a move
// over all choices is exact, or after too many passes in total or in a row without gain.
class GraphSearch final : public Strategy {
 public:
  GraphSearch(const layout::Model& model, uint64_t seed) : model_(model), random_(seed) {
    for (size_t tensor = 0; tensor < model.graph().tensors.size(); ++tensor)
      counts_.push_back(model.choices_of(tensor));
    choices_.resize(counts_.size());
  }

  bool think() override {
    constexpr int kMaxPasses = 12;
    constexpr int kMaxIdlePasses = 3;
    if (has_news_ || is_optimal_ || passes_ == kMaxPasses || idle_passes_ == kMaxIdlePasses ||
        model_.axes().empty())
      return false;
    if (tabled_ < model_.graph().operations.size()) {
      make_tables();
    } else if (!move_) {
      begin_move();
    } else if (!move_->advance()) {
      end_move();
    }
    return true;
  }

  std::optional<Point> propose(const History& history) override {
    while (true) {
      while (think()) continue;
      if (!std::exchange(has_news_, false)) return std::nullopt;
      if (Point point = model_.point_for(choices_); !history.proposed.contains(point)) return point;
    }
  }

  // Runs all passes at once, and returns the best point.
  Point finish() {
    do {
      while (think()) continue;
    } while (std::exchange(has_news_, false));
    return model_.point_for(choices_);
  }

 private:
  static constexpr double kBeyondRounding = 1 - 1e-12;  // a new time must be below this fraction of the old

  // An edge of a group's spanning tree: the link by which the group reaches another tensor.
  struct Branch {
    const layout::Term* link;
    size_t side;  // the index in `link->tensors` of the tensor that is reached
  };

  // Tensors that links connect, and whose placements should therefore agree.
  struct Group {
    std::vector<size_t> tensors;  // the root comes first
    std::set<size_t> terms;       // the terms that depend on any of the tensors
  };

  // Tabulates the costs of a few more operations. After the last one, it forms the groups.
  void make_tables() {
    constexpr size_t kTablesAtOnce = 16;
    const size_t operations = model_.graph().operations.size();
    for (const size_t maximum = tables_.size() + kTablesAtOnce;
         tabled_ < operations && tables_.size() < maximum;)
      model_.add_terms(tabled_++, tables_, terms_);
    if (tabled_ < operations) return;
    form_groups();
    find_terms_of_groups();
    seconds_ = seconds_of(choices_);
  }

  // Forms the groups by Prim's algorithm. Each is a maximum spanning tree of the links, weighted by their
  // worst cost and rooted at the tensor that has the most choices. Tensors with one choice join no group.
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
      std::vector<size_t>& members = groups_.emplace_back(Group{{root}}).tensors;
      is_reached[root] = true;
      for (std::priority_queue open(links[root].begin(), links[root].end()); !open.empty();) {
        const layout::Term& link = terms_[open.top().second];
        open.pop();
        const size_t side = is_reached[link.tensors[0]] ? 1 : 0;
        const size_t tensor = link.tensors[side];
        if (is_reached[tensor] || counts_[tensor] == 1) continue;
        is_reached[tensor] = true;
        members.push_back(tensor);
        branches_.push_back({&link, side});
        for (const auto& next : links[tensor]) open.push(next);
      }
    }
  }

  void find_terms_of_groups() {
    std::vector<Group*> group_of(counts_.size());
    for (Group& group : groups_) {
      for (const size_t tensor : group.tensors) group_of[tensor] = &group;
    }
    for (size_t index = 0; index < terms_.size(); ++index) {
      for (const size_t tensor : terms_[index].tensors) {
        if (group_of[tensor] != nullptr) group_of[tensor]->terms.insert(index);
      }
    }
  }

  // Returns the choices that result if each group's root takes `choice`, modulo its number of choices, and
  // every other member takes the choice that makes the link to its parent cheapest.
  [[nodiscard]] layout::Choices propagated(size_t choice) const {
    layout::Choices choices = choices_;
    for (const Group& group : groups_)
      choices[group.tensors[0]] = static_cast<uint16_t>(choice % counts_[group.tensors[0]]);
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

  [[nodiscard]] bool moves_groups() const { return passes_ % 3 == 0; }

  // Swaps the group's current choices with the offered ones, if that lowers the time.
  void try_whole(const Group& group, layout::Choices& offered) {
    const auto trade = [&] {
      for (const size_t tensor : group.tensors) std::swap(choices_[tensor], offered[tensor]);
    };
    const auto seconds = [&] {
      double sum = 0;
      for (const size_t term : group.terms) sum += seconds_of(terms_[term], choices_);
      return sum;
    };
    const double before = seconds();
    trade();
    if (seconds() >= before * kBeyondRounding) trade();
  }

  // Switches whole groups to a propagated choice where that pays. Then returns both the old and the
  // propagated choice as each tensor's candidates, so that parts of a group may go either way. With only two
  // candidates each, elimination has to hold few tensors fixed.
  Candidates beside_propagated(size_t choice) {
    layout::Choices offered = propagated(choice);
    for (const Group& group : groups_) try_whole(group, offered);
    Candidates candidates(counts_.size());
    for (size_t tensor = 0; tensor < counts_.size(); ++tensor) {
      candidates[tensor] = {choices_[tensor]};
      if (offered[tensor] != choices_[tensor]) candidates[tensor].push_back(offered[tensor]);
    }
    return candidates;
  }

  // Returns all choices of every tensor, with its current choice first.
  [[nodiscard]] Candidates all_candidates() const {
    Candidates candidates(counts_.size());
    for (size_t tensor = 0; tensor < counts_.size(); ++tensor) {
      layout::Choices& all = candidates[tensor] = layout::Choices(counts_[tensor]);
      std::iota(all.begin(), all.end(), uint16_t{0});
      std::rotate(all.begin(), all.begin() + choices_[tensor], all.begin() + choices_[tensor] + 1);
    }
    return candidates;
  }

  // Starts the next elimination. A larger module gets smaller tables, so that a pass stays short.
  void begin_move() {
    const size_t work = moves_groups() ? 2'000'000 : 1'000'000'000;
    move_.emplace(terms_, counts_, moves_groups() ? beside_propagated(moves_) : all_candidates(),
                  std::clamp<size_t>(work / counts_.size(), 1 << 6, 1 << 19), random_.bits());
  }

  // Adopts the elimination's result, and ends the pass after its last move. A pass over groups has a move for
  // each choice that a root can take.
  void end_move() {
    choices_ = move_->choices();
    is_optimal_ = !moves_groups() && move_->is_exact();
    move_.reset();
    if (moves_groups() && ++moves_ < std::ranges::max(counts_)) return;
    moves_ = 0;
    ++passes_;
    const double before = std::exchange(seconds_, seconds_of(choices_));
    has_news_ = seconds_ < before * kBeyondRounding;
    idle_passes_ = has_news_ ? 0 : idle_passes_ + 1;
  }

  const layout::Model& model_;
  Random random_;
  layout::Tables tables_;
  size_t tabled_ = 0;  // the number of operations whose terms have been added
  std::vector<layout::Term> terms_;
  std::vector<size_t> counts_;  // each tensor's number of choices
  std::vector<Group> groups_;
  std::vector<Branch> branches_;  // ordered so that parents come before their children
  layout::Choices choices_;
  double seconds_ = 0;  // the time at the end of the last pass
  std::optional<Elimination> move_;
  size_t moves_ = 0;  // the moves finished in this pass
  int passes_ = 0;
  int idle_passes_ = 0;
  bool is_optimal_ = false;
  bool has_news_ = false;  // whether an improvement is waiting to be proposed
};

}  // namespace

Optimum::Optimum(layout::Model searched)
    : model(std::move(searched)), point(GraphSearch(model, 0).finish()), estimate(model.estimate(point)) {}

std::unique_ptr<Strategy> make_graph_search(const StrategyContext& context) {
  return std::make_unique<GraphSearch>(*context.space.model(), context.seed);
}

}  // namespace tunefarm
