#pragma once

#include <string>
#include <vector>

#include "common/profile.h"
#include "search/dispatch/regrets.h"

namespace tunefarm {

// A small decision tree that maps sizes to a ranking of variants. Each test compares a size, or a product of
// sizes, with a threshold. The tree is grown best-first: the leaf whose split saves the most regret is split
// next.
class SizeRule {
 public:
  // Fits the tree to `rows`. Neither argument may be empty.
  SizeRule(const RegretRows& rows, std::vector<size_t> variants);

  // Returns the variants in order of preference at `sizes`. The first that can run is the one to use.
  [[nodiscard]] const std::vector<size_t>& ranking_at(const Sizes& sizes) const;
  // Returns the leaves as conditions to try in order. The last has no condition and takes the rest.
  [[nodiscard]] std::vector<Portfolio::Branch> branches() const;

 private:
  using Product = std::vector<std::string>;  // the names of the sizes to multiply
  struct Test {
    size_t product;  // an index into `products_`
    int64_t at_most;
  };
  struct Split {
    Test test{};
    double gain = 0;    // the regret that it saves
    double margin = 0;  // the logarithmic gap between the nearest sizes around the threshold
  };
  // Leaves are stored in the order in which they are tried, so a leaf lists only the tests that must pass.
  // Failing the earlier leaves is implied.
  struct Leaf {
    std::vector<Test> tests;
    RegretRows rows;
    std::vector<size_t> ranking;
    Split split;  // the best way to split this leaf
  };

  [[nodiscard]] double value_of(size_t product, const Sizes& sizes) const;
  [[nodiscard]] bool passes(const Test& test, const Sizes& sizes) const;
  [[nodiscard]] std::vector<size_t> rank(RegretRows rows) const;
  [[nodiscard]] double regret_of(const RegretRows& rows) const;
  [[nodiscard]] Split best_split(RegretRows rows) const;
  [[nodiscard]] Leaf leaf_of(std::vector<Test> tests, RegretRows rows) const;

  std::vector<size_t> variants_;
  std::vector<Product> products_;
  std::vector<Leaf> leaves_;
};

}  // namespace tunefarm
