#include "coordinator/run/drift_monitor.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/clocks.h"
#include "common/statistics.h"
#include "coordinator/run/worker_history.h"

namespace tunefarm {
namespace {

// Fewer readings than this support no conclusion.
constexpr size_t kTellingReadings = 6;
constexpr double kSlowPace = 1.04;  // a smaller slowdown may be the readings' own noise
constexpr double kDeviations = 3;

// A reading this many times the quiet level is certainly interference. A "spell" is a period of interference.
constexpr double kSureSpell = 1.5;

// Appends the log ratios of successive readings, from which the noise is estimated. It leaves out readings
// that are certainly interference, as short bursts of it would pass for noise.
void add_steps(std::vector<double>& steps, std::vector<double> times) {
  if (times.empty()) return;
  std::erase_if(times,
                [maximum = kSureSpell * quiet_level_of(times)](double time) { return time > maximum; });
  for (size_t i = 1; i < times.size(); ++i) steps.push_back(std::log(times[i] / times[i - 1]));
}

double noise_of(std::vector<double> steps) {
  return steps.empty() ? 0 : deviation_of_steps(std::move(steps));
}

// Returns the slowdown beyond which a reading counts as interference. It rises with the noise, because
// waiting does not help against variation from one reading to the next.
double factor_of_a_spell(double noise) {
  return std::clamp(1 + kDeviations * noise, kDisturbedFactor, kSureSpell);
}

// A summary of the interference on one host device.
struct Disturbances {
  // The median slowdown under interference. It is needed because a reading may catch only the edge of a
  // burst, and the trial beside it the middle.
  double depth = 1;
  bool are_frequent = false;
};

Disturbances spells_in(const std::vector<double>& slowdowns, double noise) {
  constexpr size_t kOneInSoMany = 6;
  std::vector<double> in_spells;
  std::ranges::copy_if(slowdowns, std::back_inserter(in_spells),
                       [&](double slowdown) { return slowdown > factor_of_a_spell(noise); });
  if (in_spells.empty()) return {};
  return {median_of(in_spells), kOneInSoMany * in_spells.size() > slowdowns.size()};
}

// Returns a host device's slowdown, interference apart, within `reach` readings of the given one. It is 1 if
// the readings are few or the difference may be noise.
double pace_at(const std::vector<double>& slowdowns, size_t reading, size_t reach) {
  const size_t first = reading - std::min(reading, reach);
  const size_t end = std::min(slowdowns.size(), reading + reach);
  if (end - first < kTellingReadings) return 1;
  const double pace = quiet_level_of(
      {slowdowns.begin() + static_cast<ptrdiff_t>(first), slowdowns.begin() + static_cast<ptrdiff_t>(end)});
  return std::max(pace, 1 / pace) > kSlowPace ? pace : 1;
}

// Returns the factor by which times from two clocks may compare wrongly, as a variant need not follow the
// clock as the canary does.
double doubt_between(std::optional<double> one_mhz, std::optional<double> other_mhz) {
  constexpr double kDoubtOfTheExponent = 0.25;
  if (!one_mhz || !other_mhz) return 1;
  return std::pow(std::max(*one_mhz / *other_mhz, *other_mhz / *one_mhz), kDoubtOfTheExponent);
}

}  // namespace

void DriftMonitor::apply(const wire::LogEntry& entry, const RunLog& run_log) {
  constexpr double kWorthAChange = 2;  // a new canary costs every worker a compilation

  // The leader becomes the canary if there is none, or if it is much faster than the current one.
  verdict_.reset();
  if (trial_ && !run_log.passed(*trial_)) trial_.reset();
  if (const std::optional<double> best_ms = run_log.best_ms();
      best_ms && (!trial_ || kWorthAChange * *best_ms < trial_ms_)) {
    trial_ = run_log.leader();
    trial_ms_ = *best_ms;
  }

  // Record any reading, and where the trial falls among its host device's readings.
  const wire::LogEntry::Measured& measured = entry.measured();
  if (!entry.has_measured() || measured.reused() || measured.has_same_as()) return;
  HostDevice& host_device = host_devices_[host_device_of(measured.outcome().worker())];
  const auto& samples = measured.outcome().timing().samples_ms();
  const wire::Timing& timing = measured.outcome().timing();
  const std::optional<double> clock_mhz =
      timing.has_clock_mhz() ? std::optional(timing.clock_mhz()) : std::nullopt;
  if (clock_mhz) host_device.clock_mhz = clock_mhz;
  if (measured.has_reading()) {
    host_device.readings.push_back(
        {measured.reading().trial(), measured.reading().time_ms(), host_device.clock_mhz});
    host_device.unread_ms = 0;
    ++readings_;
  }
  host_device.unread_ms += std::reduce(samples.begin(), samples.end(), measured.outcome().compile_ms());
  moments_.resize(std::max<size_t>(moments_.size(), measured.trial() + 1));
  Moment& moment = moments_[measured.trial()];
  moment = {&host_device, static_cast<uint32_t>(host_device.readings.size()), moment.repeats,
            measured.has_reading(), clock_mhz};
  if (measured.is_repeat()) {
    ++moment.repeats;
    ++repeats_;
  }
}

bool DriftMonitor::is_due(const std::string& host_device) const {
  constexpr double kWorkBetween = 10;
  const auto found = host_devices_.find(host_device);
  return trial_ && (found == host_devices_.end() || found->second.unread_ms >= kWorkBetween * trial_ms_);
}

std::optional<double> DriftMonitor::max_quiet_ms(const std::string& host_device) const {
  constexpr size_t kRecent = 256;
  const auto found = host_devices_.find(host_device);
  if (found == host_devices_.end()) return std::nullopt;
  std::vector<double> times;
  const std::vector<Reading>& readings = found->second.readings;
  for (size_t i = readings.size() - std::min(readings.size(), kRecent); i < readings.size(); ++i) {
    if (readings[i].trial == trial_) times.push_back(readings[i].time_ms);
  }
  if (readings.size() < kTellingReadings || times.empty()) return std::nullopt;
  if (times.size() < kTellingReadings) return kSureSpell * std::min(std::ranges::min(times), trial_ms_);
  std::vector<double> steps;
  add_steps(steps, times);
  return factor_of_a_spell(noise_of(std::move(steps))) * quiet_level_of(std::move(times));
}

double DriftMonitor::ClockScale::at_top(double time_ms, std::optional<double> clock_mhz) const {
  return clock_mhz ? time_at_clock({time_ms, *clock_mhz}, top_mhz, exponent) : time_ms;
}

std::optional<double> DriftMonitor::clock_of(size_t trial) const {
  return trial < moments_.size() ? std::optional<double>(moments_[trial].clock_mhz) : std::nullopt;
}

DriftMonitor::ClockScale DriftMonitor::clock_scale() const {
  // This lies halfway between a memory-bound kernel (0) and a compute-bound one (1).
  constexpr double kUnknownExponent = 0.5;
  std::map<size_t, std::vector<ClockedTime>> by_canary;
  double top_mhz = 1;
  for (const auto& entry : host_devices_) {
    for (const auto& [trial, time_ms, clock_mhz] : entry.second.readings) {
      if (clock_mhz) by_canary[trial].push_back({time_ms, *clock_mhz});
    }
  }
  for (const Moment& moment : moments_) top_mhz = std::max<double>(top_mhz, moment.clock_mhz.value_or(0));

  std::vector<std::vector<ClockedTime>> series;
  series.reserve(by_canary.size());
  for (auto& entry : by_canary) series.push_back(std::move(entry.second));
  return {top_mhz, clock_exponent_of(std::move(series)).value_or(kUnknownExponent)};
}

DriftMonitor::Slowdowns DriftMonitor::slowdowns(const RunLog& run_log, const ClockScale& scale) const {
  std::map<size_t, std::vector<double>> times;
  for (const auto& entry : host_devices_) {
    for (const Reading& reading : entry.second.readings)
      times[reading.trial].push_back(scale.at_top(reading.time_ms, reading.clock_mhz));
  }
  std::map<size_t, double> usual;
  for (auto& [trial, each] : times) {
    usual[trial] = quiet_level_of(each);
    // So few readings may all have suffered interference, so prefer the trial's own time if it is much lower.
    if (each.size() >= kTellingReadings || !run_log.passed(trial)) continue;
    const double own_ms = scale.at_top(run_log.time_ms(trial), clock_of(trial));
    if (kSureSpell * own_ms < usual[trial]) usual[trial] = own_ms;
  }

  Slowdowns all;
  for (const auto& entry : host_devices_) {
    std::vector<double>& own = all[&entry.second];
    for (const Reading& reading : entry.second.readings)
      own.push_back(scale.at_top(reading.time_ms, reading.clock_mhz) / usual.at(reading.trial));
  }
  return all;
}

const DriftMonitor::Verdict& DriftMonitor::verdict(const RunLog& run_log) const {
  if (!verdict_)
    verdict_ = readings_ < kTellingReadings || run_log.passes() == 0 ? Verdict() : judge(run_log);
  return *verdict_;
}

// Corrects the leading trials' times for the clock, drift and interference, and picks those that may have
// lost unfairly.
DriftMonitor::Verdict DriftMonitor::judge(const RunLog& run_log) const {
  constexpr size_t kMaxConsidered = 1000;
  constexpr size_t kReadingsOfAPace = 32;
  constexpr uint32_t kMaxRepeatsOfOne = 2;

  // Estimate the noise, and each host device's recent pace and interference.
  const ClockScale scale = clock_scale();
  const Slowdowns all = slowdowns(run_log, scale);
  std::vector<double> steps;
  std::map<std::string, double> paces;
  for (const auto& [name, host_device] : host_devices_) {
    const std::vector<double>& own = all.at(&host_device);
    add_steps(steps, own);
    paces[name] = pace_at(own, own.size(), 2 * kReadingsOfAPace);
  }
  const double noise = noise_of(std::move(steps));
  std::map<const HostDevice*, Disturbances> disturbances;
  for (const auto& [host_device, own] : all) disturbances[host_device] = spells_in(own, noise);

  // Estimate what each leading trial would have taken on a quiet device.
  struct Estimate {
    double calibrated_ms;  // its time divided by the device's pace at that moment
    size_t trial;
    double at_best_ms;  // if interference in an adjacent reading slowed it too
    uint32_t repeats = 0;
    bool began_in_spell = false;
    double unseen_spell = 1;  // the slowdown of interference that the readings may have missed
  };
  std::vector<Estimate> estimates;
  for (const size_t trial : run_log.leaders(kMaxConsidered)) {
    const double time_ms = scale.at_top(run_log.time_ms(trial), clock_of(trial));
    Estimate& estimate = estimates.emplace_back(Estimate{time_ms, trial, time_ms});
    if (trial >= moments_.size() || moments_[trial].host_device == nullptr) continue;
    const auto& [host_device, readings, repeats, has_own_reading, clock_mhz] = moments_[trial];
    const std::vector<double>& own = all.at(host_device);
    const double pace = pace_at(own, readings, kReadingsOfAPace);
    const double beside =
        std::max(readings > 0 ? own[readings - 1] : 0, readings < own.size() ? own[readings] : 0);
    const double at_worst = beside > factor_of_a_spell(noise) * pace
                                ? std::max(beside, disturbances.at(host_device).depth)
                                : pace;
    estimate = {time_ms / pace, trial, time_ms / at_worst, repeats,
                has_own_reading && own[readings - 1] > factor_of_a_spell(noise) * pace};
    if (const auto [depth, are_frequent] = disturbances.at(host_device); are_frequent && depth > kSureSpell)
      estimate.unseen_spell = depth;
  }

  std::ranges::stable_sort(estimates, {}, &Estimate::calibrated_ms);
  // Repeats and places in the qualifying round are few, so beyond the finalists the likeliest come first.
  std::ranges::stable_sort(
      estimates.begin() + std::min<ptrdiff_t>(RunLog::kFinalists, std::ssize(estimates)), estimates.end(), {},
      [](const Estimate& each) { return each.began_in_spell ? each.at_best_ms : each.calibrated_ms; });

  // A trial contends if it is within the noise of the best, or might be the best without interference. In the
  // second case it is also repeated, unless it is a finalist anyway.
  Verdict verdict;
  const double best_ms = estimates[0].calibrated_ms;
  const size_t max_repeats = std::max<size_t>(4, run_log.done() / 5);
  // At most half of a short search contends, or its qualifying round would repeat it.
  const size_t max_contenders =
      std::min(std::clamp<size_t>(run_log.done() / 6, estimates[0].unseen_spell > 1 ? 12 : 8, 32),
               std::max(RunLog::kFinalists, run_log.done() / 2));
  for (const Estimate& each : estimates) {
    const double doubt = doubt_between(clock_of(each.trial), clock_of(estimates[0].trial));
    const bool is_close =
        each.calibrated_ms <= best_ms * (1 + kDeviations * noise) * each.unseen_spell * doubt;
    const bool is_suspect = each.at_best_ms < each.calibrated_ms && each.at_best_ms <= best_ms * (1 + noise);
    if (verdict.contenders.size() < max_contenders && (is_close || is_suspect))
      verdict.contenders.push_back(each.trial);
    const bool is_finalist = &each < estimates.data() + std::min(RunLog::kFinalists, estimates.size());
    if (is_suspect && !is_finalist && each.repeats < kMaxRepeatsOfOne &&
        repeats_ + verdict.to_repeat.size() < max_repeats)
      verdict.to_repeat.push_back(each.trial);
  }

  const double best_pace =
      std::ranges::min_element(paces, {}, [](const auto& entry) { return entry.second; })->second;
  for (const auto& [name, pace] : paces) {
    if (pace > kSlowPace * best_pace) verdict.slow_host_devices.insert(name);
  }
  return verdict;
}

}  // namespace tunefarm
