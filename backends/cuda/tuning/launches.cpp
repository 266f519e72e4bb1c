#include "backends/cuda/tuning/launches.h"

#include <algorithm>
#include <future>

namespace tunefarm::cuda {

Launches::Launches(const Instruments& instruments, const Plan& plan, std::shared_ptr<const Program> program,
                   std::vector<Binding> bindings)
    : instruments_(instruments), plan_(plan), program_(std::move(program)), bindings_(std::move(bindings)) {
  program_->check_limits(plan_);
  calls_ = program_->bind(plan_, bindings_);
}

Launches::~Launches() { driver().StreamSynchronize(instruments_.tools.stream()); }

// Returns whether the launches use a buffer that has initial contents and that they may overwrite.
bool Launches::needs_restoring() const {
  return std::ranges::any_of(plan_.launches, [&](const BoundLaunch& launch) {
    return std::ranges::any_of(launch.spec->uses, [&](size_t index) {
      const Argument& spec = *plan_.arguments[index].spec;
      return spec.is_buffer() && spec.access != Access::kRead && spec.fill != Fill::kPoison;
    });
  });
}

double Launches::run_one(size_t launch, const std::function<void()>& on_start) {
  if (launch == 0) set_constants();
  instruments_.tools.wait("filling the buffers");
  on_start();
  has_run_ = true;
  return instruments_.stopwatch.time(std::span(calls_).subspan(launch, 1), 1, false);
}

double Launches::run_all() {
  if (calls_.empty()) return 0;
  if (!std::exchange(has_run_, true)) {
    set_constants();
    return instruments_.stopwatch.time(calls_, 1, false);
  }
  if (plan_.method.cold_cache) instruments_.stopwatch.evict_cache();
  return latest_ms_ = instruments_.stopwatch.time(calls_, 1, true);
}

// Short kernels are timed in a batch, which amortizes the few microseconds that the events cost. The batch
// may beat a single run by no more than that, or a kernel could gain by skipping work whose result it finds
// in place. The single run comes last, since the runs of a batch would hide each other's wrong outputs.
double Launches::time(const std::function<void()>& restore) {
  constexpr double kBriefMs = 0.1;
  constexpr double kMaxEventsMs = 0.005;
  const size_t rounds = calls_.empty() ? 0 : Stopwatch::kMaxGatedLaunches / calls_.size();
  restore();
  if (plan_.method.cold_cache || latest_ms_ > kBriefMs || rounds < 2 || needs_restoring()) return run_all();
  const double batched_ms = instruments_.stopwatch.time(calls_, rounds, true) / static_cast<double>(rounds);
  restore();
  return std::max(batched_ms, run_all() - kMaxEventsMs);
}

double Launches::measure(const std::string& metric, const BeforeRun& prepare) {
  return metric == kWatts ? watts(prepare) : Executable::measure(metric, prepare);
}

// Keeps the GPU busy with bursts of launches while another thread reads its energy counter.
double Launches::watts(const BeforeRun& prepare) {
  constexpr double kBurstMs = 10;
  constexpr double kMaxRounds = 500;
  const auto rounds = static_cast<int>(std::clamp(kBurstMs / latest_ms_, 1.0, kMaxRounds));
  const bool must_restore = needs_restoring();
  std::future<std::optional<double>> reading =
      std::async(std::launch::async, [&] { return instruments_.sensors.watts(); });
  do {
    for (int round = 0; round < rounds; ++round) {
      prepare(must_restore);
      if (plan_.method.cold_cache) instruments_.stopwatch.evict_cache();
      for (const Call& call : calls_) call.enqueue(instruments_.tools.stream());
    }
    instruments_.tools.wait("running the launches");
  } while (reading.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
  if (const std::optional<double> power = reading.get()) return *power;
  throw VariantFailure(failure(Status::kLaunchError, "the card's energy counter does not move"),
                       /*is_machine_bound=*/true);
}

}  // namespace tunefarm::cuda
