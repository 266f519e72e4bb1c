// A first-order forward error analysis, which propagates magnitudes and rounding errors through the steps.
#include "kernels/generator/tolerance.h"

#include <fmt/core.h>

#include <cmath>

#include "common/error.h"

namespace tunefarm::kernels {
namespace {

// A monomial in the sizes: a factor times a power of each.
struct Amount {
  double factor = 0;
  std::map<std::string, double> powers;

  static Amount of(const Extent& extent) {
    Amount amount{static_cast<double>(extent.factor)};
    for (const std::string& size : extent.sizes) ++amount.powers[size];
    return amount;
  }

  Amount operator*(const Amount& other) const {
    Amount product{factor * other.factor, powers};
    for (const auto& [size, power] : other.powers) product.powers[size] += power;
    return product;
  }

  // Returns a monomial that is an upper bound on the sum, provided that all sizes are at least 1.
  Amount operator+(const Amount& other) const {
    if (factor == 0 || other.factor == 0) return factor == 0 ? other : *this;
    const auto power_in = [](const Amount& amount, const std::string& size) {
      return amount.powers.contains(size) ? amount.powers.at(size) : 0;
    };
    Amount sum{factor + other.factor, (*this * other).powers};
    for (auto& [size, power] : sum.powers) power = std::max(power_in(*this, size), power_in(other, size));
    return sum;
  }

  [[nodiscard]] Amount to_the(double exponent) const {
    Amount result{factor > 0 ? std::pow(factor, exponent) : 0, powers};
    for (auto& entry : result.powers) entry.second *= exponent;
    return result;
  }

  // Returns the amount as an expression of the problem file.
  [[nodiscard]] std::string text() const {
    std::string text = fmt::format("{:.2g}", std::min(factor, 1e30));
    for (const auto& [size, power] : powers) {
      if (power > 0) text += power == 1 ? " * " + size : fmt::format(" * {}**{:#}", size, power);
      if (power < 0) text += fmt::format(" / max({}, 1)**{:#}", size, -power);
    }
    return text;
  }
};

// The estimated magnitude and absolute error of a value. The defaults describe an input.
struct Estimate {
  Amount magnitude{1};
  Amount error;                 // in units of the type's epsilon
  bool may_be_negative = true;  // with inputs of either sign
};

// Throws InputError if a sum has too many terms at every size. Past the limit, the tolerance exceeds the
// smallest term, and only a named size can be reduced for verification.
void require_verifiable_sum(const Step& step, const Extent& terms) {
  constexpr int64_t kMaxFixedTerms = 32768;
  if (terms.factor <= kMaxFixedTerms) return;
  throw InputError(
      Place{"--shape"},
      fmt::format("'{}' adds a fixed number of {} terms, and past {} a missing one would not show; "
                  "name the extent, as in x[n], and give its --size",
                  step.text, terms.factor, kMaxFixedTerms));
}

// Returns whether an operation's result may be negative, given the estimates of its operands.
bool may_be_negative(const Term& term, const Estimate& a, const Estimate& b) {
  const std::string_view name = term.operation->name;
  const Term& left = term.children.front();
  const Term& right = term.children.back();
  const bool is_square = term.operation->rounding == Operation::Rounding::kMultiply &&
                         left.kind == Term::Kind::kElement && right.kind == left.kind &&
                         left.element == right.element;
  if (is_square || name == "abs" || name == "exp" || name == "sqrt") return false;
  if (name == "max") return a.may_be_negative && b.may_be_negative;
  const bool keeps_sign = name == "+" || name == "min" || name.ends_with('*') || name.ends_with('/');
  return !keeps_sign || a.may_be_negative || b.may_be_negative;
}

// Derives the tolerances of a draft.
class Estimator {
 public:
  // Estimates each step's result in order, then converts the errors of the outputs to tolerances.
  Tolerances follow(const Draft& draft) {
    for (const Step& step : draft.steps) {
      const Extent terms = step.kind == Step::Kind::kTotal ? step.volume() : step.extent(Axis::kDepth);
      results_.clear();
      for (const Step::Reduction& reduction : step.reductions) {
        const Estimate term = of(reduction.body);
        if (reduction.fold == Fold::kSum && !draft.is_float64) require_verifiable_sum(step, terms);
        results_.push_back(reduction.fold == Fold::kSum ? summed(term, Amount::of(terms)) : term);
      }
      const Estimate value = of(step.value);
      written_[step.target.operand] = value;
    }

    const double epsilon = draft.is_float64 ? 0x1p-52 : 0x1p-23;
    tolerances_.rtol = (relative_error_ * Amount{epsilon}).text();
    for (const auto& [name, estimate] : written_) {
      if (!draft.program.find(name)->is_temporary)
        tolerances_.atol[name] = (estimate.error * Amount{epsilon}).text();
    }
    return tolerances_;
  }

 private:
  // Estimates a sum of `count` terms. Adding k terms one by one rounds k times, at up to k times a term's
  // magnitude. Those errors are random, so they add up as the square root of k.
  static Estimate summed(const Estimate& term, const Amount& count) {
    return {term.magnitude * count,
            (term.magnitude * Amount{0.25} * count.to_the(0.5) + term.error * Amount{0.125}) * count,
            term.may_be_negative};
  }

  // Estimates a term recursively. An operand that an earlier step wrote has that step's estimate.
  Estimate of(const Term& term) {
    using enum Term::Kind;
    switch (term.kind) {
      case kElement:
        return written_.contains(term.element.operand) ? written_.at(term.element.operand) : Estimate();
      case kNumber:
        return {{std::abs(term.number)}, {}, term.number < 0};
      case kSize:
        return {Amount::of({1, {term.element.operand}}), {}, false};
      case kResult:
        return results_.at(static_cast<size_t>(term.number));
      case kOnDiagonal:
        return of(term.children[0]);
      case kSquare: {
        const Estimate side = of(term.children[0]);
        Estimate square = applied(Operation::Rounding::kMultiply, side, side);
        square.may_be_negative = false;
        return square;
      }
      default: {
        const Estimate a = of(term.children[0]);
        const Estimate b = term.children.size() > 1 ? of(term.children[1]) : Estimate{{0}};
        note_domain(term, a, b);
        Estimate result = applied(term.operation->rounding, a, b);
        result.may_be_negative = may_be_negative(term, a, b);
        return result;
      }
    }
  }

  // Records what the operation requires of the inputs: coarse values for comparisons and rounding, and
  // positive values where its argument could otherwise leave its domain.
  void note_domain(const Term& term, const Estimate& a, const Estimate& b) {
    using enum Operation::Rounding;
    const Operation::Rounding rounding = term.operation->rounding;
    if (rounding == kStep || rounding == kTruth) tolerances_.has_coarse_inputs = true;
    const bool has_domain =
        rounding == kRoot || rounding == kLogarithm || rounding == kPower || rounding == kDivide;
    if (has_domain && (rounding == kDivide ? b : a).may_be_negative)
      tolerances_.has_only_positive_inputs = true;
  }

  // Estimates an operation's result from its operands. A divisor, or the argument of a root or a logarithm,
  // is assumed to be at least a quarter of its estimated magnitude.
  Estimate applied(Operation::Rounding rounding, const Estimate& a, const Estimate& b) {
    using enum Operation::Rounding;
    const auto rounded = [](const Amount& magnitude, const Amount& error, double roundings) {
      return Estimate{magnitude, error + magnitude * Amount{roundings}};
    };
    const auto relative = [](const Estimate& of) { return of.error * of.magnitude.to_the(-1) * Amount{4}; };

    switch (rounding) {
      case kAdd:
        return rounded(a.magnitude + b.magnitude, a.error + b.error, 1);
      case kMultiply:
        return rounded(a.magnitude * b.magnitude, a.error * b.magnitude + b.error * a.magnitude, 1);
      case kDivide: {
        const Amount inverse = b.magnitude.to_the(-1) * Amount{4};
        return rounded(a.magnitude * inverse, (a.error + a.magnitude * relative(b)) * inverse, 4);
      }
      case kRoot:
        return rounded(a.magnitude.to_the(0.5), a.magnitude.to_the(0.5) * relative(a) * Amount{0.5}, 4);
      case kLogarithm:
        return rounded({16}, relative(a), 4);
      case kBounded:
        return rounded({1}, a.error, 16);
      case kTangent:
        return rounded({2}, a.error * Amount{4}, 8);
      case kExponential:
      case kPower: {
        // These results may have any magnitude, so the relative tolerance has to cover their errors.
        const Amount error =
            rounding == kExponential ? a.error : relative(a) * b.magnitude + b.error * Amount{4};
        relative_error_ = relative_error_ + error + Amount{16};
        return rounded({4}, error * Amount{4}, 16);
      }
      case kStep:
        return {a.magnitude + Amount{1}};
      case kTruth:
        return {};
      default:
        return {a.magnitude + b.magnitude, a.error + b.error};
    }
  }

  Tolerances tolerances_;
  std::map<std::string, Estimate> written_;  // by operand
  std::vector<Estimate> results_;            // for the current step's reductions
  Amount relative_error_{8};
};

}  // namespace

Tolerances tolerances_of(const Draft& draft) { return Estimator().follow(draft); }

}  // namespace tunefarm::kernels
