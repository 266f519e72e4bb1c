#include "search/graph/shortlist.h"

#include <algorithm>
#include <set>

#include "layout/verifier.h"
#include "problem/hlo/entry.h"

namespace tunefarm {
namespace {

class Shortlister {
 public:
  Shortlister(const layout::Model& model, const Baseline& baseline)
      : model_(model), graph_(model.graph()), baseline_(baseline), entry_(graph_) {}

  std::vector<Proposal> proposals() {
    const Optimum best(model_.holding({}));
    if (gains(best)) {
      add(proposal_of(best));
      add_with_constraints(best);
      for (const Tensors& part : parts_of(best)) {
        const Optimum partial = with_free(part);
        if (gains(partial)) add(proposal_of(partial));
      }
    }
    add_with_constraints(baseline_.with_entry_kept());
    std::ranges::stable_sort(proposals_, {}, &Proposal::seconds);
    return std::move(proposals_);
  }

 private:
  using Tensors = std::vector<size_t>;
  using Orders = std::vector<hlo::Order>;

  // Returns whether the layouts fit, and either gain enough to be worth a measurement or make the module fit.
  [[nodiscard]] bool gains(const Optimum& optimum) const {
    constexpr double kLeastSpeedup = 1.005;
    return !layout::why_unfit(optimum.estimate) &&
           baseline_.speedup_with_entry_of(optimum.estimate).value_or(kLeastSpeedup) >= kLeastSpeedup;
  }

  [[nodiscard]] Proposal::Orders changes_among(const Tensors& tensors, const Orders& orders) const {
    Proposal::Orders changes;
    for (size_t place = 0; place < tensors.size(); ++place) {
      if (is_changed(tensors[place], orders)) changes[place] = orders[tensors[place]];
    }
    return changes;
  }

  [[nodiscard]] bool is_changed(size_t tensor, const Orders& orders) const {
    return orders[tensor] != graph_.tensors[tensor].given;
  }

  [[nodiscard]] Proposal proposal_of(const Optimum& optimum) const {
    const Orders orders = optimum.model.orders(optimum.point);
    return {.arguments = changes_among(entry_.arguments, orders),
            .results = changes_among(entry_.results, orders),
            .seconds = baseline_.seconds_with_entry_of(optimum.estimate),
            .speedup = baseline_.speedup_with_entry_of(optimum.estimate)};
  }

  // Adds a proposal, unless it asks for nothing or for the same as an earlier one.
  void add(Proposal proposal) {
    const auto asks_the_same = [&](const Proposal& other) {
      return other.arguments == proposal.arguments && other.results == proposal.results &&
             other.constraints == proposal.constraints;
    };
    if (!asks_the_same({}) && std::ranges::none_of(proposals_, asks_the_same))
      proposals_.push_back(std::move(proposal));
  }

  // Returns sets of the entry's tensors that are worth changing alone: the arguments, the results, and each
  // of the largest tensors that the optimum changes.
  [[nodiscard]] std::vector<Tensors> parts_of(const Optimum& optimum) const {
    constexpr size_t kMaxSingles = 3;
    const Orders orders = optimum.model.orders(optimum.point);
    Tensors changed = entry_.all();
    std::erase_if(changed, [&](size_t tensor) { return !is_changed(tensor, orders); });
    if (changed.size() == 1) return {};
    std::ranges::stable_sort(changed, std::greater(),
                             [&](size_t tensor) { return graph_.tensors[tensor].array.bytes(); });
    changed.resize(std::min(changed.size(), kMaxSingles));

    std::vector<Tensors> parts{entry_.arguments, entry_.results};
    for (const size_t tensor : changed) parts.push_back({tensor});
    return parts;
  }

  // Returns the optimum in which, of the entry's tensors, only these may change.
  [[nodiscard]] Optimum with_free(const Tensors& part) const {
    const std::set<size_t> free(part.begin(), part.end());
    Tensors held = entry_.all();
    std::erase_if(held, [&](size_t tensor) { return free.contains(tensor); });
    return Optimum(model_.holding(held));
  }

  // Adds the optimum with a constraint at each site where it leaves the written layout. A site whose values
  // only inherit that layout gets none, as each constraint also keeps XLA from simplifying across it.
  void add_with_constraints(const Optimum& optimum) {
    const Orders orders = optimum.model.orders(optimum.point);
    const std::map<size_t, Tensors> sites = hlo::sites_of(graph_);
    std::vector<bool> is_constrained(orders.size());
    std::map<size_t, Tensors> changed_sites;
    for (const auto& site : sites) {
      const Tensors& tensors = site.second;
      const auto agrees = [&](size_t tensor) { return orders[tensor] == orders[tensors[0]]; };
      if (graph_.tensors[tensors[0]].is_splat || !is_changed(tensors[0], orders) ||
          !std::ranges::all_of(tensors, agrees))
        continue;
      changed_sites.insert(site);
      for (const size_t tensor : tensors) is_constrained[tensor] = true;
    }

    const std::vector<bool> inherits = heirs_of(is_constrained, orders);
    Proposal proposal = proposal_of(optimum);
    for (const auto& [site, tensors] : changed_sites) {
      if (!std::ranges::all_of(tensors, [&](size_t tensor) { return inherits[tensor]; }))
        proposal.constraints[site] = orders[tensors[0]];
    }
    add(std::move(proposal));
  }

  // Marks the results of elementwise operations that have the layout of a constrained operand.
  [[nodiscard]] std::vector<bool> heirs_of(const std::vector<bool>& is_constrained,
                                           const Orders& orders) const {
    std::vector<bool> inherits(orders.size());
    for (const hlo::Operation& operation : graph_.operations) {
      if (operation.work.kind != hlo::Work::Kind::kElementwise) continue;
      inherits[operation.result] = std::ranges::any_of(operation.links, [&](const hlo::Link& link) {
        return (is_constrained[link.from] || inherits[link.from]) && orders[link.from] == orders[link.to];
      });
    }
    return inherits;
  }

  const layout::Model& model_;
  const hlo::Graph& graph_;
  const Baseline& baseline_;
  hlo::Entry entry_;
  std::vector<Proposal> proposals_;
};

}  // namespace

std::vector<Proposal> shortlist(const layout::Model& model, const Baseline& baseline, size_t count) {
  if (count == 0) return {};
  std::vector<Proposal> proposals = Shortlister(model, baseline).proposals();
  proposals.resize(std::min(proposals.size(), count));
  return proposals;
}

}  // namespace tunefarm
