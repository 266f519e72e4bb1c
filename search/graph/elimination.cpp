#include "search/graph/elimination.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace tunefarm {
namespace {

class Eliminator {
 public:
  Eliminator(const Candidates& candidates, size_t most_entries)
      : candidates_(candidates),
        most_entries_(most_entries),
        factors_of_(candidates.size()),
        neighbours_(candidates.size()),
        entries_(candidates.size()),
        picked_(candidates.size()) {}

  // As a table over the candidates alone.
  void add(const layout::Term& term, const std::vector<size_t>& counts) {
    std::set<size_t> open;
    for (const size_t tensor : term.tensors) {
      if (count_of(tensor) > 1) open.insert(tensor);
    }
    if (open.empty()) return;
    Factor factor{{open.begin(), open.end()}};
    do {
      size_t entry = 0;
      for (const size_t tensor : term.tensors)
        entry = entry * counts[tensor] + candidates_[tensor][picked_[tensor]];
      factor.seconds.push_back(term.repeats * (*term.seconds)[entry]);
    } while (turn(factor.tensors));
    add(std::move(factor));
  }

  Elimination solve(Random& random) {
    Elimination result;
    for (size_t tensor = 0; tensor < candidates_.size(); ++tensor) {
      if (count_of(tensor) > 1) queue_.emplace(entries_[tensor] = entries_to_take_out(tensor), tensor);
    }
    std::vector<size_t> taken_out;
    while (!queue_.empty()) {
      const auto [entries, tensor] = *queue_.begin();
      if (entries <= most_entries_ || neighbours_[tensor].empty()) {
        take_out(taken_out.emplace_back(tensor));
      } else {
        detach(one_to_hold(tensor, random));
        result.is_exact = false;
      }
    }
    std::for_each(taken_out.rbegin(), taken_out.rend(), [&](size_t tensor) { pick(tensor); });
    for (size_t tensor = 0; tensor < candidates_.size(); ++tensor)
      result.choices.push_back(candidates_[tensor][picked_[tensor]]);
    return result;
  }

 private:
  struct Factor {
    std::vector<size_t> tensors;  // the last turns fastest
    std::vector<double> seconds;
    bool is_used = false;
  };

  [[nodiscard]] size_t count_of(size_t tensor) const { return candidates_[tensor].size(); }

  // As an odometer. False once all are back at their first.
  bool turn(const std::vector<size_t>& tensors) {
    return std::any_of(tensors.rbegin(), tensors.rend(), [&](size_t tensor) {
      return (picked_[tensor] = (picked_[tensor] + 1) % count_of(tensor)) != 0;
    });
  }

  void add(Factor factor) {
    for (const size_t tensor : factor.tensors) {
      factors_of_[tensor].push_back(factors_.size());
      neighbours_[tensor].insert(factor.tensors.begin(), factor.tensors.end());
      neighbours_[tensor].erase(tensor);
    }
    factors_.push_back(std::move(factor));
  }

  [[nodiscard]] size_t entries_to_take_out(size_t tensor) const {
    size_t entries = count_of(tensor);
    for (const size_t neighbour : neighbours_[tensor]) {
      if ((entries *= count_of(neighbour)) > most_entries_) return most_entries_ + 1;
    }
    return entries;
  }

  // Mostly the neighbour that ties the most together; chance lets another pass free it.
  [[nodiscard]] size_t one_to_hold(size_t tensor, Random& random) const {
    std::pair<double, size_t> best{0, tensor};
    for (const size_t neighbour : neighbours_[tensor])
      best = std::max(
          best, {static_cast<double>(neighbours_[neighbour].size()) * (0.5 + random.unit()), neighbour});
    return best.second;
  }

  void detach(size_t tensor) {
    queue_.erase({entries_[tensor], tensor});
    for (const size_t neighbour : std::exchange(neighbours_[tensor], {})) {
      neighbours_[neighbour].erase(tensor);
      queue_.erase({entries_[neighbour], neighbour});
      queue_.emplace(entries_[neighbour] = entries_to_take_out(neighbour), neighbour);
    }
  }

  // What the tensor's own factors add up to for each of its candidates, with the others as they are picked.
  void sum_for(size_t tensor) {
    sums_.assign(count_of(tensor), 0);
    for (const size_t index : factors_of_[tensor]) {
      const Factor& factor = factors_[index];
      size_t entry = 0;
      size_t stride = 0;
      for (const size_t each : factor.tensors) {
        entry = entry * count_of(each) + picked_[each];
        stride = each == tensor ? 1 : stride * count_of(each);
      }
      for (size_t candidate = 0; candidate < sums_.size(); ++candidate)
        sums_[candidate] += factor.seconds[entry + candidate * stride];
    }
  }

  void take_out(size_t tensor) {
    std::erase_if(factors_of_[tensor],
                  [&](size_t index) { return std::exchange(factors_[index].is_used, true); });
    Factor least{{neighbours_[tensor].begin(), neighbours_[tensor].end()}};
    do {
      sum_for(tensor);
      least.seconds.push_back(std::ranges::min(sums_));
    } while (turn(least.tensors));
    add(std::move(least));
    detach(tensor);
  }

  // Rounding must not make it give up the choice that it has.
  void pick(size_t tensor) {
    sum_for(tensor);
    const double enough = std::ranges::min(sums_) * (1 + 1e-13);
    picked_[tensor] = static_cast<size_t>(
        std::ranges::find_if(sums_, [&](double sum) { return sum <= enough; }) - sums_.begin());
  }

  const Candidates& candidates_;
  size_t most_entries_;
  std::vector<Factor> factors_;
  std::vector<std::vector<size_t>> factors_of_;
  std::vector<std::set<size_t>> neighbours_;
  std::vector<size_t> entries_;
  std::set<std::pair<size_t, size_t>> queue_;  // the open tensors, by their entries
  std::vector<size_t> picked_;  // among its candidates; 0 until the end, but while a table is filled
  std::vector<double> sums_;
};

}  // namespace

Elimination eliminate(const std::vector<layout::Term>& terms, const std::vector<size_t>& counts,
                      const Candidates& candidates, size_t most_entries, Random& random) {
  Eliminator eliminator(candidates, most_entries);
  for (const layout::Term& term : terms) eliminator.add(term, counts);
  return eliminator.solve(random);
}

}  // namespace tunefarm
