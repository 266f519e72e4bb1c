#include "worker/measure/task.h"

#include <fmt/core.h>

#include <thread>

#include "common/wire/convert.h"
#include "worker/measure/kernel_device.h"
#include "worker/measure/race.h"

namespace tunefarm {
namespace {

using Use = DeviceLock::Use;

class KernelTask {
 public:
  KernelTask(const Bench& bench, std::shared_ptr<const Problem> problem, const wire::Task& task,
             WorkloadCache& cache, bool is_low_on_memory)
      : bench_(bench),
        problem_(std::move(problem)),
        task_(task),
        tuned_(sizes_from(task.sizes().at(0))),
        cache_(cache),
        is_low_on_memory_(is_low_on_memory) {
    if (cache_.workloads.empty()) return;
    const Workload& latest = cache_.workloads.front();
    if (latest.problem().hash == problem_->hash && latest.sizes() == tuned_) return;
    cache_.clear();
  }

  wire::Answer perform() {
    bench_.accelerator.foresee(upcoming());
    try {
      if (task_.kind() == wire::Task::RACE) {
        answer_ = race();
      } else if (task_.kind() == wire::Task::COMPILE) {
        *answer_.add_outcomes() = to_wire(compile_only());
      } else {
        *answer_.add_outcomes() = to_wire(task_.kind() == wire::Task::CHECK ? check() : measure());
      }
    } catch (const VariantFailure& error) {
      answer_with(error);
    } catch (const std::bad_alloc&) {
      answer_with(lack_of_host_memory());
    }
    answer_.mutable_effort()->set_samples(samples_);
    return answer_;
  }

 private:
  void answer_with(const VariantFailure& error) {
    Outcome outcome = with_compilation(error.outcome());
    if (draw_ > 0) outcome.evidence.insert(0, "with other random inputs: ");
    if (sizes_ != tuned_) outcome.evidence = fmt::format("at {}: {}", to_string(sizes_), outcome.evidence);
    *answer_.add_outcomes() = to_wire(outcome);
    answer_.set_failed_config(static_cast<uint32_t>(config_));
    answer_.set_machine_bound(error.is_machine_bound());
    if (outcome.status == Status::kWrongResult) cache_.forget_mirrors();
  }

  [[nodiscard]] const Method& method() const { return problem_->overrides.method; }

  // A finalist is checked and raced in the very program that an application gets.
  [[nodiscard]] std::optional<std::vector<Plan>> upcoming() const {
    if (task_.kind() != wire::Task::MEASURE && task_.places() == 0) return std::nullopt;
    std::vector<Plan> plans;
    try {
      for (const wire::Settings& config : task_.upcoming())
        plans.push_back(plan_variant(*problem_, tuned_, config_from(config), bench_.device));
    } catch (const InputError&) {
      plans.clear();  // it shows in that one's own trial
    }
    return plans;
  }

  // Keeps what it holds where that will do, so that another runner's compiling does not come between.
  void hold(Use use, Phase::Kind then = Phase::PREPARING) {
    const bool is_same =
        use == held_ || (bench_.lock.is_of_host() && held_ && held_ != Use::kTime && use != Use::kTime);
    if (is_same) return bench_.phases.enter(then);
    let_go();
    hold_ = bench_.acquire(use, then);
    held_ = use;
  }

  void let_go() {
    hold_.clear();
    held_.reset();
  }

  void turn_to(size_t config, const Sizes& sizes, uint64_t draw = 0) {
    config_ = config;
    sizes_ = sizes;
    draw_ = draw;
    compiled_ = {};
    bench_.phases.set_subject(config, sizes == tuned_ ? Sizes() : sizes);
  }

  Workload& workload(const Config& config) {
    std::list<Workload>& workloads = cache_.workloads;
    auto found = std::ranges::find_if(
        workloads, [&](const Workload& each) { return each.sizes() == sizes_ && each.draw() == draw_; });
    if (found == workloads.end()) {
      if (is_low_on_memory_) cache_.clear();
      hold(Use::kRun);
      bench_.accelerator.foresee(std::nullopt);  // a variant must not take the reference down
      found = workloads.emplace(workloads.end(), bench_, problem_, sizes_, draw_,
                                config_from(task_.baseline()), config);
      bench_.accelerator.foresee(upcoming());
    }
    if (sizes_ == tuned_ && draw_ == 0) found->require_something_to_verify();
    return *found;
  }

  Accelerator::Compiled compile(const Plan& plan) {
    hold(Use::kCompile, Phase::COMPILING);
    const double start = steady_seconds();
    Accelerator::Compiled compiled = bench_.accelerator.compile(plan);
    if (!compiled.milliseconds) compiled.milliseconds = 1000 * (steady_seconds() - start);
    return compiled;
  }

  [[nodiscard]] Outcome with_compilation(Outcome outcome) const {
    if (!compiled_.milliseconds) return outcome;
    outcome.compile_ms = *compiled_.milliseconds;
    outcome.resources = compiled_.resources;
    return outcome;
  }

  Outcome compile_only() {
    turn_to(0, tuned_);
    compiled_ = compile(plan_to_compile(*problem_, task_));
    return with_compilation({});
  }

  // At the size and inputs that it has turned to.
  std::unique_ptr<Variant> built(const wire::Settings& config, Accelerator::Compiled& compiled) {
    const Config values = config_from(config);
    Plan plan = plan_variant(*problem_, sizes_, values, bench_.device);
    Workload& inputs = workload(values);
    compiled = compile(plan);
    hold(Use::kRun);
    return std::make_unique<Variant>(bench_.accelerator, inputs, std::move(plan));
  }

  std::unique_ptr<Variant> checked_variant(int checks) {
    std::unique_ptr<Variant> variant = built(task_.configs().at(static_cast<int>(config_)), compiled_);
    for (int check = 0; check < checks; ++check) variant->run_checked(bench_.phases, check == 1);
    return variant;
  }

  void pause(double seconds) const {
    bench_.phases.enter(Phase::WAITING);
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    bench_.phases.enter(Phase::PREPARING);
  }

  Retakes steady_launch(Variant& variant) const {
    return {[&] { return variant.run_timed(bench_.phases); },
            [&] { return bench_.accelerator.is_throttled(); }, [&](double seconds) { pause(seconds); }};
  }

  double warm_sample_of(Variant& variant) {
    ++samples_;
    Retakes launch = steady_launch(variant);
    return sample_warm(std::ref(launch), bench_.accelerator.tick_ms());
  }

  // A canary that fails is none, and is no fault of the task's configurations.
  void prepare_canary() {
    if (!task_.has_canary() || is_low_on_memory_) return;
    const std::string key = task_.canary().config().SerializeAsString();
    if (std::exchange(cache_.canary_key, key) == key) return;
    cache_.canary.reset();
    try {
      Accelerator::Compiled compiled;
      std::unique_ptr<Variant> variant = built(task_.canary().config(), compiled);
      variant->run_checked(bench_.phases, false);
      cache_.canary = std::move(variant);
    } catch (const VariantFailure&) {
      cache_.forget_mirrors();
    }
  }

  // 0 once it has failed.
  double read_canary() {
    try {
      return cache_.canary ? warm_sample_of(*cache_.canary) : 0;
    } catch (const VariantFailure&) {
      cache_.canary.reset();
      return 0;
    }
  }

  // Its readings need the device to be held for timing, and spoil what the buffers held.
  Steadiness steadiness() {
    const auto pause_for_others = [this](double seconds) {
      let_go();
      pause(seconds);
      hold(Use::kTime);
    };
    Stopwatch reading;
    if (task_.has_canary() && cache_.canary) reading = [this] { return read_canary(); };
    return {
        reading, task_.canary().max_ms(), task_.canary().patience_s(), {steady_seconds, pause_for_others}};
  }

  // Timed launches are verified too: a kernel may be right only the first time, or not every time.
  Outcome measure() {
    constexpr double kTooLongToRepeatMs = 100;
    const std::optional<double> cutoff_ms =
        task_.has_cutoff_ms() ? std::optional(task_.cutoff_ms()) : std::nullopt;
    turn_to(0, tuned_);
    const std::unique_ptr<Variant> variant = built(task_.configs().at(0), compiled_);
    prepare_canary();
    hold(Use::kRun);

    // Where even the best is long, the checked launch has the device to itself, and counts as a sample.
    const bool checks_alone = cutoff_ms && (*cutoff_ms == 0 || *cutoff_ms > kLongLaunchMs);
    if (checks_alone) hold(Use::kTime);
    int64_t start = unix_microseconds();
    const double start_s = steady_seconds();
    const double first_ms = variant->run_checked(bench_.phases, false);
    if (bench_.accelerator.compiles_at_first_launch())
      *compiled_.milliseconds += std::max(0.0, 1000 * (steady_seconds() - start_s) - first_ms);
    const double slowed_by_others =
        bench_.lock.is_of_host() ? static_cast<double>(bench_.device.limits.compute_units) : 1;
    const bool is_hopeless =
        cutoff_ms &&
        (checks_alone ? first_ms > std::max(kLongLaunchMs, kHopelessFactor * *cutoff_ms)
                      : first_ms > std::max(kTooLongToRepeatMs, kSlowFactor * slowed_by_others * *cutoff_ms));
    // The checked launch had warm caches, and did not wait for quiet.
    const bool is_first_a_sample = !method().cold_cache && task_.canary().patience_s() == 0;
    const bool needs_no_more = is_hopeless && is_first_a_sample;
    if (needs_no_more && !checks_alone) {
      ++samples_;
      return with_compilation({.timing = summarize({first_ms}), .cutoff_ms = cutoff_ms});
    }

    hold(Use::kTime);
    answer_.set_canary_ms(steadiness().await_quiet());
    // Waiting for quiet lets others time on the device, so the span of this trial's samples begins after it.
    if (!checks_alone || !is_first_a_sample) start = unix_microseconds();
    if (task_.has_canary() && !needs_no_more) variant->reset();
    Retakes launch = steady_launch(*variant);
    const Stopwatch sample = [&] {
      ++samples_;
      return sample_batch(std::ref(launch), bench_.accelerator.tick_ms());
    };
    const bool first_counts = checks_alone && first_ms > kLongLaunchMs && is_first_a_sample;
    if (first_counts) ++samples_;
    Outcome outcome = sample_trial(sample, cutoff_ms, first_counts ? std::optional(first_ms) : std::nullopt);
    outcome.conditions = bench_.accelerator.conditions();
    outcome.conditions.merge(launch.counts());
    if (method().needs_energy()) {
      bench_.phases.enter(Phase::PREPARING);
      variant->verify();
      outcome.timing->set_power(variant->watts(bench_.phases), method().objective);
    }
    outcome.timed_from_us = start;
    outcome.timed_until_us = unix_microseconds();
    if (!needs_no_more) {
      hold(Use::kRun);
      variant->verify();
    }
    return with_compilation(std::move(outcome));
  }

  // A second reference is costly at a large size, so there the other sizes stand in.
  Outcome check() {
    constexpr int kChecksAtEachSize = 3;
    constexpr size_t kCheapBytes = 8 << 20;
    bool has_drawn = false;
    for (const wire::Settings& sizes : task_.sizes()) {
      turn_to(0, sizes_from(sizes));
      const Workload& usual = checked_variant(kChecksAtEachSize)->workload();
      const bool is_last_chance = !has_drawn && &sizes == &*task_.sizes().rbegin();
      if (!problem_->has_other_draws() || (usual.bytes() > kCheapBytes && !is_last_chance)) continue;
      has_drawn = true;
      turn_to(0, sizes_from(sizes), 1);
      checked_variant(2);
    }
    return {};
  }

  // Those that have no room for their scratch buffers are built anew for each turn.
  wire::Answer race() {
    constexpr size_t kMaxScratchBytes = size_t{512} << 20;
    std::vector<std::unique_ptr<Variant>> variants(static_cast<size_t>(task_.configs_size()));
    size_t scratch_bytes = 0;
    for (size_t config = 0; config < variants.size(); ++config) {
      turn_to(config, tuned_);
      variants[config] = checked_variant(1);
      scratch_bytes += variants[config]->scratch_bytes();
      if (is_low_on_memory_ || (config >= kAlwaysKept && scratch_bytes > kMaxScratchBytes))
        variants[config].reset();
    }
    prepare_canary();
    hold(Use::kTime);
    const bool is_final = task_.places() == 0;
    std::vector<size_t> checks(variants.size(), 1);
    const auto take_turn = [&](size_t config) {
      turn_to(config, tuned_);
      const std::unique_ptr<Variant> anew = variants[config] ? nullptr : checked_variant(1);
      Variant& variant = anew ? *anew : *variants[config];
      hold(Use::kTime);
      const bool is_checked = is_final && checks[config] < kChecksOfARacer;
      if (is_checked) variant.reset();
      TimingSource::Turn turn{warm_sample_of(variant)};
      bench_.phases.enter(Phase::PREPARING);
      if (is_checked) {
        variant.verify();
        ++checks[config];
      }
      if (method().needs_energy()) turn.watts = variant.watts(bench_.phases);
      share_the_device();
      return turn;
    };
    Steadiness steady = steadiness();
    wire::Answer answer = run_race(task_, {take_turn, steady, method().objective});
    if (is_final) {
      turn_to(answer.order(0), tuned_);
      check_winner(checks[config_]);
    }
    return answer;
  }

  // Others of the machine would give up on a lock that is never free.
  void share_the_device() {
    constexpr double kLongestHoldSeconds = 2;
    if (steady_seconds() - shared_at_ < kLongestHoldSeconds) return;
    let_go();
    hold(Use::kTime);
    shared_at_ = steady_seconds();
  }

  void check_winner(size_t checks_so_far) {
    const std::unique_ptr<Variant> variant = checked_variant(1);
    const double enough_at = steady_seconds() + task_.contest_s() / 2;
    for (size_t checks = checks_so_far + 1;
         checks < (steady_seconds() < enough_at ? 2 : 1) * kMinChecksOfAWinner; ++checks)
      variant->run_checked(bench_.phases, false);
  }

  static constexpr size_t kAlwaysKept = 6;  // the finalists and the baseline
  static constexpr size_t kChecksOfARacer = 12;

  Bench bench_;
  std::shared_ptr<const Problem> problem_;
  const wire::Task& task_;
  Sizes tuned_;
  WorkloadCache& cache_;
  bool is_low_on_memory_;  // it holds one workload at a time, one racer, and no canary
  DeviceLock::Hold hold_;
  std::optional<Use> held_;
  double shared_at_ = steady_seconds();
  wire::Answer answer_;
  uint64_t samples_ = 0;
  // What it has turned to.
  size_t config_ = 0;
  Sizes sizes_;
  uint64_t draw_ = 0;
  Accelerator::Compiled compiled_;
};

}  // namespace

VariantFailure lack_of_host_memory() {
  return VariantFailure(
      failure(Status::kOverLimits, "the host has too little memory for it, or --memory-limit is too low"),
      /*is_machine_bound=*/true);
}

wire::Answer perform_task(const Bench& bench, std::shared_ptr<const Problem> problem, const wire::Task& task,
                          WorkloadCache& cache) {
  wire::Answer answer = KernelTask(bench, problem, task, cache, false).perform();
  // What is kept to save time must not be why a variant lacks memory.
  const bool has_cache_more =
      cache.canary || task.kind() != wire::Task::MEASURE || cache.workloads.size() > 1;
  if (!answer.machine_bound() || answer.outcomes(0).status() != wire::Outcome::OVER_LIMITS || !has_cache_more)
    return answer;
  cache.clear();
  answer = KernelTask(bench, std::move(problem), task, cache, true).perform();
  cache.clear();
  return answer;
}

}  // namespace tunefarm
