#include "worker/runner/measure/comparison.h"

#include <fmt/core.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace tunefarm {
namespace {

// Returns true if every element is within tolerance. This vectorised check is many times as fast as the
// general one, and a little stricter, so false is inconclusive.
template <class Float>
bool is_plainly_close(const BoundArgument& output, double atol, std::string_view expected,
                      std::string_view actual) {
  constexpr double kForRounding = 0.999;
  using Floats = Eigen::Map<const Eigen::Array<Float, Eigen::Dynamic, 1>>;
  const auto count = static_cast<Eigen::Index>(output.count);
  const Floats want(reinterpret_cast<const Float*>(expected.data()), count);
  const Floats got(reinterpret_cast<const Float*>(actual.data()), count);
  const auto allowed =
      static_cast<Float>(kForRounding * atol) + static_cast<Float>(kForRounding * output.rtol) * want.abs();
  // A value that is not finite makes the sum NaN, which fails the check.
  const auto excess = (got - want).abs() - allowed;
  return (excess + excess.abs()).sum() == 0;
}

std::string shown(const ElementTraits& type, WideNumber number) {
  return type.is_floating_point ? fmt::format("{:.{}g}", number, type.bytes == 8 ? 17 : 9)
                                : fmt::format("{:.0f}", number);
}

// Returns the magnitudes of the finite, non-zero values. Integers have none, as they must be exact.
std::vector<double> magnitudes_in(const BoundArgument& output, std::string_view contents) {
  const ElementTraits& type = output.traits();
  std::vector<double> magnitudes;
  if (!type.is_floating_point) return magnitudes;
  magnitudes.reserve(output.count);
  for (size_t i = 0; i < output.count; ++i) {
    const auto number = static_cast<double>(type.load(contents.data() + i * type.bytes));
    if (std::isfinite(number) && number != 0) magnitudes.push_back(std::abs(number));
  }
  return magnitudes;
}

double mean_or_zero(const std::vector<double>& numbers) {
  return numbers.empty() ? 0
                         : std::reduce(numbers.begin(), numbers.end()) / static_cast<double>(numbers.size());
}

// Returns whether an element counts on inputs of another range. The reference's own value means little where
// it has overflowed or cancelled to zero, and among zeros an index of a maximum has many right values.
bool is_telling(const Expectation& expectation, size_t element) {
  const ElementTraits& type = expectation.output.traits();
  const Inputs inputs = expectation.output.judged_on;
  if (!type.is_floating_point) return inputs != Inputs::kZeros;
  const WideNumber expected = expectation.load(expectation.expected, element);
  return std::abs(expected) < type.highest / 4 && (expected != 0 || inputs != Inputs::kSmaller);
}

// The elements of an output that are not tolerated.
struct Misses {
  std::vector<size_t> first;  // up to a few
  size_t count = 0;
  WideNumber atol_needed = 0;  // with which they would all pass; infinite if one is not a number
  WideNumber worst_ratio = 0;  // of an error to what is allowed
};

Misses find_misses(const Expectation& expectation, std::string_view actual) {
  constexpr size_t kKept = 8;
  const BoundArgument& output = expectation.output;
  Misses misses;
  for (size_t i = 0; i < output.count; ++i) {
    const WideNumber got = expectation.load(actual, i);
    const bool is_alike = !std::isnan(got) || expectation.is_unwritten(actual, i) ==
                                                  expectation.is_unwritten(expectation.expected, i);
    if (expectation.tolerates(got, i) && is_alike) continue;
    if (output.is_judged_roughly() && !is_telling(expectation, i)) continue;

    if (misses.count++ < kKept) misses.first.push_back(i);
    const WideNumber want = expectation.load(expectation.expected, i);
    const WideNumber error = std::isfinite(got - want) ? std::abs(got - want) : INFINITY;
    const WideNumber relative = std::isfinite(want) ? output.rtol * std::abs(want) : 0;
    misses.atol_needed = std::max(misses.atol_needed, error - relative);
    misses.worst_ratio = std::max(misses.worst_ratio, error / (expectation.atol + relative));
  }
  return misses;
}

// On inputs of another range, a few elements may be ill-conditioned, but none may stop being a number.
bool is_far_off(const Misses& misses, size_t elements) {
  constexpr size_t kForgivenOneIn = 100;
  return std::isinf(misses.atol_needed) || misses.count > elements / kForgivenOneIn;
}

std::string describe(const Expectation& expectation, std::string_view actual, const Misses& misses) {
  constexpr double kNarrowRatio = 3;
  const BoundArgument& output = expectation.output;
  const size_t i = misses.first[0];
  const auto value_in = [&](std::string_view contents) {
    return shown(output.traits(), expectation.load(contents, i));
  };
  std::string text = fmt::format(
      "{}[{}] {}, but should {} ({} of {} elements are wrong; rtol {:g}, atol {:g})", output.spec->name, i,
      expectation.is_unwritten(actual, i) ? "was never written" : "is " + value_in(actual),
      expectation.is_unwritten(expectation.expected, i) ? "be left unwritten"
                                                        : "be " + value_in(expectation.expected),
      misses.count, output.count, output.rtol, expectation.atol);

  if (output.is_judged_roughly()) {
    text +=
        ". The default is right there. If such inputs never occur, state their range, as in fill = { random "
        "= [-1, 1] }";
  } else if (output.judged_on == Inputs::kRedrawn) {
    text +=
        ". If it relies on the structure of a given array, mark that with keep = true, or tunefarm.Keep in "
        "Python";
  } else if (output.traits().is_floating_point && misses.worst_ratio <= kNarrowRatio) {
    constexpr double kForRoundingUp = 1.01;
    text += fmt::format(". The miss is narrow: it would pass with atol = {:.3g}",
                        kForRoundingUp * misses.atol_needed);
  }
  return text;
}

}  // namespace

bool Expectation::is_unwritten(std::string_view contents, size_t element) const {
  const size_t bytes = output.traits().bytes;
  return output.spec->fill == Fill::kPoison &&
         contents.substr(element * bytes, bytes) == initial.substr(element * bytes, bytes);
}

bool Expectation::tolerates(WideNumber actual, size_t element) const {
  const WideNumber want = load(expected, element);
  if (!std::isfinite(want)) return actual == want || (std::isnan(actual) && std::isnan(want));
  return std::abs(actual - want) <= atol + output.rtol * std::abs(want);
}

double atol_of(const BoundArgument& output, std::string_view expected) {
  if (!output.is_judged_roughly()) return output.atol ? *output.atol : default_atol(output, expected);
  // Such inputs may spread the outputs over many orders of magnitude, of which only the large ones are
  // telling.
  const std::vector<double> magnitudes = magnitudes_in(output, expected);
  return std::max(output.atol.value_or(0), output.rtol * mean_or_zero(magnitudes));
}

double default_atol(const BoundArgument& output, std::string_view expected) {
  std::vector<double> magnitudes = magnitudes_in(output, expected);
  if (magnitudes.empty()) return 0;

  // Mostly nothing is left out, and a count shows that sooner than the percentile does.
  const double far_below = std::ranges::max(magnitudes) / 1000;
  if (std::ranges::count_if(magnitudes, [&](double each) { return each < far_below; }) <=
      std::ssize(magnitudes) / 100)
    return output.rtol * mean_or_zero(magnitudes);

  const auto small = magnitudes.begin() + std::ssize(magnitudes) / 100;
  std::ranges::nth_element(magnitudes, small);
  std::erase_if(magnitudes,
                [max_magnitude = 1000 * *small](double magnitude) { return magnitude > max_magnitude; });
  return output.rtol * mean_or_zero(magnitudes);
}

std::optional<Outcome> compare(const Expectation& expectation, std::string_view actual) {
  const auto& [output, index, initial, expected, atol] = expectation;
  if (actual == expected) return std::nullopt;
  if (output.spec->type == ElementType::kFloat32 && is_plainly_close<float>(output, atol, expected, actual))
    return std::nullopt;
  if (output.spec->type == ElementType::kFloat64 && is_plainly_close<double>(output, atol, expected, actual))
    return std::nullopt;

  const Misses misses = find_misses(expectation, actual);
  if (misses.count == 0 || (output.is_judged_roughly() && !is_far_off(misses, output.count)))
    return std::nullopt;
  Outcome outcome = failure(Status::kWrongResult, describe(expectation, actual, misses));
  // Variants that leave the same elements unwritten do not agree on an answer.
  if (expectation.is_unwritten(actual, misses.first[0])) return outcome;
  for (const size_t element : misses.first) {
    outcome.wrong_elements.push_back(
        {static_cast<uint32_t>(index), element, static_cast<double>(expectation.load(actual, element))});
  }
  return outcome;
}

}  // namespace tunefarm
