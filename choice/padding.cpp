#include "choice/padding.h"

#include <numeric>

#include "choice/inquiry.h"
#include "common/hardware/identity.h"

namespace tunefarm {
namespace {

std::vector<Config> variants_to_suit(const Catalog& catalog, const Choice& choice, const Sizes& sizes) {
  const Answer& answer = *choice.answer;
  if (answer.portfolio != nullptr) return answer.portfolio->variants;
  const Profile* nearest = nullptr;
  for (const Profile& profile : catalog.profiles) {
    if (profile.source_hash != catalog.source_hash || !may_be_same_model(profile.device, choice.device))
      continue;
    if (nearest == nullptr ||
        distance_between(sizes, profile.sizes) < distance_between(sizes, nearest->sizes)) {
      nearest = &profile;
    }
  }
  return nearest != nullptr ? std::vector{answer.config, nearest->config}
                            : std::vector<Config>{answer.config};
}

// Returns the total size of the problem's inputs and outputs.
double shared_bytes(const Problem& problem, const Scope& scope) {
  double bytes = 0;
  for (const Argument& argument : problem.arguments) {
    if (argument.is_shared())
      bytes += argument.count.number(scope) * static_cast<double>(traits_of(argument.type).bytes);
  }
  return bytes;
}

double growth(double before, double after) { return before > 0 ? after / before - 1 : 0; }

}  // namespace

std::optional<Padding> padding_for(const Catalog& catalog, const Choice& choice, const Sizes& sizes) {
  if (!catalog.problem || catalog.problem->multiples.empty()) return std::nullopt;
  const Problem& problem = *catalog.problem;
  const Fit fit(problem, sizes, choice.device);
  if (!fit.is_of_problem(choice.answer->config) || sizes.size() != problem.main_size.size())
    return std::nullopt;

  Padding padding;
  for (const Config& variant : variants_to_suit(catalog, choice, sizes)) {
    if (!fit.is_of_problem(variant)) continue;
    for (const auto& [name, multiple] : problem.multiples_of(variant, choice.device.scope())) {
      int64_t& common = padding.multiples.try_emplace(name, 1).first->second;
      if (__builtin_mul_overflow(common, multiple / std::gcd(common, multiple), &common))
        throw InputError("the variants' multiples of '" + name + "' have no common one in 64 bits");
    }
  }

  padding.padded = padded_to(sizes, padding.multiples);
  const Scope asked = scope_of(sizes, choice.answer->config, choice.device.scope());
  const Scope padded = scope_of(padding.padded, choice.answer->config, choice.device.scope());
  padding.wasted_memory = growth(shared_bytes(problem, asked), shared_bytes(problem, padded));
  if (problem.flops)
    padding.wasted_flops = growth(problem.flops->number(asked), problem.flops->number(padded));
  return padding;
}

}  // namespace tunefarm
