// A first-order forward error analysis, which propagates magnitudes and rounding errors through the steps.
#include "kernels/generator/tolerance.h"

#include <fmt/format.h>

#include <cmath>

#include "common/error.h"
#include "kernels/generator/families.h"
#include "kernels/generator/product_space.h"
#include "kernels/generator/term_facts.h"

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
  Amount error;                  // in units of the type's epsilon
  bool may_be_negative = true;   // with inputs of either sign
  bool is_from_product = false;  // it depends on the result of a matrix product
  bool reads_a_factor = false;   // or on one of its factors, by whatever way
};

// What a first pass over a program finds that it needs of its inputs.
struct InputNeeds {
  bool are_positive = false;          // for roots, logarithms, powers and quotients
  bool has_positive_factors = false;  // those of matrix products too
  // A product's result goes into a function or another sum, which would magnify its error past any use.
  // Coarse factors make it exact.
  bool has_exact_products = false;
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

// Returns the distance from 1 to the type's next number.
double epsilon_of(const ElementTraits& type) { return std::ldexp(1.0, -type.fraction_bits()); }

// Returns the type's least number above zero.
double least_of(const ElementTraits& type) {
  constexpr std::array<char, 8> kLowestBit{1};
  return static_cast<double>(type.load(kLowestBit.data()));
}

// Where errors come from: arithmetic in the program's precision, or types with fewer bits. The two grow with
// other powers of the sizes, so one monomial for both would be far too large.
enum class ErrorSource : uint8_t { kArithmetic, kNarrowTypes };

// Returns about the largest sum of `count` products. With random signs it grows only as the root of their
// number.
Amount magnitude_of_sum(const Estimate& term, const Amount& count) {
  return term.magnitude * (term.may_be_negative ? Amount{2.5} * count.to_the(0.5) : Amount{0.6} * count);
}

// Returns the error that tensor cores add to a sum of `count` products, in units of float32's epsilon. They
// round toward zero, so their errors follow the sum's sign and do not cancel.
Amount tensor_core_error(ErrorSource source, ElementType factor, const Estimate& term, const Amount& count) {
  const Amount sum = magnitude_of_sum(term, count);
  // An instruction adds 16 products, and loses up to two units in the last place.
  if (source == ErrorSource::kArithmetic) return sum * count * Amount{2.0 / 16};
  // Hopper adds 8-bit products in 14 bits. Coarse inputs keep that exact but for the largest sums.
  if (traits_of(factor).bytes == 1) return term.magnitude * count * Amount{0x1p10};
  // Each tf32 factor lacks 13 bits.
  return factor == ElementType::kFloat32 ? sum * Amount{0x1p14} : Amount();
}

std::set<std::string> factors_of(const Draft& draft) {
  std::set<std::string> names;
  for (const Step& step : draft.steps) {
    if (step.kind != Step::Kind::kProduct) continue;
    for (const Element* factor : step.read_in_reductions()) names.insert(factor->operand);
  }
  return names;
}

// Derives the tolerances of a draft for the errors of one source.
class Estimator {
 public:
  // It assumes inputs that meet `needs`.
  Estimator(const Draft& draft, ErrorSource source, InputNeeds needs)
      : draft_(draft), source_(source), assumed_(needs) {
    // A norm's epsilon must be positive. Its rows must keep both signs, or their variance would be too small
    // to show a missing term.
    tolerances_.has_only_positive_scalars = has_one_pass(draft);
  }

  // Estimates each step's result in order, then converts the errors of the outputs to tolerances.
  Tolerances follow() {
    for (const Step& step : draft_.steps) {
      results_.clear();
      for (const Step::Reduction& reduction : step.reductions) results_.push_back(reduced(step, reduction));
      const Estimate value = of(step.value);
      written_[step.target.operand] = value;
    }

    if (relative_error_.factor > 0) tolerances_.rtol = (relative_error_ * Amount{epsilon()}).text();
    for (const auto& [name, estimate] : written_) {
      if (draft_.program.find(name)->is_temporary) continue;
      if (source_ == ErrorSource::kArithmetic || estimate.error.factor > 0)
        tolerances_.atol[name] = (estimate.error * Amount{epsilon()}).text();
    }
    return tolerances_;
  }

  // Returns what follow() has found that the program needs.
  [[nodiscard]] InputNeeds needs() const { return found_; }

 private:
  [[nodiscard]] double epsilon() const { return draft_.is_float64 ? 0x1p-52 : 0x1p-23; }
  // Returns the error of this many roundings in the program's precision, if those are followed.
  [[nodiscard]] Amount roundings(double count) const {
    return {source_ == ErrorSource::kArithmetic ? count : 0};
  }

  Estimate reduced(const Step& step, const Step::Reduction& reduction) {
    Estimate term = of(reduction.body);
    if (reduction.fold != Fold::kSum) return term;
    if (term.is_from_product) found_.has_exact_products = true;
    const Extent terms = step.kind == Step::Kind::kTotal ? step.volume() : step.extent(Axis::kDepth);
    if (!draft_.is_float64) require_verifiable_sum(step, terms);
    const bool cancels = step.kind == Step::Kind::kTotal && !assumed_.are_positive &&
                         has_random_signs(draft_.program, step, reduction.body);
    Estimate sum =
        step.kind == Step::Kind::kProduct ? multiplied(step, term) : summed(term, Amount::of(terms), cancels);
    sum.is_from_product = term.is_from_product || step.kind == Step::Kind::kProduct;
    sum.reads_a_factor = term.reads_a_factor;
    return sum;
  }

  // Estimates a matrix product from one of its terms.
  Estimate multiplied(const Step& step, Estimate term) {
    const Amount count = Amount::of(step.extent(Axis::kDepth));
    Estimate sum = summed(term, count, false);
    term.may_be_negative = term.may_be_negative && !assumed_.has_positive_factors;
    const std::optional<FactorTypes> factors = tensor_core_types(draft_);
    const bool is_float8 = factors && traits_of(factors->a).bytes == 1;
    if (is_float8) tolerances_.input_step = assumed_.has_exact_products ? 0.25 : 0.125;

    if (assumed_.has_exact_products) {
      if (!tolerances_.input_step) tolerances_.input_step = 0.0625;
      sum.magnitude = magnitude_of_sum(term, count);
      const auto is_written = [&](const Element* factor) { return written_.contains(factor->operand); };
      if (std::ranges::none_of(step.read_in_reductions(), is_written))
        return {sum.magnitude, {}, sum.may_be_negative};
      if (term.may_be_negative)
        sum.error = (term.magnitude * roundings(0.5) * count.to_the(0.5) + term.error) * count.to_the(0.5);
    }
    const bool is_as_exact = draft_.is_float64 || draft_.float32_products == Float32Products::kSplit;
    if (factors && !is_as_exact) sum.error = sum.error + tensor_core_error(source_, factors->a, term, count);
    return sum;
  }

  // Estimates an operand as it is read. One that an earlier step wrote has that step's estimate, and the
  // rounding to its type.
  [[nodiscard]] Estimate stored(const std::string& name) const {
    if (!written_.contains(name))
      return {.may_be_negative =
                  !tolerances_.has_only_positive_scalars || !draft_.program.find(name)->is_passed_by_value(),
              .reads_a_factor = factors_.contains(name)};
    Estimate estimate = written_.at(name);
    if (source_ == ErrorSource::kNarrowTypes && draft_.program.find(name)->narrow_type)
      estimate.error =
          estimate.error + estimate.magnitude * Amount{epsilon_of(draft_.type_of(name)) / epsilon()};
    return estimate;
  }

  // Estimates a sum of `count` terms. Adding k terms one by one rounds k times, at up to k times a term's
  // magnitude. Those errors are random, so they add up as the square root of k. Where the terms
  // have random signs and so `cancel`, the partial sums too grow only as that root.
  [[nodiscard]] Estimate summed(const Estimate& term, const Amount& count, bool cancel) const {
    const Amount for_each_term = cancel ? roundings(0.5) : roundings(0.25) * count.to_the(0.5);
    return {term.magnitude * count, (term.magnitude * for_each_term + term.error * Amount{0.125}) * count,
            term.may_be_negative};
  }

  // Estimates a term recursively.
  Estimate of(const Term& term) {
    using enum Term::Kind;
    switch (term.kind) {
      case kElement:
        return stored(term.element.operand);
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
        follow_products(square, Operation::Rounding::kMultiply, side, side);
        return square;
      }
      default: {
        const Estimate a = of(term.children[0]);
        const Estimate b = term.children.size() > 1 ? of(term.children[1]) : Estimate{{0}};
        note_domain(term, a, b);
        Estimate result = applied(term.operation->rounding, a, b);
        result.may_be_negative = may_be_negative(term, a, b) && !is_square_along_row(term);
        follow_products(result, term.operation->rounding, a, b);
        return result;
      }
    }
  }

  // Marks a result that depends on a matrix product, and records an operation that magnifies that one's
  // error.
  void follow_products(Estimate& result, Operation::Rounding rounding, const Estimate& a, const Estimate& b) {
    using enum Operation::Rounding;
    result.is_from_product = a.is_from_product || b.is_from_product;
    result.reads_a_factor = a.reads_a_factor || b.reads_a_factor;
    const bool is_linear = rounding == kNone || rounding == kAdd ||
                           (rounding == kDivide && !b.is_from_product) ||
                           (rounding == kMultiply && !(a.is_from_product && b.is_from_product));
    if (result.is_from_product && !is_linear) found_.has_exact_products = true;
  }

  // Returns whether the term is a product of two equal parts of a row that is normalized, as in a variance.
  [[nodiscard]] bool is_square_along_row(const Term& term) const {
    return has_one_pass(draft_) && term.operation->rounding == Operation::Rounding::kMultiply &&
           have_same_value(draft_.steps, term.children[0], term.children[1]);
  }

  // Records what the operation requires of the inputs: coarse values for comparisons and rounding, and
  // positive values where its argument could otherwise leave its domain.
  void note_domain(const Term& term, const Estimate& a, const Estimate& b) {
    using enum Operation::Rounding;
    const Operation::Rounding rounding = term.operation->rounding;
    if ((rounding == kStep || rounding == kTruth) && !tolerances_.input_step) tolerances_.input_step = 0.0625;
    const bool has_domain =
        rounding == kRoot || rounding == kLogarithm || rounding == kPower || rounding == kDivide;
    const Estimate& argument = rounding == kDivide ? b : a;
    if (!has_domain || !argument.may_be_negative) return;
    found_.are_positive = true;
    // Tensor cores lose most on sums of one sign, so their factors keep both where they can.
    if (argument.reads_a_factor || !tensor_core_types(draft_)) found_.has_positive_factors = true;
  }

  // Estimates an operation's result from its operands. A divisor, or the argument of a root or a logarithm,
  // is assumed to be at least a quarter of its estimated magnitude.
  Estimate applied(Operation::Rounding rounding, const Estimate& a, const Estimate& b) {
    using enum Operation::Rounding;
    const auto rounded = [this](const Amount& magnitude, const Amount& error, double count) {
      return Estimate{magnitude, error + magnitude * roundings(count)};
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
        relative_error_ = relative_error_ + error + roundings(16);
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

  const Draft& draft_;
  ErrorSource source_;
  InputNeeds assumed_;
  InputNeeds found_;
  std::set<std::string> factors_ = factors_of(draft_);
  Tolerances tolerances_;
  std::map<std::string, Estimate> written_;  // by operand
  std::vector<Estimate> results_;            // for the current step's reductions
  Amount relative_error_ = roundings(8);
};

}  // namespace

Tolerances tolerances_of(const Draft& draft) {
  // Only the whole program shows which inputs it needs.
  Estimator first(draft, ErrorSource::kArithmetic, {});
  first.follow();
  const InputNeeds needs = first.needs();
  Tolerances all = Estimator(draft, ErrorSource::kArithmetic, needs).follow();
  const Tolerances narrow = Estimator(draft, ErrorSource::kNarrowTypes, needs).follow();
  all.has_only_positive_inputs = needs.are_positive;
  if (!needs.has_positive_factors) all.inputs_of_either_sign = factors_of(draft);
  if (has_one_pass(draft) && !needs.are_positive && !all.input_step)
    all.unbounded_inputs = operands_guarded_by_maximum(draft.steps);
  if (!narrow.rtol.empty()) all.rtol += " + " + narrow.rtol;
  for (const auto& [name, atol] : narrow.atol) all.atol.at(name) += " + " + atol;

  // Two right results may round to neighbouring numbers of a narrow type.
  for (auto& [name, atol] : all.atol) {
    if (!draft.program.find(name)->narrow_type) continue;
    atol += fmt::format(" + {:.2g}", least_of(draft.type_of(name)));
    all.narrow_rtol[name] = fmt::format("{} + {}", all.rtol, epsilon_of(draft.type_of(name)));
  }
  return all;
}

}  // namespace tunefarm::kernels
