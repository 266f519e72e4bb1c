#include "worker/runner/sanitize/oclgrind.h"

#include <algorithm>
#include <cmath>

#include "backends/sanitizing.h"
#include "simulator/binder.h"
#include "worker/runner/supervisor_link.h"

namespace tunefarm {
namespace {

constexpr const char* kOclgrind = "Oclgrind";

// How much of each launch is interpreted at one size. Oclgrind runs several million instructions a second.
struct Depth {
  uint64_t limit;  // of all launches together
  sim::Checks::Excerpt excerpt;
};
constexpr Depth kThorough{.limit = 24'000'000, .excerpt = {.min_groups = 3, .instructions = 300'000}};
constexpr Depth kWhole{.limit = 24'000'000, .excerpt = {.min_groups = 3, .instructions = 6'000'000}};
constexpr Depth kGlance{.limit = 250'000, .excerpt = {.min_groups = 1, .instructions = 60'000}};

// Returns whether later launches may take indices or counts from what this one writes.
bool writes_integers(const Plan& plan, const BoundLaunch& launch) {
  return std::ranges::any_of(launch.spec->uses, [&](size_t index) {
    const Argument& spec = *plan.arguments[index].spec;
    return spec.is_buffer() && spec.access != Access::kRead && !traits_of(spec.type).is_floating_point;
  });
}

// The sanitizing of one variant by Oclgrind. It looks closely at one small size, and then glances at the
// outer work-groups of each size that the problem names.
class Interpretation {
 public:
  // Throws std::runtime_error if Oclgrind is missing.
  Interpretation(const Suspect& suspect, PhaseReporter& phases) : suspect_(suspect), phases_(phases) {}

  // Throws VariantFailure for a finding.
  Outcome run() {
    std::optional<Pass> close = look_at_a_small_size();
    if (!close && !was_too_long_ && !tried_.contains(suspect_.tuned()))
      close = pass_at(suspect_.tuned(), kThorough);

    Depth glance = kGlance;
    if (close) glance.limit = std::max(glance.limit, 2 * close->instructions_of_a_group);
    for (const Sizes& sizes : suspect_.named_sizes()) {
      if (!tried_.contains(sizes)) pass_at(sizes, glance);
    }
    if (!close) return unsanitized(obstacle_.value());
    return sanitized(kOclgrind + at_sizes(close->sizes) +
                     (close->has_every_launch ? "" : ", without its last launches"));
  }

 private:
  // A run that found nothing.
  struct Pass {
    Sizes sizes;
    uint64_t instructions = 0;
    uint64_t instructions_of_a_group = 0;  // of one group of each launch
    uint64_t instructions_of_all = 0;      // estimated, of all groups
    bool is_whole = true;                  // every group has run
    bool has_every_launch = true;
  };

  // Begins at a size with several work-groups. It goes on to a smaller one if that takes too long, and to a
  // larger one, whose loops have more rounds, if there is room.
  std::optional<Pass> look_at_a_small_size() {
    constexpr double kMinElements = 4096;
    constexpr double kMaxGrowth = 16;
    const std::vector<Sizes> ladder = suspect_.ladder();
    const size_t step = suspect_.small_step(ladder, kMinElements);
    std::optional<Pass> first = pass_at(ladder[step], kThorough);
    if (!first) {
      const size_t smaller = (step + ladder.size()) / 2;
      return was_too_long_ && smaller != step ? pass_at(ladder[smaller], kThorough) : std::nullopt;
    }
    // Groups that lie far apart may race too, so all of them run where that takes about a second.
    if (!first->is_whole && first->instructions_of_all <= kWhole.excerpt.instructions)
      pass_at(first->sizes, kWhole);

    const double room = static_cast<double>(kThorough.excerpt.instructions) /
                        static_cast<double>(std::max<uint64_t>(first->instructions, 1));
    const double max_elements = std::min(room, kMaxGrowth) * suspect_.amount_at(first->sizes).elements;
    const auto larger = std::ranges::find_if(
        ladder, [&](const Sizes& sizes) { return suspect_.amount_at(sizes).elements <= max_elements; });
    if (larger >= ladder.begin() + static_cast<ptrdiff_t>(step)) return first;
    const std::optional<Pass> second = pass_at(*larger, kThorough);
    return second && second->has_every_launch ? second : first;
  }

  // Runs the variant at one size. Returns nothing, and notes the obstacle, if that tells nothing.
  std::optional<Pass> pass_at(const Sizes& sizes, const Depth& depth) {
    constexpr double kMaxBytes = 256 << 20;
    tried_.insert(sizes);
    was_too_long_ = suspect_.amount_at(sizes).bytes > kMaxBytes;
    if (was_too_long_) return give_up("the buffers are too large for Oclgrind" + at_sizes(sizes));
    try {
      return interpret(sizes, depth, suspect_.problem().allowed_hazards);
    } catch (const VariantFailure& error) {
      return give_up("Oclgrind cannot build it: " + first_error_in(error.what()));
    } catch (const sim::Fault& fault) {
      if (fault.hazard && (suspect_.answers_for(sizes) || stays_in_bounds(sizes, depth)))
        throw VariantFailure(finding_of(kOclgrind, sizes, *fault.hazard, fault.what()));
      was_too_long_ = fault.kind == sim::Fault::Kind::kTooLong;
      return give_up(std::string("Oclgrind stopped") + at_sizes(sizes) + ": " + fault.what());
    }
  }

  std::nullopt_t give_up(std::string obstacle) {
    if (!obstacle_) obstacle_ = std::move(obstacle);
    return std::nullopt;
  }

  static std::string first_error_in(const std::string& log) {
    for (const std::string_view line : split(log, '\n')) {
      if (line.find("error") != std::string_view::npos) return std::string(line);
    }
    return log;
  }

  // Returns whether a size suits the variant. Where it does not, tiles that overlap may also race.
  bool stays_in_bounds(const Sizes& sizes, const Depth& depth) {
    try {
      interpret(sizes, depth, {Hazard::kRace, Hazard::kUninitialized});
      return true;
    } catch (const sim::Fault&) {
      return false;
    }
  }

  // Throws sim::Fault, or VariantFailure if the variant cannot be built.
  Pass interpret(const Sizes& sizes, const Depth& depth, const std::set<Hazard>& ignored) {
    phases_.enter(Phase::PREPARING);
    const Plan plan = suspect_.plan_at(sizes);
    std::vector<std::string> buffers;
    for (const BoundArgument& argument : plan.arguments) {
      buffers.push_back(argument.spec->is_buffer()
                            ? contents_to_sanitize_with(argument, suspect_.problem().files)
                            : std::string());
    }
    const std::vector<sim::BoundKernel> kernels = binder_.bind(plan, {buffers.begin(), buffers.end()});

    Pass pass{sizes};
    for (size_t index = 0; index < kernels.size() && pass.has_every_launch; ++index) {
      const sim::Call& call = kernels[index].call;
      sim::Checks checks{depth.limit - pass.instructions, ignored, depth.excerpt};
      const bool feeds_indices = index + 1 < kernels.size() && writes_integers(plan, plan.launches[index]);
      if (feeds_indices) checks.excerpt->instructions = checks.limit / 4;
      // After skipped groups a launch reads numbers that were never computed, and may stray because of them.
      if (!pass.is_whole) checks.ignored.insert(Hazard::kOutOfBounds);

      const sim::Interpreted done = kernels[index].kernel->run(call, checks);
      pass.instructions += done.instructions;
      pass.instructions_of_a_group += done.instructions / done.groups;
      pass.instructions_of_all += done.instructions / done.groups * sim::volume_of(call.groups);
      pass.is_whole = pass.is_whole && done.groups == sim::volume_of(call.groups);
      pass.has_every_launch = pass.is_whole || !feeds_indices;
    }
    return pass;
  }

  const Suspect& suspect_;
  PhaseReporter& phases_;
  // The real device has run the variant already, so this one refuses nothing.
  sim::Gpu gpu_{.double_lanes = 1, .group_items = UINT16_MAX - 1, .group_local_bytes = INFINITY};
  sim::Binder binder_{gpu_, sim::Purpose::kSanitizing};
  std::set<Sizes> tried_;
  std::optional<std::string> obstacle_;  // the first
  bool was_too_long_ = false;            // of the latest run
};

}  // namespace

Outcome run_oclgrind(const Suspect& suspect, PhaseReporter& phases) {
  // Interpreting is work for the host, whose own kernels must not be timed meanwhile.
  const DeviceHold hold(DeviceUse::kCompile, phases);
  std::optional<Interpretation> interpretation;
  try {
    interpretation.emplace(suspect, phases);
  } catch (const std::runtime_error&) {
    return unsanitized("Oclgrind is not installed, or this build lacks its plugin");
  }
  try {
    return interpretation->run();
  } catch (const VariantFailure& finding) {
    return finding.outcome();
  }
}

}  // namespace tunefarm
