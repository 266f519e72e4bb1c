#include "kernels/starter/polynomial.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "common/invariant.h"

namespace tunefarm::starter {
namespace {

// Factors are computed in floating point, and those this close to a whole number count as it.
constexpr double kRounding = 1e-9;

std::string text_of_term(const Polynomial::Powers& powers, double factor) {
  std::vector<std::string> above;
  std::vector<std::string> below;
  for (const auto& [symbol, power] : powers) {
    std::vector<std::string>& side = power > 0 ? above : below;
    side.insert(side.end(), static_cast<size_t>(std::abs(power)), symbol);
  }
  const double multiplier = std::ceil(factor - kRounding);
  const double divisor = std::floor(1 / factor + kRounding);
  if (multiplier > 1 || above.empty()) above.push_back(fmt::format("{:.0f}", multiplier));
  if (divisor > 1) below.push_back(fmt::format("{:.0f}", divisor));
  if (below.empty()) return fmt::to_string(fmt::join(above, " * "));
  return fmt::format("ceil_div({}, {})", fmt::join(above, " * "), fmt::join(below, " * "));
}

}  // namespace

void Polynomial::add(Powers powers, double factor) {
  std::erase_if(powers, [](const auto& entry) { return entry.second == 0; });
  if (std::abs(terms_[powers] += factor) < kRounding) terms_.erase(powers);
}

std::set<std::string> Polynomial::symbols() const {
  std::set<std::string> all;
  for (const auto& term : terms_) {
    for (const auto& entry : term.first) all.insert(entry.first);
  }
  return all;
}

bool Polynomial::has(const std::string& symbol) const {
  return std::ranges::any_of(terms_, [&](const auto& term) { return term.first.contains(symbol); });
}

bool Polynomial::is_divided_by(const std::string& symbol) const {
  return std::ranges::any_of(
      terms_, [&](const auto& term) { return term.first.contains(symbol) && term.first.at(symbol) < 0; });
}

bool Polynomial::is_handy() const {
  constexpr size_t kMaxTerms = 32;
  constexpr int kMaxDegree = 8;
  constexpr double kMaxFactor = 1e12;
  return terms_.size() <= kMaxTerms && std::ranges::all_of(terms_, [&](const auto& term) {
           int degree = 0;
           for (const auto& entry : term.first) degree += std::abs(entry.second);
           return degree <= kMaxDegree && std::abs(term.second) < kMaxFactor;
         });
}

Polynomial Polynomial::where(const std::function<bool(const Powers&, double)>& test) const {
  Polynomial kept;
  for (const auto& [powers, factor] : terms_) {
    if (test(powers, factor)) kept.add(powers, factor);
  }
  return kept;
}

Polynomial Polynomial::positive_terms() const {
  return where([](const Powers&, double factor) { return factor > 0; });
}

Polynomial Polynomial::factor_of(const std::string& symbol) const {
  const auto is_linear = [&](const Powers& powers, double) {
    return powers.contains(symbol) && powers.at(symbol) == 1;
  };
  return where(is_linear) * of(symbol).inverse();
}

Polynomial Polynomial::inverse() const {
  ensure(is_one_term(), "only a single term is inverted");
  Powers powers = terms_.begin()->first;
  for (auto& entry : powers) entry.second = -entry.second;
  return {powers, 1 / terms_.begin()->second};
}

Polynomial Polynomial::with(const std::string& symbol, const Polynomial& value) const {
  const Polynomial divisor =
      value.terms_.empty() ? 1 : Polynomial(value.terms_.rbegin()->first, value.terms_.rbegin()->second);
  Polynomial result;
  for (const auto& [powers, factor] : terms_) {
    Powers others = powers;
    const int power = std::exchange(others[symbol], 0);
    Polynomial term(others, factor);
    for (int each = 0; each < std::abs(power) && term.is_handy(); ++each)
      term = term * (power > 0 ? value : divisor.inverse());
    for (const auto& part : term.terms_) result.add(part.first, part.second);
  }
  return result;
}

Polynomial Polynomial::envelope_with(const Polynomial& other) const {
  Polynomial result = positive_terms();
  for (const auto& [powers, factor] : other.terms_) {
    if (factor > 0) result.terms_[powers] = std::max(result.terms_[powers], factor);
  }
  return result;
}

double Polynomial::value_at(const std::map<std::string, int64_t>& values) const {
  double sum = 0;
  for (const auto& [powers, factor] : terms_) {
    double product = factor;
    for (const auto& [symbol, power] : powers) {
      if (values.contains(symbol)) product *= std::pow(static_cast<double>(values.at(symbol)), power);
    }
    sum += product;
  }
  return sum;
}

std::string Polynomial::text() const {
  std::vector<std::string> parts;
  for (const auto& [powers, factor] : terms_) {
    if (factor > 0) parts.push_back(text_of_term(powers, factor));
  }
  // The longest term is most often the largest, and belongs first.
  std::ranges::stable_sort(parts, std::greater(), [](const std::string& part) {
    return std::ranges::count(part, '*') + (std::isdigit(static_cast<unsigned char>(part[0])) != 0 ? 0 : 1);
  });
  return parts.empty() ? "0" : fmt::to_string(fmt::join(parts, " + "));
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial sum = *this;
  for (const auto& [powers, factor] : other.terms_) sum.add(powers, factor);
  return sum;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  Polynomial product;
  for (const auto& [powers, factor] : terms_) {
    for (const auto& [other_powers, other_factor] : other.terms_) {
      Powers both = powers;
      for (const auto& [symbol, power] : other_powers) both[symbol] += power;
      product.add(std::move(both), factor * other_factor);
    }
  }
  return product;
}

}  // namespace tunefarm::starter
