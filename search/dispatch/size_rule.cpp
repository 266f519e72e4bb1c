#include "search/dispatch/size_rule.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace tunefarm {
namespace {

constexpr double kSameRegret = 1e-12;

// Returns the products that a test may use, shortest first. If few sizes vary among the rows, these are all
// their non-empty subsets. Otherwise they are each size alone, and all of them together.
std::vector<std::vector<std::string>> products_over(const RegretRows& rows) {
  constexpr size_t kFewNames = 4;
  std::vector<std::string> names;
  for (const auto& size : *rows[0]->sizes) {
    if (std::ranges::any_of(rows,
                            [&](const Regrets* row) { return row->sizes->at(size.first) != size.second; }))
      names.push_back(size.first);
  }

  std::vector<std::vector<std::string>> products;
  if (names.size() > kFewNames) {
    for (const std::string& name : names) products.push_back({name});
    products.push_back(names);
    return products;
  }
  for (size_t set = 1; set < size_t{1} << names.size(); ++set) {
    std::vector<std::string>& product = products.emplace_back();
    for (size_t name = 0; name < names.size(); ++name) {
      if ((set >> name & 1) != 0) product.push_back(names[name]);
    }
  }
  std::ranges::stable_sort(products, {}, &std::vector<std::string>::size);
  return products;
}

// Returns a round number near the geometric mean of `low` and `high`, which is at least `low` and below
// `high`.
int64_t threshold_between(double low, double high) {
  constexpr double kNear = 0.15;
  const double middle = low > 0 ? std::sqrt(low * high) : low;
  for (double unit = std::pow(10, std::floor(std::log10(std::max(middle, 1.0)))); unit >= 1; unit /= 10) {
    const double round = std::round(middle / unit) * unit;
    if (round >= low && round < high && std::abs(round - middle) <= kNear * middle)
      return static_cast<int64_t>(round);
  }
  return static_cast<int64_t>(low);
}

}  // namespace

SizeRule::SizeRule(const RegretRows& rows, std::vector<size_t> variants)
    : variants_(std::move(variants)), products_(products_over(rows)) {
  leaves_.push_back(leaf_of({}, rows));
  while (leaves_.size() < 2 * variants_.size()) {
    const auto leaf = std::ranges::max_element(leaves_, {}, [](const Leaf& each) { return each.split.gain; });
    if (leaf->split.gain < kMinGain) break;
    const Test test = leaf->split.test;
    RegretRows passing;
    RegretRows others;
    for (const Regrets* row : leaf->rows) (passes(test, *row->sizes) ? passing : others).push_back(row);

    // The passing rows get a new leaf just before the old one, which keeps the others. The new test replaces
    // any looser test of the same product.
    std::vector<Test> tests = leaf->tests;
    *leaf = leaf_of(tests, std::move(others));
    std::erase_if(tests, [&](const Test& wider) { return wider.product == test.product; });
    tests.push_back(test);
    leaves_.insert(leaf, leaf_of(std::move(tests), std::move(passing)));
  }
}

double SizeRule::value_of(size_t product, const Sizes& sizes) const {
  double value = 1;
  for (const std::string& name : products_[product]) value *= static_cast<double>(sizes.at(name));
  return value;
}

bool SizeRule::passes(const Test& test, const Sizes& sizes) const {
  return value_of(test.product, sizes) <= static_cast<double>(test.at_most);
}

// Ranks the variants greedily for these rows. Each place goes to the variant that loses the least, against
// the best unranked variant, at the sizes that it would take over: those where it can run and no earlier
// variant can.
std::vector<size_t> SizeRule::rank(RegretRows rows) const {
  const RegretRows all = rows;
  std::vector<size_t> left = variants_;
  std::vector<size_t> ranking;
  while (!left.empty()) {
    if (rows.empty()) rows = all;
    // For each unranked variant, find whether it would take no size (which sorts last), and its extra regret.
    std::vector<std::pair<bool, double>> harms(left.size(), {true, 0});
    for (const Regrets* row : rows) {
      double minimum = row->unserved;
      for (const size_t variant : left) minimum = std::min(minimum, row->of_variant[variant]);
      for (size_t i = 0; i < left.size(); ++i) {
        if (row->allows(left[i])) harms[i] = {false, harms[i].second + row->of_variant[left[i]] - minimum};
      }
    }
    const auto next = left.begin() + (std::ranges::min_element(harms) - harms.begin());
    ranking.push_back(*next);
    left.erase(next);
    std::erase_if(rows, [&](const Regrets* row) { return row->allows(ranking.back()); });
  }
  return ranking;
}

double SizeRule::regret_of(const RegretRows& rows) const {
  const std::vector<size_t> ranking = rank(rows);
  double sum = 0;
  for (const Regrets* row : rows) sum += row->under(ranking);
  return sum;
}

// Returns the threshold test that saves the most regret on these rows. Of equal gains it takes the widest
// margin, which is the most likely to hold at other sizes.
SizeRule::Split SizeRule::best_split(RegretRows rows) const {
  constexpr size_t kMaxCuts = 32;
  constexpr double kMaxValue = 0x1p50;  // a rule's products must not overflow at sizes somewhat larger
  const double whole = regret_of(rows);
  Split best;
  for (size_t product = 0; product < products_.size(); ++product) {
    const auto value = [&](const Regrets* row) { return value_of(product, *row->sizes); };
    std::ranges::stable_sort(rows, {}, value);
    if (std::max(-value(rows.front()), value(rows.back())) > kMaxValue) continue;

    // A cut may lie between any two distinct values. If there are many, try an evenly spaced subset.
    std::vector<ptrdiff_t> cuts;
    for (ptrdiff_t cut = 1; cut < std::ssize(rows); ++cut) {
      if (value(rows.begin()[cut - 1]) < value(rows.begin()[cut])) cuts.push_back(cut);
    }
    for (size_t i = 0; i < cuts.size(); i += 1 + cuts.size() / kMaxCuts) {
      const auto cut = rows.begin() + cuts[i];
      const double low = value(cut[-1]);
      const double high = value(*cut);
      const double gain = whole - regret_of({rows.begin(), cut}) - regret_of({cut, rows.end()});
      const double margin =
          (std::asinh(high) - std::asinh(low)) / static_cast<double>(products_[product].size());
      if (gain > best.gain + kSameRegret ||
          (gain > best.gain - kSameRegret && margin > best.margin + kSameRegret))
        best = {{product, threshold_between(low, high)}, gain, margin};
    }
  }
  return best;
}

SizeRule::Leaf SizeRule::leaf_of(std::vector<Test> tests, RegretRows rows) const {
  std::vector<size_t> ranking = rank(rows);
  const Split split = best_split(rows);
  return {std::move(tests), std::move(rows), std::move(ranking), split};
}

const std::vector<size_t>& SizeRule::ranking_at(const Sizes& sizes) const {
  return std::ranges::find_if(leaves_,
                              [&](const Leaf& leaf) {
                                return std::ranges::all_of(
                                    leaf.tests, [&](const Test& test) { return passes(test, sizes); });
                              })
      ->ranking;
}

std::vector<Portfolio::Branch> SizeRule::branches() const {
  std::vector<Portfolio::Branch> rule;
  for (const Leaf& leaf : leaves_) {
    std::vector<std::string> tests;
    tests.reserve(leaf.tests.size());
    for (const auto& [product, at_most] : leaf.tests)
      tests.push_back(fmt::format("{} <= {}", fmt::join(products_[product], " * "), at_most));
    Portfolio::Branch& branch = rule.emplace_back(Portfolio::Branch{.ranking = leaf.ranking});
    if (!tests.empty()) branch.when = fmt::format("{}", fmt::join(tests, " and "));
  }
  return rule;
}

}  // namespace tunefarm
