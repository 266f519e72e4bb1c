#include "choice/size_conditions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

namespace tunefarm::decisions {
namespace {

std::string conjunction_of(const std::vector<std::string>& terms) {
  return terms.empty() ? "True" : fmt::format("({})", fmt::join(terms, " and "));
}

}  // namespace

std::optional<Expression> parse_condition(const std::string& text, const Sizes& sizes) try {
  Expression condition(text, Place{"the verified sizes"});
  const auto is_a_size = [&](const std::string& name) { return sizes.contains(name); };
  if (!std::ranges::all_of(condition.names(), is_a_size)) return std::nullopt;
  return condition;
} catch (const InputError&) {
  return std::nullopt;
}

bool is_met_at(const Expression& condition, const Sizes& sizes) try {
  return condition.evaluate(scope_of(sizes)).truth();
} catch (const InputError&) {
  return false;
}

std::string exactly_at(const Sizes& sizes) {
  std::vector<std::string> terms;
  for (const auto& [name, size] : sizes) terms.push_back(fmt::format("{} == {}", name, size));
  return conjunction_of(terms);
}

std::string no_more_awkward_than(const Sizes& sizes) {
  std::vector<std::string> terms;
  for (const auto& [name, size] : sizes) {
    terms.push_back(fmt::format("{} {} {}", name, size > 0 ? ">=" : "==", size));
    if (size <= 0 || size % 2 != 0) continue;
    const int64_t alignment = int64_t{1} << std::countr_zero(static_cast<uint64_t>(size));
    terms.push_back(fmt::format("{} % {} == 0", name, alignment));
  }
  return conjunction_of(terms);
}

std::optional<Expression> one_of(const std::vector<std::string>& alternatives, const Sizes& sizes) {
  if (alternatives.empty()) return std::nullopt;
  return parse_condition(fmt::to_string(fmt::join(alternatives, " or ")), sizes);
}

}  // namespace tunefarm::decisions
