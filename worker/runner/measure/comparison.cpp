// Compares the contents of buffers with what is expected after a launch.
#include <fmt/core.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "worker/runner/measure/contents.h"

namespace tunefarm {
namespace {

// Returns true if every element is within tolerance. This vectorised check is many times as fast as the
// general one, and a little stricter, so false is inconclusive.
template <class Real>
bool is_plainly_close(const BoundArgument& output, double atol, std::string_view expected,
                      std::string_view actual) {
  constexpr double kForRounding = 0.999;
  using Reals = Eigen::Map<const Eigen::Array<Real, Eigen::Dynamic, 1>>;
  const auto count = static_cast<Eigen::Index>(output.count);
  const Reals want(reinterpret_cast<const Real*>(expected.data()), count);
  const Reals got(reinterpret_cast<const Real*>(actual.data()), count);
  const auto allowed =
      static_cast<Real>(kForRounding * atol) + static_cast<Real>(kForRounding * output.rtol) * want.abs();
  // A value that is not finite makes the sum NaN, which fails the check.
  const auto excess = (got - want).abs() - allowed;
  return (excess + excess.abs()).sum() == 0;
}

std::string shown(const ElementTraits& type, WideNumber number) {
  return type.is_floating_point ? fmt::format("{:.{}g}", number, type.bytes == 8 ? 17 : 9)
                                : fmt::format("{:.0f}", number);
}

}  // namespace

double default_atol(const BoundArgument& output, std::string_view expected) {
  const ElementTraits& type = output.traits();
  if (!type.is_floating_point) return 0;

  std::vector<double> magnitudes;
  for (size_t i = 0; i < output.count; ++i) {
    const auto number = static_cast<double>(type.load(expected.data() + i * type.bytes));
    if (std::isfinite(number) && number != 0) magnitudes.push_back(std::abs(number));
  }
  if (magnitudes.empty()) return 0;

  const auto small = magnitudes.begin() + std::ssize(magnitudes) / 100;
  std::ranges::nth_element(magnitudes, small);
  std::erase_if(magnitudes,
                [max_magnitude = 1000 * *small](double magnitude) { return magnitude > max_magnitude; });
  return output.rtol * std::reduce(magnitudes.begin(), magnitudes.end()) /
         static_cast<double>(magnitudes.size());
}

void require_something_expected(const BoundArgument& output, std::string_view expected,
                                std::string_view initial) {
  size_t at = 0;
  while (at < expected.size() && std::isnan(output.traits().load(expected.data() + at)))
    at += output.traits().bytes;
  const bool unwritten = output.spec->fill == Fill::kPoison && expected == initial;
  if (expected.empty() || (at < expected.size() && !unwritten)) return;
  throw InputError(
      output.spec->place,
      fmt::format("the expected '{}' holds no number in its {} elements, so nothing could be verified. A "
                  "\"write\" buffer starts poisoned; one that kernels add to must be \"readwrite\"",
                  output.spec->name, output.count));
}

std::optional<std::string> first_difference(const BoundArgument& output, double atol,
                                            std::string_view expected, std::string_view actual,
                                            std::string_view initial) {
  if (actual == expected) return std::nullopt;
  if (output.spec->type == ElementType::kFloat32 && is_plainly_close<float>(output, atol, expected, actual))
    return std::nullopt;
  if (output.spec->type == ElementType::kFloat64 && is_plainly_close<double>(output, atol, expected, actual))
    return std::nullopt;

  // Count the wrong elements, and describe the first.
  const ElementTraits& type = output.traits();
  const bool poisoned = output.spec->fill == Fill::kPoison;
  std::string first;
  size_t wrong = 0;
  for (size_t i = 0; i < output.count; ++i) {
    const size_t at = i * type.bytes;
    const WideNumber want = type.load(expected.data() + at);
    const WideNumber got = type.load(actual.data() + at);
    if (got == want || (std::isfinite(want) && std::abs(got - want) <= atol + output.rtol * std::abs(want))) {
      continue;
    }
    const auto untouched = [&](std::string_view bytes) {
      return poisoned && bytes.substr(at, type.bytes) == initial.substr(at, type.bytes);
    };
    if (std::isnan(got) && std::isnan(want) && untouched(actual) == untouched(expected)) continue;
    if (wrong++ > 0) continue;
    first = fmt::format("{}[{}] {}, but should {}", output.spec->name, i,
                        untouched(actual) ? "was never written" : "is " + shown(type, got),
                        untouched(expected) ? "be left unwritten" : "be " + shown(type, want));
  }

  if (wrong == 0) return std::nullopt;
  return fmt::format("{} ({} of {} elements are wrong; rtol {:g}, atol {:g})", first, wrong, output.count,
                     output.rtol, atol);
}

}  // namespace tunefarm
