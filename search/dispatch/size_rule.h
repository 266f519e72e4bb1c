#pragma once

#include <string>
#include <vector>

#include "common/profile.h"
#include "search/dispatch/regrets.h"

namespace tunefarm {

// A small decision tree over the sizes and their products, grown where it saves the most.
class SizeRule {
 public:
  // Neither is empty.
  SizeRule(const RegretRows& rows, std::vector<size_t> variants);

  [[nodiscard]] const std::vector<size_t>& ranking_at(const Sizes& sizes) const;
  [[nodiscard]] std::vector<Portfolio::Branch> branches() const;

 private:
  using Product = std::vector<std::string>;
  struct Test {
    size_t product;
    int64_t at_most;
  };
  struct Split {
    Test test{};
    double gain = 0;
    double margin = 0;  // between the nearest sizes on either side, in factors of e
  };
  // Leaves are in the order in which they are tried, so each needs only the tests that it passes.
  struct Leaf {
    std::vector<Test> tests;
    RegretRows rows;
    std::vector<size_t> ranking;
    Split split;  // its best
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
