#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "cli/asking.h"
#include "cli/flag_values.h"
#include "common/text.h"
#include "db/catalogs.h"
#include "views/answer.h"
#include "views/json.h"

namespace tunefarm::cli {
namespace {

// Returns the padding that would let the answer for the nearest tuned size run at `sizes`, if there is one.
// It is for sizes at which nothing can run.
std::optional<Padding> padding_that_helps(const Catalog& catalog, Question question, const Sizes& sizes) {
  if (!catalog.problem || catalog.problem->multiples.empty()) return std::nullopt;
  const auto nearest = std::ranges::min_element(catalog.profiles, {}, [&](const Profile& profile) {
    return std::pair(profile.source_hash != catalog.source_hash, distance_between(sizes, profile.sizes));
  });
  const bool was_tuned = nearest != catalog.profiles.end() && nearest->source_hash == catalog.source_hash;
  question.size_changes = was_tuned ? nearest->sizes : Sizes();
  const Choice there = choose(catalog, question);
  std::optional<Padding> padding = there.answer ? padding_for(catalog, there, sizes) : std::nullopt;
  return padding && padding->padded != sizes ? padding : std::nullopt;
}

}  // namespace

int run_best(const BestFlags& flags) {
  Question question = question_of(flags.device, flags.sizes);
  question.prefers_portfolio = flags.portfolio;
  for (const auto& [name, amount] : parse_settings(flags.limits, "--limit"))
    question.limit_changes[name] = Expression(amount, Place{"--limit"}).whole_number({}, 0);

  const ReadAccess access(flags.store);
  Catalog catalog = open_catalog_for(question, access.store(), flags.name, parse_method(flags.method));
  if (const std::string misfit = why_never_on(catalog, question.device); !misfit.empty())
    throw std::runtime_error(misfit);
  const Choice choice = choose_from_store(catalog, access.store(), question);
  const std::string advice = advice_for(choice);
  if (!advice.empty()) spdlog::warn("{}", printable(advice));
  if (choice.passes_over_pin) spdlog::warn("the pin does not hold here; --explain says why");

  if (!choice.answer) {
    const std::optional<Padding> padding = padding_that_helps(catalog, question, choice.sizes);
    if (padding && flags.json) print_json({{"config", nullptr}, {"padding", padding_json(padding)}});
    throw std::runtime_error(fmt::format(
        "no profile of '{}' can answer for {}:\n{}{}", catalog.name, trimmed(choice.device.label()),
        steps_table(choice), padding ? "Pad the size " + padding_text(*padding, choice.sizes) : ""));
  }

  if (flags.json) {
    print_json(answer_json(catalog, choice, flags.explain));
  } else {
    fmt::print("{}", answer_text(catalog, choice, flags.explain));
  }
  return 0;
}

}  // namespace tunefarm::cli
