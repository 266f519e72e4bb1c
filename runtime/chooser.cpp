#include "runtime/chooser.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cstring>

#include "choice/assurance_format.h"
#include "choice/bundle.h"
#include "choice/chain.h"
#include "common/hash.h"
#include "common/names.h"

namespace tunefarm::runtime {
namespace {

using Choosers = std::map<std::string, Chooser>;  // by problem

// Returns the choosers of a bundle. Each bundle is parsed once, and then found by the hash of its bytes.
Choosers& choosers_of(std::string_view bundle, const std::string& file) {
  // These are never destroyed, as other threads and the application's destructors may launch during exit().
  static auto& mutex = *new std::mutex;
  static auto& by_bundle = *new std::map<std::string, Choosers>;
  const std::string hash = hash_of(bundle);
  const std::lock_guard lock(mutex);
  if (const auto known = by_bundle.find(hash); known != by_bundle.end()) return known->second;
  Choosers choosers;
  for (Catalog& catalog : read_bundle(bundle, file)) {
    const std::string name = catalog.name;
    choosers.try_emplace(name, std::move(catalog));
  }
  return by_bundle[hash] = std::move(choosers);
}

std::string explanation_of(const Choice& choice) {
  std::string text;
  for (const auto& [step, result] : choice.steps) text += fmt::format("{}: {}\n", step, result);
  return text;
}

std::string account_of_checks(const Answer& answer) {
  std::vector<std::string> lines{"What it was checked against is not recorded."};
  if (answer.assurance) lines = sentences_of(*answer.assurance, answer.checked_sizes);
  if (answer.assurance && answer.assurance->doubt)
    lines.push_back(fmt::format("Not verified: {}.", *answer.assurance->doubt));
  if (answer.is_size_unchecked) lines.emplace_back("Not verified at this size, or at one as awkward.");
  return fmt::to_string(fmt::join(lines, "\n"));
}

std::unique_ptr<Decision> decision_from(const Choice& choice, const Problem& problem, const Sizes& sizes) {
  const Answer& answer = *choice.answer;
  auto decision = std::make_unique<Decision>();
  decision->sizes = sizes;
  decision->plan = plan_variant(problem, sizes, answer.config, choice.device);

  decision->config = to_string(answer.config);
  decision->stale = fmt::to_string(fmt::join(answer.stale, "; "));
  decision->explanation = explanation_of(choice);
  decision->checked = account_of_checks(answer);
  decision->public_choice = {
      .config = decision->config.c_str(),
      .match = to_string(answer.match),
      .stale = decision->stale.c_str(),
      .explanation = decision->explanation.c_str(),
      .expected_loss = answer.expected_loss ? std::max(*answer.expected_loss, 0.0) : -1,
      .size_was_tuned = answer.size_was_tuned ? 1 : 0,
      .is_verified = answer.verified ? 1 : 0,
      .is_pinned = answer.is_pinned ? 1 : 0,
      .reference = reference_name(answer.assurance),
      .checked = decision->checked.c_str()};
  return decision;
}

}  // namespace

Chooser& Chooser::of(std::string_view bundle, const std::string& file,
                     const std::optional<std::string>& problem) {
  Choosers& choosers = choosers_of(bundle, file);
  const auto found = choosers.find(problem_meant(keys_of(choosers), problem, file));
  const Problem* known = found->second.catalog_.problem.get();
  if (known == nullptr || known->space_only() != nullptr) {
    throw InputError(Place{file}, fmt::format("it has results for '{}', but no source", found->first));
  }
  return found->second;
}

const Catalog& Chooser::catalog_of(std::string_view bundle, const std::string& file,
                                   const std::optional<std::string>& problem) {
  const Choosers& choosers = choosers_of(bundle, file);
  return choosers.at(problem_meant(keys_of(choosers), problem, file)).catalog_;
}

Chooser* Chooser::find_in(std::string_view bundle, const std::string& file, const std::string& problem) {
  return choosers_of(bundle, file).contains(problem) ? &of(bundle, file, problem) : nullptr;
}

Chooser::Chooser(Catalog catalog) : catalog_(std::move(catalog)), size_names_(keys_of(catalog_.main_size)) {}

void Chooser::fill_key(std::span<int64_t> key, intptr_t device, std::span<const tunefarm_size> sizes) const {
  constexpr int64_t kMissing = -1;
  const size_t count = size_names_.size();
  std::ranges::fill(key, kMissing);
  key[count] = device;
  for (const auto& [name, value] : sizes) {
    if (name == nullptr) refuse("a size has no name");
    size_t index = 0;
    while (index < count &&
           (size_names_[index][0] != *name || std::strcmp(size_names_[index].c_str(), name) != 0))
      ++index;
    if (index == count) refuse(unknown_name("size", name, size_names_));
    if (key[index] != kMissing) refuse(fmt::format("the size '{}' is given twice", name));
    if (value < 0) refuse(fmt::format("the size '{}' is negative: {}", name, value));
    key[index] = value;
  }

  if (sizes.size() == count) return;
  const auto missing = static_cast<size_t>(std::ranges::find(key, kMissing) - key.begin());
  refuse(fmt::format("the size '{}' is missing; '{}' needs {}", size_names_[missing], catalog_.name,
                     fmt::join(size_names_, ", ")));
}

Sizes Chooser::checked(std::span<const tunefarm_size> sizes) const {
  std::vector<int64_t> key(size_names_.size() + 1);
  fill_key(key, 0, sizes);
  Sizes named;
  for (const auto& [name, value] : sizes) named[name] = value;
  return named;
}

const Decision* Chooser::find(intptr_t device, std::span<const tunefarm_size> sizes) const {
  // The key is on the stack where it fits, as an allocation would double the cost of a repeated choice.
  const size_t length = size_names_.size() + 1;
  std::array<int64_t, 16> few;
  std::vector<int64_t> many(length > few.size() ? length : 0);
  const std::span key(many.empty() ? few.data() : many.data(), length);
  fill_key(key, device, sizes);
  return decisions_.find(key);
}

const Decision& Chooser::decide(intptr_t device, std::span<const tunefarm_size> sizes,
                                const Candidacy& candidacy) {
  std::vector<int64_t> key(size_names_.size() + 1);
  fill_key(key, device, sizes);
  Question question{.device = candidacy.device, .prefers_portfolio = true, .must_launch = true};
  for (const auto& [name, value] : sizes) question.size_changes[name] = value;

  const Choice choice = choose(catalog_, question, [&](const Answer& answer) -> std::optional<std::string> {
    try {
      candidacy.build(plan_variant(problem(), question.size_changes, answer.config, question.device));
      return std::nullopt;
    } catch (const VariantFailure& failed) {
      // A decision is cached for good, so a transient failure, such as a lack of memory, must not affect it.
      if (failed.is_machine_bound()) throw;
      return fmt::format("{}: {}", to_string(failed.outcome().status), failed.what());
    }
  });
  if (!choice.answer) {
    throw Error(TUNEFARM_NO_VARIANT, fmt::format("no variant of '{}' runs on {} at {}:\n{}", catalog_.name,
                                                 question.device.label(), to_string(question.size_changes),
                                                 explanation_of(choice)));
  }

  std::unique_ptr<Decision> decision = decision_from(choice, problem(), question.size_changes);
  if (candidacy.program_key) decision->program_key = candidacy.program_key(decision->plan);
  return decisions_.add(key, std::move(decision));
}

void Chooser::require_backend(const char* backend) const {
  if (problem().backend() != backend)
    refuse(fmt::format("the source of '{}' is for {}, and this call is for {}", catalog_.name,
                       problem().backend(), backend));
}

}  // namespace tunefarm::runtime
