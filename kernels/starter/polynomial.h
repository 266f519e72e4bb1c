#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

namespace tunefarm::starter {

// A sum of products of symbols, such as a buffer's index. Powers may be negative, which stands for a
// division.
class Polynomial {
 public:
  using Powers = std::map<std::string, int>;
  using Terms = std::map<Powers, double>;

  Polynomial(double constant = 0) { add({}, constant); }
  Polynomial(const Powers& powers, double factor) { add(powers, factor); }
  static Polynomial of(const std::string& symbol) { return {{{symbol, 1}}, 1}; }

  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] bool is_one_term() const { return terms_.size() == 1; }
  [[nodiscard]] bool is_constant() const { return symbols().empty(); }
  [[nodiscard]] std::set<std::string> symbols() const;
  [[nodiscard]] bool has(const std::string& symbol) const;
  // Returns whether the symbol has a negative power in some term.
  [[nodiscard]] bool is_divided_by(const std::string& symbol) const;
  // Returns whether it is small enough to go on computing with.
  [[nodiscard]] bool is_handy() const;

  // Returns the terms that pass the test.
  [[nodiscard]] Polynomial where(const std::function<bool(const Powers&, double)>& test) const;
  [[nodiscard]] Polynomial positive_terms() const;
  // Returns what multiplies the symbol's first power.
  [[nodiscard]] Polynomial factor_of(const std::string& symbol) const;
  // Returns 1 divided by it. It must be one term.
  [[nodiscard]] Polynomial inverse() const;
  // Replaces a symbol. Where it divides by one that becomes a sum, it divides by the sum's last term.
  [[nodiscard]] Polynomial with(const std::string& symbol, const Polynomial& value) const;
  // Returns the larger factor of each term, which is at least as much as either polynomial.
  [[nodiscard]] Polynomial envelope_with(const Polynomial& other) const;

  // A symbol without a value counts as 1.
  [[nodiscard]] double value_at(const std::map<std::string, int64_t>& values) const;
  // Returns an expression of a problem file that is a whole number, and at least as large.
  [[nodiscard]] std::string text() const;

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator-(const Polynomial& other) const { return *this + other * -1; }
  Polynomial operator*(const Polynomial& other) const;
  bool operator==(const Polynomial&) const = default;

 private:
  void add(Powers powers, double factor);

  Terms terms_;
};

}  // namespace tunefarm::starter
