#include "search/dispatch/portfolio.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/dispatch/size_rule.h"

namespace tunefarm {
namespace {

using Variants = std::vector<size_t>;

bool is_weighted(const Portfolio& all) {
  return std::ranges::any_of(all.sizes, [](const Portfolio::TunedSize& size) { return size.calls > 0; });
}

// Returns the regrets at each size. With call counts, a regret is the extra time as a fraction of the best
// total time. Without them, it is the logarithm of the slowdown, divided by the number of sizes.
std::vector<Regrets> regrets_in(const Portfolio& all) {
  constexpr double kUnserved = 1e3;
  const bool by_calls = is_weighted(all);
  const auto weight_of = [&](const Portfolio::TunedSize& size) {
    return by_calls ? size.calls.value_or(0) * size.best_ms : 1;
  };
  double total = 0;
  for (const Portfolio::TunedSize& size : all.sizes) total += weight_of(size);
  std::vector<Regrets> regrets;
  for (const Portfolio::TunedSize& size : all.sizes) {
    Regrets& row = regrets.emplace_back(Regrets{&size.sizes, {}, kUnserved});
    for (const std::optional<double>& time_ms : size.times_ms) {
      if (!time_ms) {
        row.of_variant.push_back(kUnserved);
        continue;
      }
      const double slowdown = std::max(*time_ms / size.best_ms, 1.0);
      const double regret = weight_of(size) / total * (by_calls ? slowdown - 1 : std::log(slowdown));
      row.of_variant.push_back(std::min(regret, kUnserved / 2));
    }
  }
  return regrets;
}

// Returns the total regret if each size runs the best of the `chosen` variants.
double regret_with(const RegretRows& rows, const Variants& chosen) {
  double sum = 0;
  for (const Regrets* row : rows) {
    double minimum = row->unserved;
    for (const size_t variant : chosen) minimum = std::min(minimum, row->of_variant[variant]);
    sum += minimum;
  }
  return sum;
}

// Improves `chosen` by local search: swaps one variant for another while that lowers the regret.
void improve(const RegretRows& rows, const Variants& candidates, Variants& chosen) {
  double minimum = regret_with(rows, chosen);
  for (bool has_gained = true; std::exchange(has_gained, false);) {
    for (size_t& place : chosen) {
      for (const size_t candidate : candidates) {
        const size_t held = std::exchange(place, candidate);
        const double regret = regret_with(rows, chosen);
        if (regret >= minimum) place = held;
        has_gained = has_gained || regret < minimum;
        minimum = std::min(minimum, regret);
      }
    }
  }
}

// Replaces `chosen` by the best set of the same size, found by exhaustive search. Does nothing if that would
// take too many steps.
void perfect(const RegretRows& rows, const Variants& candidates, Variants& chosen) {
  constexpr double kMaxSteps = 4e6;
  auto steps = static_cast<double>(rows.size() * chosen.size());
  for (size_t i = 0; i < chosen.size(); ++i)
    steps *= static_cast<double>(candidates.size() - i) / static_cast<double>(i + 1);
  if (steps > kMaxSteps) return;

  double minimum = regret_with(rows, chosen);
  std::vector<char> is_in(chosen.size(), 1);
  is_in.resize(candidates.size());
  Variants set;
  do {
    set.clear();
    for (size_t i = 0; i < candidates.size(); ++i) {
      if (is_in[i] != 0) set.push_back(candidates[i]);
    }
    if (const double regret = regret_with(rows, set); regret < minimum) {
      minimum = regret;
      chosen = set;
    }
  } while (std::ranges::prev_permutation(is_in).found);
}

// Grows a set of variants one at a time, re-optimising it after each addition, until it has `maximum` or
// another variant would gain less than kMinGain.
Variants choose_variants(const RegretRows& rows, const Variants& candidates, size_t maximum) {
  Variants chosen;
  while (chosen.size() < std::min(maximum, candidates.size())) {
    Variants more = chosen;
    more.push_back(*std::ranges::find_if(candidates,
                                         [&](size_t each) { return std::ranges::count(chosen, each) == 0; }));
    improve(rows, candidates, more);
    perfect(rows, candidates, more);
    if (!chosen.empty() && regret_with(rows, more) > regret_with(rows, chosen) - kMinGain) break;
    chosen = std::move(more);
  }
  return chosen;
}

// Chooses variants and fits a rule to them. It refits without any variant that the rule selects at no size.
SizeRule rule_for(const RegretRows& rows, const Variants& candidates, size_t maximum) {
  for (Variants chosen = choose_variants(rows, candidates, maximum);;) {
    SizeRule rule(rows, chosen);
    Variants used;
    for (const Regrets* row : rows) {
      const Variants& ranking = rule.ranking_at(*row->sizes);
      const auto first = std::ranges::find_if(ranking, [&](size_t variant) { return row->allows(variant); });
      if (first != ranking.end() && std::ranges::count(used, *first) == 0) used.push_back(*first);
    }
    if (used.empty() || used.size() == chosen.size()) return rule;
    chosen = std::move(used);
  }
}

// Returns the rule's regret at one size. If none of its variants can run there, returns 0: the fall-back
// chain then goes on to another answer, whose loss is not the rule's.
double regret_under(const SizeRule& rule, const Regrets& row) {
  const double regret = row.under(rule.ranking_at(*row.sizes));
  return regret < row.unserved ? regret : 0;
}

size_t winner_at(const Regrets* row) {
  return static_cast<size_t>(std::ranges::min_element(row->of_variant) - row->of_variant.begin());
}

// Estimates the regret at unseen sizes by k-fold cross-validation. Each size is judged by a portfolio that
// was made without its fold, and without the variants that win only in that fold.
double regret_when_left_out(const RegretRows& rows, const Variants& candidates, size_t maximum) {
  const size_t folds = rows.size() <= 100 ? std::min<size_t>(rows.size(), 16) : 3;
  double sum = 0;
  for (size_t fold = 0; fold < folds; ++fold) {
    RegretRows kept;
    RegretRows left_out;
    for (size_t row = 0; row < rows.size(); ++row)
      (row % folds == fold ? left_out : kept).push_back(rows[row]);
    Variants known = candidates;
    std::erase_if(known, [&](size_t variant) {
      return std::ranges::count(left_out, variant, winner_at) > 0 &&
             std::ranges::count(kept, variant, winner_at) == 0;
    });
    const SizeRule rule = rule_for(kept, known, maximum);
    for (const Regrets* row : left_out) sum += regret_under(rule, *row);
  }
  return sum;
}

// Returns `all` with this rule and only the rule's variants. They are renumbered so that the branches' first
// choices come first.
Portfolio narrowed_to(const Portfolio& all, std::vector<Portfolio::Branch> rule) {
  Variants order;
  for (size_t place = 0; place < rule[0].ranking.size(); ++place) {
    for (const Portfolio::Branch& branch : rule) {
      if (std::ranges::count(order, branch.ranking[place]) == 0) order.push_back(branch.ranking[place]);
    }
  }

  Portfolio few = all;
  few.variants.clear();
  for (const size_t variant : order) few.variants.push_back(all.variants[variant]);
  for (Portfolio::TunedSize& size : few.sizes) {
    const std::vector<std::optional<double>> times_ms = std::exchange(size.times_ms, {});
    for (const size_t variant : order) size.times_ms.push_back(times_ms[variant]);
  }
  for (Portfolio::Branch& branch : rule) {
    for (size_t& variant : branch.ranking)
      variant = static_cast<size_t>(std::ranges::find(order, variant) - order.begin());
  }
  few.rule = std::move(rule);
  return few;
}

}  // namespace

std::optional<Portfolio> narrow_portfolio(const Portfolio& all, size_t max_variants) {
  const std::vector<Regrets> regrets = regrets_in(all);
  // Each row is one size. Those at which even the best variant cannot run are left out, as no rule serves
  // them.
  RegretRows rows;
  for (const Regrets& row : regrets) {
    if (!row.of_variant.empty() && row.allows(winner_at(&row))) rows.push_back(&row);
  }
  if (rows.empty()) return std::nullopt;
  Variants candidates(all.variants.size());
  std::iota(candidates.begin(), candidates.end(), 0);

  const SizeRule rule = rule_for(rows, candidates, max_variants);
  Portfolio few = narrowed_to(all, rule.branches());
  // Without call counts a regret is the logarithm of a slowdown, so that a sum gives a geometric mean.
  const auto as_loss = [&](double regret) { return is_weighted(all) ? regret : std::expm1(regret); };
  double regret = 0;
  for (const Regrets* row : rows) regret += regret_under(rule, *row);
  few.loss = as_loss(regret);
  if (rows.size() > 2) few.expected_loss = as_loss(regret_when_left_out(rows, candidates, max_variants));
  return few;
}

}  // namespace tunefarm
