#include "search/graph/elimination.h"

#include <algorithm>
#include <utility>

namespace tunefarm {

Elimination::Elimination(const std::vector<layout::Term>& terms, const std::vector<size_t>& counts,
                         Candidates candidates, size_t max_entries, uint64_t seed)
    : terms_(terms),
      counts_(counts),
      candidates_(std::move(candidates)),
      max_entries_(max_entries),
      random_(seed),
      factors_of_(counts.size()),
      neighbours_(counts.size()),
      entries_(counts.size()),
      picked_(counts.size()) {}

// Works through three phases: turns the terms into factors, eliminates the tensors, and then picks their
// choices in the reverse order.
bool Elimination::advance() {
  constexpr size_t kSlice = 5'000'000;
  constexpr size_t kWorkOfAStep = 500;
  for (work_ = 0; work_ < kSlice; work_ += kWorkOfAStep) {
    if (!terms_.empty()) {
      add(terms_.front());
      terms_ = terms_.subspan(1);
      for (size_t tensor = 0; terms_.empty() && tensor < candidates_.size(); ++tensor) {
        if (count_of(tensor) > 1) enqueue(tensor);
      }
    } else if (!queue_.empty()) {
      const auto [entries, tensor] = *queue_.begin();
      const bool is_small = entries <= max_entries_ || neighbours_[tensor].empty();
      is_small ? take_out(tensor) : detach(one_to_hold(tensor));
      is_exact_ = is_exact_ && is_small;
    } else if (!taken_out_.empty()) {
      pick(taken_out_.back());
      taken_out_.pop_back();
    } else {
      return false;
    }
  }
  return true;
}

layout::Choices Elimination::choices() const {
  layout::Choices choices;
  for (size_t tensor = 0; tensor < candidates_.size(); ++tensor)
    choices.push_back(candidates_[tensor][picked_[tensor]]);
  return choices;
}

// Steps the picks of `tensors` to their next combination, like an odometer. Returns false once all have
// wrapped around to their first candidate.
bool Elimination::next_combination(const std::vector<size_t>& tensors) {
  return std::any_of(tensors.rbegin(), tensors.rend(), [&](size_t tensor) {
    if (++picked_[tensor] == count_of(tensor)) picked_[tensor] = 0;
    return picked_[tensor] != 0;
  });
}

// Adds a term as a factor that is restricted to the candidates. Tensors with one candidate drop out.
void Elimination::add(const layout::Term& term) {
  Factor factor;
  for (const size_t tensor : term.tensors) {
    if (count_of(tensor) > 1 && std::ranges::count(factor.tensors, tensor) == 0)
      factor.tensors.push_back(tensor);
  }
  if (factor.tensors.empty()) return;
  do {
    size_t entry = 0;
    for (const size_t tensor : term.tensors)
      entry = entry * counts_[tensor] + candidates_[tensor][picked_[tensor]];
    factor.seconds.push_back(term.repeats * (*term.seconds)[entry]);
  } while (next_combination(factor.tensors));
  add(std::move(factor));
}

void Elimination::add(Factor factor) {
  for (const size_t tensor : factor.tensors) {
    factors_of_[tensor].push_back(factors_.size());
    neighbours_[tensor].insert(factor.tensors.begin(), factor.tensors.end());
    neighbours_[tensor].erase(tensor);
  }
  work_ += factor.seconds.size();
  factor.seconds.shrink_to_fit();
  factors_.push_back(std::move(factor));
}

// Queues the tensor, or updates its position, by the size of the table that eliminating it would fill.
void Elimination::enqueue(size_t tensor) {
  size_t& entries = entries_[tensor];
  queue_.erase({entries, tensor});
  entries = count_of(tensor);
  for (const size_t neighbour : neighbours_[tensor]) {
    if ((entries *= count_of(neighbour)) > max_entries_) break;
  }
  queue_.emplace(entries, tensor);
}

// Chooses a neighbour of `tensor` to hold at its current choice, usually the one with the most neighbours.
// The choice is randomised so that a later pass may leave that tensor free.
size_t Elimination::one_to_hold(size_t tensor) {
  std::pair<double, size_t> best{0, tensor};
  for (const size_t neighbour : neighbours_[tensor])
    best = std::max(best,
                    {static_cast<double>(neighbours_[neighbour].size()) * (0.5 + random_.unit()), neighbour});
  return best.second;
}

// Removes the tensor from the queue and from its neighbours' sets.
void Elimination::detach(size_t tensor) {
  queue_.erase({entries_[tensor], tensor});
  for (const size_t neighbour : std::exchange(neighbours_[tensor], {})) {
    neighbours_[neighbour].erase(tensor);
    enqueue(neighbour);
  }
}

// Sets `sums_` to the total of the tensor's factors for each of its candidates, with the other tensors at
// their present picks.
void Elimination::sum_for(size_t tensor) {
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
    work_ += sums_.size();
  }
}

// Eliminates a tensor: replaces its unused factors by one over its neighbours, which holds the minimum over
// the tensor's candidates.
void Elimination::take_out(size_t tensor) {
  std::erase_if(factors_of_[tensor],
                [&](size_t index) { return std::exchange(factors_[index].is_used, true); });
  Factor minimum{{neighbours_[tensor].begin(), neighbours_[tensor].end()}};
  do {
    sum_for(tensor);
    minimum.seconds.push_back(std::ranges::min(sums_));
  } while (next_combination(minimum.tensors));
  add(std::move(minimum));
  detach(tensor);
  taken_out_.push_back(tensor);
}

// Picks the tensor's best candidate, given the picks of those eliminated after it. Near-ties go to the
// earliest, so that rounding cannot displace the current choice.
void Elimination::pick(size_t tensor) {
  sum_for(tensor);
  const double enough = std::ranges::min(sums_) * (1 + 1e-13);
  picked_[tensor] = static_cast<size_t>(
      std::ranges::find_if(sums_, [&](double sum) { return sum <= enough; }) - sums_.begin());
}

}  // namespace tunefarm
