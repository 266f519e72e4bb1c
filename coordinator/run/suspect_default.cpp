#include "coordinator/run/suspect_default.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace tunefarm {
namespace {

constexpr size_t kMinDissenters = 3;

// The wrong elements of several programs, each of which has them at the same places.
using Dissent = std::vector<const std::vector<WrongElement>*>;

// Returns the largest group of programs that are wrong at the same places, with finite values.
Dissent largest_dissent(const RunLog& results, const Deduplicator& duplicates) {
  const auto is_finite = [](const WrongElement& element) { return std::isfinite(element.value); };
  std::map<std::vector<std::pair<uint32_t, uint64_t>>, Dissent> by_places;
  for (const auto& [trial, elements] : results.wrong_elements()) {
    if (duplicates.is_duplicate(trial) || !std::ranges::all_of(elements, is_finite)) continue;
    std::vector<std::pair<uint32_t, uint64_t>> places;
    for (const WrongElement& element : elements) places.emplace_back(element.argument, element.index);
    by_places[places].push_back(&elements);
  }
  const auto largest =
      std::ranges::max_element(by_places, {}, [](const auto& entry) { return entry.second.size(); });
  return largest != by_places.end() ? largest->second : Dissent();
}

// Keeps the programs that have about the median value at each place. If most agree, the median is theirs.
void keep_agreeing(Dissent& dissent) {
  constexpr double kRelativeTolerance = 1e-3;
  for (size_t place = 0; !dissent.empty() && place < dissent[0]->size(); ++place) {
    const auto value_of = [place](const std::vector<WrongElement>* each) { return (*each)[place].value; };
    const auto middle = dissent.begin() + std::ssize(dissent) / 2;
    std::ranges::nth_element(dissent, middle, {}, value_of);
    const double median = value_of(*middle);
    std::erase_if(dissent, [&](const std::vector<WrongElement>* each) {
      return std::abs(value_of(each) - median) > kRelativeTolerance * std::abs(median);
    });
  }
}

size_t programs_that_ran(const RunLog& results, const Deduplicator& duplicates) {
  size_t count = 0;
  for (size_t trial = 0; trial < results.extent(); ++trial) {
    if (results.stands(trial) && results.has_run(trial) && !duplicates.is_duplicate(trial)) ++count;
  }
  return count;
}

}  // namespace

std::optional<std::string> why_default_is_suspect(const RunSetup& setup, const TrialSource& source,
                                                  const RunLog& results, const Deduplicator& duplicates) {
  if (!setup.is_search() || results.wrong_elements().size() < kMinDissenters ||
      !setup.is_default_the_reference())
    return std::nullopt;
  Dissent dissent = largest_dissent(results, duplicates);
  keep_agreeing(dissent);
  const size_t programs = programs_that_ran(results, duplicates);
  if (dissent.size() < kMinDissenters || 2 * dissent.size() <= programs) return std::nullopt;

  return fmt::format(
      "the default configuration ({}) is the likely mistake: it is the reference, and {} of the {} programs "
      "that ran agree with each other and differ from it. No profile is stored. Correct the default's code, "
      "name another configuration in [default], or give an independent reference in [verify]",
      in_brief(source.config_of(RunLog::kBaselineTrial)), dissent.size(), programs);
}

}  // namespace tunefarm
