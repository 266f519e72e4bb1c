#include "worker/runner/measure/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace tunefarm {
namespace {

std::string shown(const ElementTraits& type, WideNumber number) {
  return type.is_floating_point ? fmt::format("{:.{}g}", number, type.bytes == 8 ? 17 : 9)
                                : fmt::format("{:.0f}", number);
}

// The magnitudes of a floating-point output's finite, non-zero values. Each question is one pass over the
// output.
class Magnitudes {
 public:
  Magnitudes(const BoundArgument& output, const data::Elements& contents)
      : output_(output),
        contents_(contents),
        format_(data::format_of(output.traits())),
        all_(up_to(format_.largest_finite)) {}

  [[nodiscard]] size_t count() const { return all_.count; }
  [[nodiscard]] WideNumber greatest() const { return value_of(all_.greatest); }
  [[nodiscard]] size_t count_up_to(WideNumber bound) const { return up_to(bits_of(bound)).count; }

  // Returns the mean of those up to the bound, or 0 if there are none.
  [[nodiscard]] double mean_up_to(WideNumber bound) const {
    if (count() == 0) return 0;
    // They are added up as integers, in the smallest unit with which the sum cannot overflow.
    const int top = std::max(std::ilogb(std::min(bound, greatest())), format_.min_exponent) + 1;
    const int unit = top + static_cast<int>(std::bit_width(count())) - 62;
    const data::Tally tally = up_to(bits_of(bound), unit);
    if (tally.count == 0) return 0;
    return static_cast<double>(std::ldexp(static_cast<WideNumber>(tally.sum), unit) /
                               static_cast<WideNumber>(tally.count));
  }

  // Returns the magnitude that has this place in their order. It is found by bisection, and may be 1% too
  // large.
  [[nodiscard]] WideNumber at_rank(size_t rank) const {
    const uint64_t precision = uint64_t{1} << std::max(format_.fraction_bits - 7, 0);
    uint64_t too_low = 0;
    uint64_t enough = all_.greatest;
    while (enough - too_low > precision) {
      const uint64_t middle = too_low + (enough - too_low) / 2;
      (up_to(middle).count > rank ? enough : too_low) = middle;
    }
    return value_of(enough);
  }

 private:
  [[nodiscard]] data::Tally up_to(uint64_t bits, int sum_exponent = 0) const {
    data::Question question = data::question_of(data::kMagnitudes, output_.traits());
    question.least = 1;
    question.most = bits;
    question.sum_exponent = sum_exponent;
    return data::survey(question, {.expected = contents_}, {0, output_.count});
  }
  [[nodiscard]] uint64_t bits_of(WideNumber bound) const {
    return data::bits_of(output_.traits(), std::min(bound, greatest()));
  }
  [[nodiscard]] WideNumber value_of(uint64_t bits) const { return data::value_of(output_.traits(), bits); }

  const BoundArgument& output_;
  const data::Elements& contents_;
  data::Format format_;
  data::Tally all_;
};

// Returns the question that counts the wrong elements. On inputs of another range, it leaves out those where
// the reference's own value means little, as it has overflowed or cancelled to zero.
data::Question question_of_misses(const Expectation& expectation) {
  const BoundArgument& output = expectation.output;
  data::Question question = expectation.question(data::kNotTolerated);
  if (output.is_judged_roughly() && output.traits().is_floating_point) {
    question.least = output.judged_on == Inputs::kSmaller ? 1 : 0;
    question.most = data::bits_of(output.traits(), output.traits().highest / 4) - 1;
  }
  return question;
}

// The elements of an output that are not tolerated.
class Misses {
 public:
  Misses(const Expectation& expectation, const data::Elements& actual)
      : expectation_(expectation),
        actual_(actual),
        output_(expectation.output),
        question_(question_of_misses(expectation)),
        tally_(data::survey(question_, expectation.operands(actual), {0, output_.count})) {}

  // On inputs of another range, a few elements may be ill-conditioned, but none may stop being a number.
  [[nodiscard]] bool make_it_wrong() const {
    constexpr size_t kForgivenOneIn = 100;
    if (!output_.is_judged_roughly()) return tally_.count > 0;
    return std::isinf(atol_needed()) || tally_.count > output_.count / kForgivenOneIn;
  }

  [[nodiscard]] Outcome as_outcome() const {
    constexpr size_t kKept = 8;
    Outcome outcome = failure(Status::kWrongResult, describe_first() + advice());
    // Variants that leave the same elements unwritten do not agree on an answer.
    if (is_unwritten(actual_, tally_.first)) return outcome;
    for (std::optional<size_t> element = tally_.first; element;) {
      outcome.wrong_elements.push_back({static_cast<uint32_t>(expectation_.index), *element,
                                        static_cast<double>(value_in(actual_, *element))});
      if (outcome.wrong_elements.size() == std::min<size_t>(kKept, tally_.count)) break;
      element = data::find_first(question_, expectation_.operands(actual_), {*element + 1, output_.count});
    }
    return outcome;
  }

 private:
  // Returns the tolerance with which they would all pass. It is infinite if one is not a number.
  [[nodiscard]] double atol_needed() const { return std::bit_cast<double>(tally_.greatest); }

  [[nodiscard]] WideNumber value_in(const data::Elements& contents, size_t element) const {
    return data::value_of(output_.traits(), contents.at(element, output_.traits()));
  }

  [[nodiscard]] bool is_unwritten(const data::Elements& contents, size_t element) const {
    return expectation_.is_poisoned() &&
           contents.at(element, output_.traits()) == expectation_.initial.at(element, output_.traits());
  }

  [[nodiscard]] std::string describe_first() const {
    const size_t i = tally_.first;
    const data::Elements& expected = expectation_.expected;
    return fmt::format("{}[{}] {}, but should {} ({} of {} elements are wrong; rtol {:g}, atol {:g})",
                       output_.spec->name, i,
                       is_unwritten(actual_, i) ? "was never written"
                                                : "is " + shown(output_.traits(), value_in(actual_, i)),
                       is_unwritten(expected, i) ? "be left unwritten"
                                                 : "be " + shown(output_.traits(), value_in(expected, i)),
                       tally_.count, output_.count, output_.rtol, expectation_.atol);
  }

  [[nodiscard]] std::string advice() const {
    constexpr double kForRoundingUp = 1.01;
    if (output_.is_judged_roughly()) {
      return ". The default is right there. If such inputs never occur, state their range, as in fill = { "
             "random "
             "= [-1, 1] }";
    }
    if (output_.judged_on == Inputs::kRedrawn) {
      return ". If it relies on the structure of a given array, mark that with keep = true, or tunefarm.Keep "
             "in "
             "Python";
    }
    const bool are_all_narrow = tally_.sum == 0;
    if (!are_all_narrow) return "";
    return fmt::format(". The miss is narrow: it would pass with atol = {:.3g}",
                       kForRoundingUp * atol_needed());
  }

  const Expectation& expectation_;
  const data::Elements& actual_;
  const BoundArgument& output_;
  data::Question question_;
  data::Tally tally_;
};

}  // namespace

data::Question Expectation::question(data::Test test) const {
  data::Question asked = data::question_of(test, output.traits());
  asked.atol = data::amount_of(atol);
  asked.rtol = data::amount_of(output.rtol);
  asked.has_poison = is_poisoned() ? 1 : 0;
  return asked;
}

data::Operands Expectation::operands(std::optional<data::Elements> found) const {
  return {std::move(found), expected, is_poisoned() ? std::optional(initial) : std::nullopt};
}

double atol_of(const BoundArgument& output, const data::Elements& expected) {
  if (!output.is_judged_roughly()) return output.atol ? *output.atol : default_atol(output, expected);
  if (!output.traits().is_floating_point) return 0;
  // Such inputs may spread the outputs over many orders of magnitude, of which only the large ones are
  // telling.
  return std::max(output.atol.value_or(0), output.rtol * Magnitudes(output, expected).mean_up_to(INFINITY));
}

double default_atol(const BoundArgument& output, const data::Elements& expected) {
  constexpr int kFarAbove = 1000;
  if (!output.traits().is_floating_point) return 0;
  const Magnitudes magnitudes(output, expected);
  const size_t first_percentile = magnitudes.count() / 100;
  // Mostly nothing is left out, and a count shows that sooner than the percentile does.
  const bool keeps_all = magnitudes.count_up_to(magnitudes.greatest() / kFarAbove) <= first_percentile;
  return output.rtol *
         magnitudes.mean_up_to(keeps_all ? INFINITY : kFarAbove * magnitudes.at_rank(first_percentile));
}

std::optional<Outcome> compare(const Expectation& expectation, const data::Elements& actual) {
  // Among zeros, an integer such as the index of a maximum has many right values.
  const BoundArgument& output = expectation.output;
  if (output.judged_on == Inputs::kZeros && !output.traits().is_floating_point) return std::nullopt;
  const Misses misses(expectation, actual);
  return misses.make_it_wrong() ? std::optional(misses.as_outcome()) : std::nullopt;
}

}  // namespace tunefarm
