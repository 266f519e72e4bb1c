#include "problem/awkward_sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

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

class SizeExplorer {
 public:
  SizeExplorer(const Problem& problem, const Sizes& tuned, const Config& config, const Descriptor& device,
               const std::function<SizeVerdict(const Sizes&)>& run)
      : problem_(problem), tuned_(tuned), config_(config), device_(device), run_(run) {
    for (const auto& [name, size] : tuned) {
      if (size > kMaxShortSize) {
        long_.push_back(name);
      } else if (size > 0 && !reaches_the_compiler(problem, name)) {
        short_.push_back(name);
      }
    }
    choose_bases();
  }

  SizeCoverage explore() {
    for (const Family& family : families()) {
      const std::optional<Sizes> passed = passes_in(family);
      if (!passed) continue;
      coverage_.condition = condition_of(family, smallest_in(family).value_or(*passed));
      break;
    }
    return coverage_;
  }

 private:
  // The sizes whose long dimensions are multiples of given steps.
  struct Family {
    Sizes steps;
    bool varies_short = false;
  };
  // Which tail a size leaves of a tile that is a power of two: all but one step, or one step.
  enum class Tail : uint8_t { kLongest, kShortest };

  // Gives each long dimension the power of two from which its derived sizes grow.
  void choose_bases() {
    for (int64_t limit = kMaxBase; limit >= kMaxShortSize; limit /= 2) {
      bases_ = tuned_;
      for (const std::string& name : long_)
        bases_[name] = std::min(power_of_two_up_to(tuned_.at(name)), limit);
      if (elements_at(problem_, bases_) <= kUsualElements) return;
    }
  }

  // Returns the odd factor of the tuned size that the variant's tiles may need, as its parameters share it.
  [[nodiscard]] int64_t odd_step_of(const std::string& name) const {
    const int64_t size = tuned_.at(name);
    int64_t factor = 1;
    for (const auto& [parameter, value] : config_) {
      if (value.is_integer() && value.integer() > 0) factor *= std::gcd(size / factor, value.integer());
    }
    return factor / largest_power_of_two_in(factor);
  }

  // Returns the families to try, the widest first. Each contains the tuned size.
  [[nodiscard]] std::vector<Family> families() const {
    Sizes ones;
    for (const std::string& name : long_) ones[name] = 1;
    std::vector<Family> all;
    if (!short_.empty()) all.push_back({ones, true});
    if (long_.empty()) return all;

    all.push_back({ones});
    for (int64_t power = 1; power <= kMaxBase; power *= 2) {
      Sizes steps;
      for (const std::string& name : long_)
        steps[name] = odd_step_of(name) * std::min(power, largest_power_of_two_in(tuned_.at(name)));
      if (steps != all.back().steps) all.push_back({std::move(steps)});
    }
    return all;
  }

  // Returns a number near `round`, a multiple of `tile`, whose product with an odd factor leaves that tail of
  // the tile.
  static int64_t with_tail(int64_t round, int64_t tile, int64_t odd_factor, Tail tail) {
    const int64_t remainder = tail == Tail::kLongest ? tile - 1 : 1;
    int64_t number = tail == Tail::kLongest ? round - 1 : round + 1;
    while (number * odd_factor % tile != remainder) number += 2;
    return number;
  }

  // Returns a size of the family that spans several tiles. Dimensions keep their order, as one may be
  // another's leading dimension. Those that were equal differ, one way for each tail, so that swapped ones
  // show.
  [[nodiscard]] Sizes awkward_size(const Family& family, Tail tail) const {
    std::vector<std::string> order = long_;
    if (tail == Tail::kShortest) std::ranges::reverse(order);
    std::ranges::stable_sort(order, {}, [&](const std::string& name) { return tuned_.at(name); });

    constexpr int64_t kMinSteps = 4;
    constexpr int64_t kMaxTailTile = 16;
    Sizes sizes = tuned_;
    for (size_t rank = 0; rank < order.size(); ++rank) {
      const std::string& name = order[rank];
      const int64_t step = family.steps.at(name);
      const int64_t unit = power_of_two_up_to(std::max(bases_.at(name) / step, kMinSteps));
      const int64_t spacing = std::max<int64_t>(unit / 4, 2);
      sizes[name] =
          step * with_tail(unit + spacing * static_cast<int64_t>(rank), std::min(spacing, kMaxTailTile),
                           step / largest_power_of_two_in(step), tail);
    }
    for (const std::string& name : family.varies_short ? short_ : std::vector<std::string>()) {
      const int64_t odd = tuned_.at(name) | 1;
      sizes[name] = tail == Tail::kLongest ? odd + 2 : odd + 1;
    }
    return sizes;
  }

  // Runs the variant at the size, padded to its multiples, unless the problem does not allow that.
  SizeVerdict verdict_at(const Sizes& derived) {
    Sizes sizes;
    try {
      sizes = padded_to(derived, problem_.multiples_of(config_, device_.scope()));
      if (elements_at(problem_, sizes) > kMaxElements || is_excluded_at(problem_, sizes, config_, device_))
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

  // Returns one of the family's awkward sizes at which the variant passes, unless it fails at the other.
  std::optional<Sizes> passes_in(const Family& family) {
    std::optional<Sizes> passed;
    for (const Tail tail : {Tail::kLongest, Tail::kShortest}) {
      const Sizes sizes = awkward_size(family, tail);
      const SizeVerdict verdict = verdict_at(sizes);
      if (verdict == SizeVerdict::kFailed) return std::nullopt;
      if (verdict == SizeVerdict::kPassed && !passed) passed = sizes;
    }
    return passed;
  }

  // Returns the first of the family's sizes of 1, 3, 7, 15 or more steps at which the variant passes.
  std::optional<Sizes> smallest_in(const Family& family) {
    const Sizes largest = awkward_size(family, Tail::kLongest);
    for (int64_t steps = 1;; steps = 2 * steps + 1) {
      Sizes sizes = largest;
      for (const std::string& name : long_)
        sizes[name] = std::min(steps * family.steps.at(name), sizes[name]);
      for (const std::string& name : family.varies_short ? short_ : std::vector<std::string>())
        sizes[name] = std::min(steps, sizes[name]);
      if (sizes == largest) return std::nullopt;
      if (verdict_at(sizes) == SizeVerdict::kPassed) return sizes;
    }
  }

  [[nodiscard]] std::optional<std::string> condition_of(const Family& family, const Sizes& smallest) const {
    std::vector<std::string> conditions;
    for (const auto& [name, size] : tuned_) {
      if (family.steps.contains(name)) {
        add_range(conditions, name, smallest.at(name), family.steps.at(name));
      } else if (family.varies_short && std::ranges::count(short_, name) > 0) {
        add_range(conditions, name, std::min(smallest.at(name), size), 1);
      } else {
        conditions.push_back(fmt::format("{} == {}", name, size));
      }
    }
    return all_of(conditions);
  }

  const Problem& problem_;
  const Sizes& tuned_;
  const Config& config_;
  const Descriptor& device_;
  const std::function<SizeVerdict(const Sizes&)>& run_;
  std::vector<std::string> long_;
  std::vector<std::string> short_;  // without those that never vary
  Sizes bases_;
  std::map<Sizes, SizeVerdict> verdicts_;
  SizeCoverage coverage_;
};

}  // namespace

SizeCoverage explore_sizes(const Problem& problem, const Sizes& tuned, const Config& config,
                           const Descriptor& device, const std::function<SizeVerdict(const Sizes&)>& run) {
  const bool has_files = std::ranges::any_of(
      problem.arguments, [](const Argument& buffer) { return buffer.file || buffer.expected_file; });
  SizeCoverage coverage;
  if (!has_files) coverage = SizeExplorer(problem, tuned, config, device, run).explore();
  if (coverage.condition || !coverage.failed.empty()) return coverage;

  std::vector<Sizes> own = allowed_check_sizes(problem, tuned, config, device);
  std::erase(own, tuned);
  coverage.condition = no_more_awkward_than(own);
  return coverage;
}

}  // namespace tunefarm
