#include "problem/awkward_sizes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "common/names.h"

namespace tunefarm {
namespace {

// A size up to this, such as a filter's width, is short. It is varied a little or not at all, and never
// tiled.
constexpr int64_t kMaxShortSize = 16;
// Derived sizes are cheap: no dimension grows from a power of two above the first limit, and all buffers
// together have about as many elements as the second. Large steps may raise that to the third.
constexpr int64_t kMaxBase = 1 << 16;
constexpr double kUsualElements = 1 << 18;
constexpr double kMaxElements = 1 << 23;
// A size above the tuned one is tried only if it has at most this many elements.
constexpr double kMaxElementsAbove = 1 << 20;
// No further family is begun after this many runs.
constexpr size_t kMaxRuns = 64;

int64_t largest_power_of_two_in(int64_t size) { return size & -size; }
int64_t power_of_two_up_to(int64_t size) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size)));
}

// Returns the number of elements in all inputs and outputs, which is infinite where it cannot be worked out.
double elements_at(const Problem& problem, const Sizes& sizes) try {
  double elements = 0;
  for (const Argument& buffer : problem.arguments) {
    if (buffer.is_shared()) elements += buffer.count.number(scope_of(sizes));
  }
  return elements;
} catch (const InputError&) {
  return INFINITY;
}

// Returns whether the size is built into the program, so that each value would cost a compile.
bool reaches_the_compiler(const Problem& problem, const std::string& size) {
  std::vector<Expression> uses;
  const auto add = [&](const std::vector<TextTemplate>& words) {
    for (const TextTemplate& word : words) std::ranges::copy(word.parts(), std::back_inserter(uses));
  };
  if (const Commands* commands = problem.commands()) add(commands->variant.build);
  if (const KernelSpec* kernel = problem.kernel()) {
    add(kernel->options);
    for (const NamedExpression& define : kernel->defines) uses.push_back(define.expression);
  }
  return std::ranges::any_of(
      uses, [&](const Expression& use) { return std::ranges::count(use.names(), size) > 0; });
}

// Joins conditions with "and". Returns nothing if a size is named as a keyword, so that no expression can
// have it.
std::optional<std::string> all_of(const std::vector<std::string>& conditions) try {
  const std::string text = conditions.empty() ? "True" : fmt::to_string(fmt::join(conditions, " and "));
  return Expression(text, Place()).text();
} catch (const InputError&) {
  return std::nullopt;
}

void add_range(std::vector<std::string>& conditions, const std::string& size, int64_t minimum, int64_t step) {
  if (minimum > step) conditions.push_back(fmt::format("{} >= {}", size, minimum));
  if (step > 1) conditions.push_back(fmt::format("{} % {} == 0", size, step));
}

// Returns the condition that a size is no more awkward than one of these.
std::optional<std::string> no_more_awkward_than(const std::vector<Sizes>& passed) {
  std::vector<std::string> alternatives;
  for (const Sizes& sizes : passed) {
    std::vector<std::string> conditions;
    for (const auto& [name, size] : sizes) add_range(conditions, name, size, largest_power_of_two_in(size));
    if (const std::optional<std::string> text = all_of(conditions)) alternatives.push_back("(" + *text + ")");
  }
  if (alternatives.empty()) return std::nullopt;
  return fmt::to_string(fmt::join(alternatives, " or "));
}

// The sizes in which each long dimension is a multiple of its step, or else a power of two, and each short
// one has any value. Dimensions that are in neither list stay as they were tuned. Each family contains the
// tuned size.
struct Family {
  Sizes steps;  // of the long dimensions
  std::vector<std::string> short_ones;
  bool has_only_powers_of_two = false;
};

// Returns the odd factor of a size that the variant's tiles may need, as its parameters share it.
int64_t odd_step_of(int64_t size, const Config& config) {
  int64_t factor = 1;
  for (const auto& [parameter, value] : config) {
    if (value.is_integer() && value.integer() > 0) factor *= std::gcd(size / factor, value.integer());
  }
  return factor / largest_power_of_two_in(factor);
}

// Adds the families in which these dimensions vary, the widest first.
void add_families(const std::vector<std::string>& long_ones, const std::vector<std::string>& short_ones,
                  const Sizes& tuned, const Config& config, std::vector<Family>& families) {
  Family family{.short_ones = short_ones};
  for (const std::string& name : long_ones) family.steps[name] = 1;
  families.push_back(family);
  for (int64_t power = 1; power <= kMaxBase; power *= 2) {
    for (auto& [name, step] : family.steps)
      step = odd_step_of(tuned.at(name), config) * std::min(power, largest_power_of_two_in(tuned.at(name)));
    if (family.steps != families.back().steps) families.push_back(family);
  }

  Family powers{.short_ones = short_ones, .has_only_powers_of_two = true};
  for (const std::string& name : long_ones) {
    if (tuned.at(name) == power_of_two_up_to(tuned.at(name))) powers.steps[name] = 1;
  }
  if (!powers.steps.empty()) families.push_back(std::move(powers));
}

std::vector<std::string> without(std::vector<std::string> names, const std::string& name) {
  std::erase(names, name);
  return names;
}

// Returns the families to try, in order. A variant that fails with odd values is most often one that needs a
// short dimension as it was tuned, then one that needs whole tiles, and seldom one that needs a long
// dimension as it was.
std::vector<Family> families_for(const Problem& problem, const Sizes& tuned, const Config& config) {
  std::vector<std::string> long_ones;
  std::vector<std::string> short_ones;
  Sizes ones;
  for (const auto& [name, size] : tuned) {
    if (size > kMaxShortSize) {
      long_ones.push_back(name);
      ones[name] = 1;
    } else if (!reaches_the_compiler(problem, name)) {
      short_ones.push_back(name);
    }
  }

  std::vector<Family> families;
  if (!short_ones.empty()) families.push_back({ones, short_ones});
  if (short_ones.size() > 1) {
    for (const std::string& name : short_ones) families.push_back({ones, without(short_ones, name)});
  }
  if (!long_ones.empty()) add_families(long_ones, {}, tuned, config, families);
  if (long_ones.size() > 1) {
    for (const std::string& name : long_ones)
      add_families(without(long_ones, name), {}, tuned, config, families);
  }
  if (long_ones.size() > 2) {
    for (const std::string& name : long_ones) add_families({name}, {}, tuned, config, families);
  }
  return families;
}

// Makes the sizes of one family at which a variant is tried.
class FamilySizes {
 public:
  // Each long dimension grows from a power of two, which is small enough to be cheap and to stay below the
  // tuned size.
  FamilySizes(const Problem& problem, const Sizes& tuned, const Family& family)
      : tuned_(tuned), family_(family) {
    for (int64_t limit = kMaxBase; limit >= kMaxShortSize; limit /= 2) {
      round_ = tuned;
      for (const auto& [name, step] : family.steps)
        round_[name] =
            step * power_of_two_up_to(std::max<int64_t>(std::min(tuned.at(name) / 2, limit) / step, 1));
      if (elements_at(problem, round_) <= kUsualElements) break;
    }
  }

  // Returns the sizes with the longest and with the shortest tail of a tile in every dimension.
  [[nodiscard]] std::vector<Sizes> awkward_ones() const {
    if (family_.has_only_powers_of_two) return {round_};
    return {with_tails(Tail::kLongest), with_tails(Tail::kShortest)};
  }

  // Returns a size that leaves no tail, unless the tuned size is such a one.
  [[nodiscard]] std::optional<Sizes> round_one() const {
    const auto is_round = [&](const auto& entry) {
      return tuned_.at(entry.first) % round_.at(entry.first) == 0;
    };
    return std::ranges::all_of(family_.steps, is_round) ? std::nullopt : std::optional(round_);
  }

  // These return a size with a tail in one dimension alone. In the second, that dimension is also the
  // shortest.
  [[nodiscard]] Sizes with_tail_in(const std::string& name) const {
    return with_changes(round_, {{name, with_tails(Tail::kLongest).at(name)}}, {});
  }
  [[nodiscard]] Sizes skinny_in(const std::string& name) const {
    constexpr int64_t kFewSteps = 7;
    return with_changes(round_, {{name, kFewSteps * family_.steps.at(name)}}, {});
  }

  // Returns sizes of 1, 3, 7, 15 or more steps, or of 1, 2, 4 or more, up to `largest`.
  [[nodiscard]] std::vector<Sizes> small_ones(const Sizes& largest) const {
    std::vector<Sizes> all;
    for (int64_t count = 1;; count = 2 * count + (family_.has_only_powers_of_two ? 0 : 1)) {
      Sizes sizes = largest;
      for (const auto& [name, step] : family_.steps) sizes[name] = std::min(count * step, sizes[name]);
      for (const std::string& name : family_.short_ones) sizes[name] = std::min(count, sizes[name]);
      if (sizes == largest) return all;
      all.push_back(std::move(sizes));
    }
  }

  // Returns a size whose long dimensions are above the tuned ones.
  [[nodiscard]] Sizes large_one() const {
    Sizes sizes = tuned_;
    for (const auto& [name, step] : family_.steps)
      sizes[name] = family_.has_only_powers_of_two ? 2 * sizes[name]
                                                   : 2 * power_of_two_up_to(sizes[name] / step) * step + step;
    return sizes;
  }

 private:
  // Which tail a size leaves of a tile that is a power of two: all but one step, or one step.
  enum class Tail : uint8_t { kLongest, kShortest };

  // Returns a number near `round`, a multiple of `tile`, whose product with an odd factor leaves that tail of
  // the tile.
  static int64_t with_tail(int64_t round, int64_t tile, int64_t odd_factor, Tail tail) {
    const int64_t remainder = tail == Tail::kLongest ? tile - 1 : 1;
    int64_t number = tail == Tail::kLongest ? round - 1 : round + 1;
    while (number * odd_factor % tile != remainder) number += 2;
    return number;
  }

  // Returns a size that spans several tiles. Dimensions keep their order, as one may be another's leading
  // dimension. Those that were equal differ, one way for each tail, so that swapped ones show.
  [[nodiscard]] Sizes with_tails(Tail tail) const {
    constexpr int64_t kMinSteps = 4;
    constexpr int64_t kMaxTailTile = 16;
    std::vector<std::string> order = keys_of(family_.steps);
    if (tail == Tail::kShortest) std::ranges::reverse(order);
    std::ranges::stable_sort(order, {}, [&](const std::string& name) { return tuned_.at(name); });

    Sizes sizes = tuned_;
    for (size_t rank = 0; rank < order.size(); ++rank) {
      const std::string& name = order[rank];
      const int64_t step = family_.steps.at(name);
      const int64_t steps = std::max(round_.at(name) / step, kMinSteps);
      const int64_t spacing = std::max<int64_t>(steps / 4, 2);
      sizes[name] =
          step * with_tail(steps + spacing * static_cast<int64_t>(rank), std::min(spacing, kMaxTailTile),
                           step / largest_power_of_two_in(step), tail);
    }
    for (const std::string& name : family_.short_ones) {
      const int64_t odd = tuned_.at(name) | 1;
      sizes[name] = tail == Tail::kLongest ? odd + 2 : odd + 1;
    }
    return sizes;
  }

  const Sizes& tuned_;
  const Family& family_;
  Sizes round_;  // a size that leaves no tail
};

class SizeExplorer {
 public:
  SizeExplorer(const Problem& problem, const Sizes& tuned, const Config& config, const Descriptor& device,
               const std::function<SizeVerdict(const Sizes&)>& run)
      : problem_(problem), tuned_(tuned), config_(config), device_(device), run_(run) {}

  SizeCoverage explore() {
    for (const Family& family : families_for(problem_, tuned_, config_)) {
      if (verdicts_.size() >= kMaxRuns) break;
      const FamilySizes sizes(problem_, tuned_, family);
      if (const std::optional<Sizes> passed = passes_in(family, sizes)) {
        coverage_.condition = condition_of(family, sizes, *passed);
        break;
      }
    }
    return coverage_;
  }

 private:
  // Runs the variant at the size, padded to its multiples, unless the problem does not allow that.
  SizeVerdict verdict_at(const Sizes& derived, double max_elements = kMaxElements) {
    Sizes sizes;
    try {
      sizes = padded_to(derived, problem_.multiples_of(config_, device_.scope()));
      if (elements_at(problem_, sizes) > max_elements || is_excluded_at(problem_, sizes, config_, device_))
        return SizeVerdict::kUnknown;
    } catch (const InputError&) {
      return SizeVerdict::kUnknown;
    }

    if (const auto known = verdicts_.find(sizes); known != verdicts_.end()) return known->second;
    const SizeVerdict verdict = verdicts_[sizes] = run_(sizes);
    if (verdict == SizeVerdict::kPassed) coverage_.passed.push_back(sizes);
    if (verdict == SizeVerdict::kFailed) coverage_.failed.push_back(sizes);
    return verdict;
  }

  // Returns an awkward size of the family at which the variant passes, unless it fails at one of the telling
  // ones.
  std::optional<Sizes> passes_in(const Family& family, const FamilySizes& sizes) {
    std::optional<Sizes> passed;
    for (const Sizes& each : sizes.awkward_ones()) {
      const SizeVerdict verdict = verdict_at(each);
      if (verdict == SizeVerdict::kFailed) return std::nullopt;
      if (verdict == SizeVerdict::kPassed && !passed) passed = each;
    }
    if (!passed) return std::nullopt;

    const std::optional<Sizes> round = sizes.round_one();
    if (round && verdict_at(*round) == SizeVerdict::kFailed) return std::nullopt;
    never_skinny_.clear();
    if (family.steps.size() < 2 || family.has_only_powers_of_two) return passed;
    for (const auto& [name, step] : family.steps) {
      const SizeVerdict skinny = verdict_at(sizes.skinny_in(name));
      if (skinny == SizeVerdict::kPassed) continue;
      if (verdict_at(sizes.with_tail_in(name)) == SizeVerdict::kFailed) return std::nullopt;
      if (skinny == SizeVerdict::kFailed) never_skinny_.push_back(name);
    }
    return passed;
  }

  // Finds the family's lower and upper bounds, and returns its condition. The variant has passed at `passed`.
  std::optional<std::string> condition_of(const Family& family, const FamilySizes& sizes,
                                          const Sizes& passed) {
    const std::vector<Sizes> small = sizes.small_ones(passed);
    const auto first = std::ranges::find_if(
        small, [&](const Sizes& each) { return verdict_at(each) == SizeVerdict::kPassed; });
    const Sizes& smallest = first != small.end() ? *first : passed;
    const bool fails_above =
        !family.steps.empty() && verdict_at(sizes.large_one(), kMaxElementsAbove) == SizeVerdict::kFailed;

    std::vector<std::string> conditions;
    for (const auto& [name, size] : tuned_) {
      if (family.steps.contains(name)) {
        add_range(conditions, name, smallest.at(name), family.steps.at(name));
        if (family.has_only_powers_of_two) conditions.push_back(fmt::format("({0} & ({0} - 1)) == 0", name));
        if (fails_above) conditions.push_back(fmt::format("{} <= {}", name, size));
      } else if (std::ranges::count(family.short_ones, name) == 0) {
        conditions.push_back(fmt::format("{} == {}", name, size));
      } else if (const int64_t minimum = minimum_of_short(name, smallest, passed); minimum > 0) {
        conditions.push_back(fmt::format("{} >= {}", name, minimum));
      }
    }

    // A dimension that failed as the shortest must stay as long as it has passed, and above those that it was
    // above.
    for (const std::string& name : never_skinny_) {
      conditions.push_back(fmt::format("{} >= {}", name, std::min(passed.at(name), tuned_.at(name))));
      for (const auto& [other, step] : family.steps) {
        if (tuned_.at(other) < tuned_.at(name)) conditions.push_back(fmt::format("{} >= {}", name, other));
      }
    }
    return all_of(conditions);
  }

  // A short size may be a flag, for which 0 is the value that matters.
  int64_t minimum_of_short(const std::string& name, const Sizes& smallest, Sizes passed) {
    const int64_t minimum = std::min(smallest.at(name), tuned_.at(name));
    passed[name] = 0;
    return minimum == 1 && verdict_at(passed) == SizeVerdict::kPassed ? 0 : minimum;
  }

  const Problem& problem_;
  const Sizes& tuned_;
  const Config& config_;
  const Descriptor& device_;
  const std::function<SizeVerdict(const Sizes&)>& run_;
  std::map<Sizes, SizeVerdict> verdicts_;
  std::vector<std::string> never_skinny_;  // the dimensions of the latest family that failed as the shortest
  SizeCoverage coverage_;
};

}  // namespace

SizeCoverage explore_sizes(const Problem& problem, const Sizes& tuned, const Config& config,
                           const Descriptor& device, const std::function<SizeVerdict(const Sizes&)>& run) {
  SizeCoverage coverage;
  if (!problem.is_tied_to_named_sizes() && problem.tensors() == nullptr)
    coverage = SizeExplorer(problem, tuned, config, device, run).explore();
  if (coverage.condition || !coverage.failed.empty()) return coverage;

  std::vector<Sizes> own = allowed_check_sizes(problem, tuned, config, device);
  std::erase(own, tuned);
  coverage.condition = no_more_awkward_than(own);
  return coverage;
}

}  // namespace tunefarm
