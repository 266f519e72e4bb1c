#include "worker/runner/measure/kernel_subject.h"

#include <thread>

#include "common/invariant.h"
#include "common/wire/convert.h"
#include "problem/callbacks.h"
#include "problem/inputs.h"
#include "worker/host_memory.h"
#include "worker/runner/measure/audit.h"
#include "worker/runner/measure/calling_back.h"
#include "worker/runner/measure/kernel_device.h"
#include "worker/runner/measure/measuring_loop.h"
#include "worker/runner/measure/policy.h"
#include "worker/runner/supervisor_link.h"

namespace tunefarm {
namespace {

constexpr double kLongLaunchMs = kMeasuringPolicy.batch.long_launch_ms;

// A kernel on a back end's accelerator. It holds the device as each step needs it.
class KernelSubject final : public SampledSubject {
 public:
  // Where the bench is low on memory, it holds one workload at a time, one racer, and no canary.
  KernelSubject(const Bench& bench, std::shared_ptr<const Problem> problem, const wire::Task& task,
                WorkloadCache& cache)
      : bench_(bench),
        problem_(std::move(problem)),
        task_(task),
        tuned_(sizes_from(task.sizes().at(0))),
        cache_(cache) {
    bench_.accelerator.foresee(upcoming());
  }
  KernelSubject(const KernelSubject&) = delete;
  KernelSubject& operator=(const KernelSubject&) = delete;
  // The memory is freed while the device is still held, and so before the next runner takes its own.
  ~KernelSubject() override {
    if (bench_.is_host_cpu && has_waited_for_others_) cache_.shrink_to(kBytesAmongOthers);
  }

  // Returns whether a stray write has hit the contents against which a result was found wrong.
  [[nodiscard]] bool has_met_damage() const { return has_met_damage_; }

  // Even an unverified kernel can be wrong, by writing outside its buffers.
  [[nodiscard]] Traits traits() const override {
    return {.is_verified = true,
            .is_timed_on_fresh_inputs = has_inputs(*problem_, Inputs::kFresh),
            .has_cheap_runs = true,
            .has_exact_scores = problem_->objective.may_be_exact,
            .fixed_samples = problem_->kernel()->samples};
  }

  [[nodiscard]] std::optional<Target> target() const override { return Target{*problem_, bench_.device}; }

  std::optional<std::vector<Expectation>> expectations() override {
    if (bench_.is_low_on_memory) return std::nullopt;
    return workload(config_from(selected_.config_in(task_)))->expectations();
  }

  void select(const Case& selected) override {
    selected_ = selected;
    compiled_ = {};
  }

  [[nodiscard]] uint64_t samples() const override { return samples_; }
  std::optional<CoreClock> core_clock() override { return bench_.accelerator.core_clock(); }

  void on_failure(Outcome& outcome) override {
    add_compilation(outcome);
    if (outcome.status != Status::kWrongResult) return;
    const WorkloadCache::Entry* entry = cache_.find(shape_at(selected_.sizes), inputs_of_workload());
    if (entry == nullptr || entry->workload->vault().is_intact()) return;
    has_met_damage_ = true;
    cache_.clear();
  }

  Outcome compile() override {
    compiled_ = compile_plan(plan_to_compile(*problem_, task_));
    Outcome outcome;
    add_compilation(outcome);
    return outcome;
  }

  std::optional<Outcome> prepare_trial(std::optional<Cutoff> cutoff) override {
    variant_ = built(task_.configs().at(0), compiled_);
    prepare_canary();
    hold(DeviceUse::kRun);

    // Where even the best is long, the checked launch has the device to itself, and may count as a sample.
    const bool runs_alone = cutoff && (cutoff->is_health_check || cutoff->ms > kLongLaunchMs);
    if (runs_alone) hold(DeviceUse::kTime);
    const int64_t began_us = unix_microseconds();
    const double first_ms = run_first_launch();

    // That launch had warm caches, and did not wait for quiet, so it is no sample where those matter.
    if (method().cold_cache || task_.canary().patience_s() != 0) return std::nullopt;
    is_hopeless_ = cutoff && first_ms > hopeless_ms(cutoff->ms, runs_alone);
    if (runs_alone) {
      first_.began_us = began_us;
      if (first_ms > kLongLaunchMs) first_.times_ms = {first_ms};
      return std::nullopt;
    }
    if (!is_hopeless_) return std::nullopt;
    ++samples_;
    Outcome outcome{.timing = summarize({first_ms}), .cutoff_ms = cutoff.value().ms};
    add_compilation(outcome);
    return outcome;
  }

  // The canary shares the workload's buffers, so its readings overwrite what they held.
  Steadiness begin_timing() override {
    if (task_.kind() == wire::Task::RACE) prepare_canary();
    hold(DeviceUse::kTime);
    const auto pause_for_others = [this](double seconds) {
      hold_.reset();
      pause(seconds);
      hold(DeviceUse::kTime);
    };
    CanaryReader reading;
    if (canary_) reading = [this] { return read_canary(); };
    return {reading, max_quiet_ms_of(task_), task_.canary().patience_s(), {steady_seconds, pause_for_others}};
  }

  // Waiting for quiet lets others time on the device, so the span of this trial's samples begins after it.
  FirstSamples first_samples() override {
    ensure(variant_ != nullptr, "a kernel is prepared before it is sampled");
    if (!first_.began_us) first_.began_us = unix_microseconds();
    if (task_.has_canary() && !is_hopeless_) variant_->reset();
    launch_.emplace(steady_launch(*variant_));
    samples_ += first_.times_ms.size();
    return first_;
  }

  double sample() override {
    ++samples_;
    return sample_batch(std::ref(*launch_), bench_.accelerator.tick_ms());
  }

  void complete(Outcome& outcome) override {
    add_compilation(outcome);
    outcome.conditions = bench_.accelerator.conditions();
    outcome.conditions.merge(launch_->counts());
    if (problem_->ranks_by_time() && variant_->plan().metrics.empty()) return;
    bench_.phases.enter(Phase::PREPARING);
    variant_->verify();
    outcome.timing = scored(*variant_, outcome.timing.value());
  }

  // A hopeless variant ran only the launch that was checked already.
  void verify_timed_runs() override {
    if (is_hopeless_) return;
    hold(DeviceUse::kRun);
    variant_->verify();
  }

  // Other inputs go to the program that has just run on the usual ones, so that anything that it has kept
  // shows.
  void check(size_t runs) override {
    const bool is_loaded = variant_ && !bench_.is_low_on_memory && checked_config_ == selected_.config &&
                           variant_->workload()->sizes() == selected_.sizes;
    if (is_loaded && selected_.inputs != Inputs::kUsual) {
      variant_->use(workload(config_from(selected_.config_in(task_))));
      hold(DeviceUse::kRun);
      variant_->run_checked(bench_.phases);
      for (size_t run = 1; run < runs; ++run) variant_->run_checked_again(bench_.phases);
    } else {
      variant_.reset();
      variant_ = checked_variant(runs);
      checked_config_ = selected_.config;
    }
    checked_bytes_ = variant_->workload()->bytes();
  }

  [[nodiscard]] bool is_large() const override {
    constexpr size_t kCheapBytes = 8 << 20;
    return checked_bytes_ > kCheapBytes;
  }

  // A racer whose scratch buffers do not fit is not kept in memory, and is rebuilt for each sample.
  size_t enter_race() override {
    constexpr size_t kMaxScratchBytes = size_t{512} << 20;
    constexpr size_t kAlwaysKept = 6;  // the finalists and the baseline
    ensure(racers_.size() == selected_.config.value(), "racers enter in their order");
    std::unique_ptr<Variant>& racer = racers_.emplace_back(checked_variant(1));
    scratch_bytes_ += racer->scratch_bytes();
    if (bench_.is_low_on_memory || (racers_.size() > kAlwaysKept && scratch_bytes_ > kMaxScratchBytes))
      racer.reset();
    return 1;
  }

  RaceSample sample_racer(bool wants_check) override {
    const std::unique_ptr<Variant>& kept = racers_[selected_.config.value()];
    const std::unique_ptr<Variant> anew = kept ? nullptr : checked_variant(1);
    Variant& variant = anew ? *anew : *kept;

    hold(DeviceUse::kTime);
    if (wants_check) variant.reset_untouched_parts();
    Timing sample{warm_sample_of(variant, selected_.inputs)};
    bench_.phases.enter(Phase::PREPARING);
    if (wants_check) variant.verify();
    if (!problem_->ranks_by_time()) sample = scored(variant, sample);
    share_the_device();
    return {std::move(sample), wants_check ? 1U : 0U};
  }

  void check_timed_run() override {
    const std::unique_ptr<Variant>& kept = racers_[selected_.config.value()];
    if (!kept) return;  // It is verified each time that it is built.
    hold(DeviceUse::kTime);
    kept->reset_untouched_parts();
    kept->run_timed(bench_.phases);
    bench_.phases.enter(Phase::PREPARING);
    kept->verify();
    warmed_up_ = kept.get();
  }

  size_t begin_winner_checks(const Timing& /*timing*/) override {
    variant_ = checked_variant(1);
    return 1;
  }

  void check_winner() override { variant_->run_checked_again(bench_.phases); }

 private:
  [[nodiscard]] const Method& method() const { return problem_->overrides.method; }

  // Returns the plans that may be built in one program with the next. A check or a final race gets no list,
  // so that a finalist runs in the very program that an application gets.
  [[nodiscard]] std::optional<std::vector<Plan>> upcoming() const {
    if (task_.kind() != wire::Task::MEASURE && !is_qualifying_round(task_)) return std::nullopt;
    std::vector<Plan> plans;
    try {
      for (const wire::Settings& config : task_.upcoming())
        plans.push_back(plan_variant(*problem_, tuned_, config_from(config), bench_.device));
    } catch (const InputError&) {
      plans.clear();  // The mistake is reported when that configuration is measured.
    }
    return plans;
  }

  // Holds the device for this use, and enters the phase `then`. A hold that already serves is kept, so that
  // another runner's compiling does not come between.
  void hold(DeviceUse use, Phase::Kind then = Phase::PREPARING) {
    constexpr double kNoticeableWaitSeconds = 0.1;
    if (needs_device_alone_) use = DeviceUse::kTime;
    if (is_held_for(use)) return bench_.phases.enter(then);
    const double asked_at = steady_seconds();
    hold_.emplace(use, bench_.phases, then);
    if (steady_seconds() - asked_at > kNoticeableWaitSeconds) has_waited_for_others_ = true;
  }

  // On the host's CPU, compiling and running need the same lock.
  [[nodiscard]] bool is_held_for(DeviceUse use) const {
    if (!hold_) return false;
    return hold_->use() == use ||
           (bench_.is_host_cpu && hold_->use() != DeviceUse::kTime && use != DeviceUse::kTime);
  }

  [[nodiscard]] WorkloadCache::Shape shape_at(const Sizes& sizes) const { return {problem_->hash, sizes}; }
  [[nodiscard]] Inputs inputs_of_workload() const {
    return selected_.inputs == Inputs::kFresh ? Inputs::kUsual : selected_.inputs;
  }
  // Returns whether a workload with such buffers is too large for each of a machine's runners to hold one.
  [[nodiscard]] bool is_large_for_host(size_t buffer_bytes) const {
    return bench_.is_host_cpu && kCopiesOfAWorkload * buffer_bytes > kBytesAmongOthers;
  }

  // Returns the workload of the selected size and inputs. If it is not cached, this runs the reference.
  std::shared_ptr<Workload> workload(const Config& config) { return cache_entry(config).workload; }

  WorkloadCache::Entry& cache_entry(const Config& config) {
    WorkloadCache::Entry* entry = cache_.find(shape_at(selected_.sizes), inputs_of_workload());
    if (entry == nullptr) entry = &cache_.add(new_workload(config));
    needs_device_alone_ = needs_device_alone_ || is_large_for_host(entry->workload->bytes());
    if (selected_.sizes == tuned_ && inputs_of_workload() == Inputs::kUsual &&
        !entry->is_known_to_expect_something) {
      require_something_expected(entry->workload->expectations());
      entry->is_known_to_expect_something = true;
    }
    return *entry;
  }

  // Makes room for the selected workload, and runs its reference.
  std::shared_ptr<Workload> new_workload(const Config& config) {
    const Config baseline = config_from(task_.baseline());
    const WorkloadCache::Shape shape = shape_at(selected_.sizes);
    const Footprint footprint(plan_reference(*problem_, selected_.sizes, baseline, bench_.device));
    needs_device_alone_ = needs_device_alone_ || is_large_for_host(footprint.buffers);
    hold(DeviceUse::kRun);

    if (bench_.is_low_on_memory) cache_.clear();
    // The loaded variant may go on to these inputs, even if the cache has dropped its buffers.
    std::shared_ptr<const Workload> same_sizes = cache_.any_of(shape);
    if (!same_sizes && variant_ && variant_->workload()->sizes() == shape.sizes)
      same_sizes = variant_->workload();
    const size_t share = WorkloadCache::share_of(bench_.accelerator);
    const size_t needed = footprint.copies + (same_sizes ? 0 : footprint.buffers);
    const bool is_crowding =
        is_large_for_host(footprint.buffers) || kCopiesOfAWorkload * footprint.buffers > share;
    if (is_crowding && inputs_of_workload() != Inputs::kUsual) cache_.drop_other_inputs(shape);
    cache_.shrink_to(share - std::min(needed, share), shape_at(tuned_));

    bench_.accelerator.foresee(std::nullopt);  // a variant must not take the reference down
    auto made = std::make_shared<Workload>(bench_, problem_, selected_.sizes, inputs_of_workload(), baseline,
                                           config, same_sizes.get());
    bench_.accelerator.foresee(upcoming());
    return made;
  }

  Accelerator::Compiled compile_plan(const Plan& plan) {
    hold(DeviceUse::kCompile, Phase::COMPILING);
    const double start = steady_seconds();
    Accelerator::Compiled compiled = bench_.accelerator.compile(plan);
    if (!compiled.milliseconds) compiled.milliseconds = 1000 * (steady_seconds() - start);
    return compiled;
  }

  // Builds the configuration at the selected size, on the selected inputs.
  std::unique_ptr<Variant> built(const wire::Settings& config, Accelerator::Compiled& compiled) {
    const Config values = config_from(config);
    Plan plan = plan_variant(*problem_, selected_.sizes, values, bench_.device);
    // Others could not compile meanwhile, once a large workload has the host to itself.
    if (is_large_for_host(Footprint(plan).buffers)) compile_plan(plan);
    std::shared_ptr<Workload> inputs = workload(values);
    compiled = compile_plan(plan);
    resources_[config_key(values)] = compiled.resources;
    hold(DeviceUse::kRun);
    return std::make_unique<Variant>(bench_.accelerator, std::move(inputs), std::move(plan));
  }

  // Builds the selected case, and verifies `checks` runs of it. The second run keeps the first one's scratch.
  std::unique_ptr<Variant> checked_variant(size_t checks) {
    std::unique_ptr<Variant> variant = built(selected_.config_in(task_), compiled_);
    variant->run_checked(bench_.phases);
    for (size_t check = 1; check < checks; ++check) variant->run_checked_again(bench_.phases, check == 1);
    return variant;
  }

  // Returns the timing with the variant's other metrics, and its cost.
  Timing scored(Variant& variant, Timing timing) {
    Metrics measured = variant.measure_metrics(bench_.phases);
    if (problem_->callbacks() != nullptr && problem_->callbacks()->scores) {
      bench_.phases.enter(Phase::PREPARING);
      const Config& config = variant.plan().config;
      const double score = ask_for_score(
          {config, timing, measured, resources_.at(config_key(config)), bench_.accelerator.conditions()});
      measured[kScore] = score;
    }
    problem_->objective.score(timing, measured);
    return timing;
  }

  void pause(double seconds) const {
    bench_.phases.enter(Phase::WAITING);
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
    bench_.phases.enter(Phase::PREPARING);
  }

  Retakes steady_launch(Variant& variant, Inputs inputs = Inputs::kUsual) const {
    return {[this, &variant, inputs] { return variant.run_timed(bench_.phases, inputs); },
            [&] { return bench_.accelerator.is_throttled(); }, [&](double seconds) { pause(seconds); }};
  }

  double warm_sample_of(Variant& variant, Inputs inputs = Inputs::kUsual) {
    ++samples_;
    Retakes launch = steady_launch(variant, inputs);
    const std::optional<double> tick_ms = bench_.accelerator.tick_ms();
    if (std::exchange(warmed_up_, nullptr) == &variant) return sample_batch(std::ref(launch), tick_ms);
    // A long launch is its own sample. A short one only warms up, and so can save the copy that fresh inputs
    // take.
    if (inputs != Inputs::kFresh || variant.latest_ms() > kLongLaunchMs)
      return sample_warm(std::ref(launch), tick_ms);
    variant.run_timed(bench_.phases);
    return sample_batch(std::ref(launch), tick_ms);
  }

  // Builds the canary, unless it is cached. One that fails is dropped, and is no fault of the task's
  // configurations.
  void prepare_canary() {
    if (!task_.has_canary() || bench_.is_low_on_memory) return;
    const std::string key = task_.canary().config().SerializeAsString();
    const Config config = config_from(task_.canary().config());
    canary_.reset();
    try {
      WorkloadCache::Entry& entry = cache_entry(config);
      if (std::exchange(entry.canary_key, key) != key) {
        entry.canary.reset();
        // It outlives this task, and so is planned from its workload's problem.
        Plan plan = plan_variant(entry.workload->problem(), selected_.sizes, config, bench_.device);
        compile_plan(plan);
        hold(DeviceUse::kRun);
        auto variant = std::make_shared<Variant>(bench_.accelerator, entry.workload, std::move(plan));
        variant->run_checked(bench_.phases);
        entry.canary = std::move(variant);
      }
      canary_ = entry.canary;
    } catch (const VariantFailure&) {
      return;
    }
  }

  // Returns a sample of the canary, or nothing once it has failed.
  std::optional<double> read_canary() {
    try {
      if (!canary_) return std::nullopt;
      return warm_sample_of(*canary_);
    } catch (const VariantFailure&) {
      if (WorkloadCache::Entry* entry = cache_.find(shape_at(canary_->workload()->sizes()), Inputs::kUsual))
        entry->canary.reset();
      canary_.reset();
      return std::nullopt;
    }
  }

  void add_compilation(Outcome& outcome) const {
    if (!compiled_.milliseconds) return;
    outcome.compile_ms = *compiled_.milliseconds;
    outcome.resources = compiled_.resources;
  }

  // Runs and verifies the variant for the first time, and returns the launches' milliseconds. A driver may go
  // on compiling at that launch.
  double run_first_launch() {
    const double first_ms = variant_->run_checked(bench_.phases);
    compiled_.milliseconds = bench_.accelerator.whole_compile_ms(
        variant_->plan(), compiled_.milliseconds.value(), variant_->delay_ms());
    return first_ms;
  }

  // Returns the time above which one launch rules a variant out. On a CPU that it did not have to itself,
  // others may have taken all cores but one.
  [[nodiscard]] double hopeless_ms(double cutoff_ms, bool ran_alone) const {
    if (ran_alone) return std::max(kLongLaunchMs, kHopelessFactor * cutoff_ms);
    const double slowed_by_others =
        bench_.is_host_cpu ? static_cast<double>(bench_.device.limits.compute_units) : 1;
    return std::max(kMeasuringPolicy.trial.min_hopeless_shared_ms,
                    kSlowFactor * slowed_by_others * cutoff_ms);
  }

  // Releases the device now and then, as other processes would give up on a lock that is never free.
  void share_the_device() {
    constexpr double kLongestHoldSeconds = 2;
    if (steady_seconds() - shared_at_ < kLongestHoldSeconds) return;
    hold_.reset();
    hold(DeviceUse::kTime);
    shared_at_ = steady_seconds();
  }

  Bench bench_;
  std::shared_ptr<const Problem> problem_;
  const wire::Task& task_;
  Sizes tuned_;
  WorkloadCache& cache_;
  bool has_met_damage_ = false;
  uint64_t samples_ = 0;

  // The variants below are destroyed while the device is still held.
  std::optional<DeviceHold> hold_;
  double shared_at_ = steady_seconds();
  bool needs_device_alone_ = false;  // even for runs that are not timed
  bool has_waited_for_others_ = false;

  Case selected_;
  Accelerator::Compiled compiled_;
  std::map<std::string, Sizes> resources_;  // of each configuration that was built, by its key
  std::unique_ptr<Variant> variant_;        // the trial, the last that was checked, or the race's winner
  std::shared_ptr<Variant> canary_;

  // These are used only while a trial is measured.
  FirstSamples first_;
  bool is_hopeless_ = false;
  std::optional<Retakes> launch_;

  std::optional<size_t> checked_config_;
  size_t checked_bytes_ = 0;
  std::vector<std::unique_ptr<Variant>> racers_;
  const Variant* warmed_up_ = nullptr;  // the racer whose verified run has just warmed it up for its sample
  size_t scratch_bytes_ = 0;
};

struct KernelAttempt {
  wire::Answer answer;
  bool has_met_damage;

  [[nodiscard]] bool has_lacked_memory() const {
    return answer.machine_bound() && answer.outcomes(0).status() == wire::Outcome::OVER_LIMITS;
  }
};

KernelAttempt attempt_task(const Bench& bench, const std::shared_ptr<const Problem>& problem,
                           const wire::Task& task, WorkloadCache& cache) {
  KernelSubject subject(bench, problem, task, cache);
  wire::Answer answer = perform_task(subject, task, bench.phases);
  return {std::move(answer), subject.has_met_damage()};
}

}  // namespace

wire::Answer perform_kernel_task(const Bench& bench, const std::shared_ptr<const Problem>& problem,
                                 const wire::Task& task, WorkloadCache& cache) {
  KernelAttempt attempt = attempt_task(bench, problem, task, cache);
  // The damage may be an earlier variant's doing. In a second try, on new workloads, it can only be this
  // task's.
  if (attempt.has_met_damage) attempt = attempt_task(bench, problem, task, cache);
  if (!attempt.has_lacked_memory()) return std::move(attempt.answer);

  // What is cached to save time must not be why a variant lacks memory, so it gets a last try without that.
  Bench sparing = bench;
  sparing.is_low_on_memory = true;
  cache.clear();
  bench.accelerator.unload_programs();
  attempt = attempt_task(sparing, problem, task, cache);
  cache.clear();
  return std::move(attempt.answer);
}

}  // namespace tunefarm
