#include "worker/runner/devices/noise.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

#include "common/error.h"
#include "common/text.h"

namespace tunefarm {
namespace {

constexpr double kTickSecondsOfNoise = 0.01;

}  // namespace

Noise::Noise(const std::string& settings) {
  constexpr double kMaxShare = 10;
  const Place place{"--replay-noise"};
  const std::map<std::string, double*> shares{
      {"jitter", &jitter_}, {"spells", &interference_}, {"drift", &drift_}, {"slow", &slow_}};
  for (const std::string_view setting : split(settings, ',')) {
    const std::vector<std::string_view> name_and_value = split(setting, '=');
    if (name_and_value.size() != 2)
      throw InputError(place, fmt::format("expected NAME=NUMBER, not '{}'", setting));
    const std::string name = lower_case(std::string(trimmed(name_and_value[0])));
    const std::string_view value = trimmed(name_and_value[1]);
    if (name == "seed") {
      const std::optional<uint64_t> seed = parse_number<uint64_t>(value);
      if (!seed) throw InputError(place, fmt::format("a seed is a whole number, not '{}'", value));
      random_ = Random(*seed);
      continue;
    }
    if (!shares.contains(name))
      throw InputError(place, unknown_name("setting", name, {"jitter", "spells", "drift", "slow", "seed"}));
    const double share = *shares.at(name) = parse_number<double>(value).value_or(-1);
    if (!(share >= 0 && share <= kMaxShare))
      throw InputError(
          place, fmt::format("{} is a share from 0 to {}, such as 0.05, not '{}'", name, kMaxShare, value));
  }
}

// Advances the clock by one sample. Interference is a two-state Markov chain: it lasts 100 samples on
// average, and takes a fifth of the time.
void Noise::tick() {
  ++ticks_;
  if (random_.below(has_interference_ ? 100 : 400) == 0) has_interference_ = !has_interference_;
}

double Noise::sample(double true_ms) {
  tick();
  ++samples_;
  // The Box-Muller transform gives a normal variate, for log-normal jitter.
  const double radius = std::sqrt(-2 * std::log(1 - random_.unit()));
  const double normal = radius * std::cos(2 * std::numbers::pi * random_.unit());
  return true_ms * std::exp(jitter_ * normal) * (1 + slow_) * (has_interference_ ? 1 + interference_ : 1) *
         (1 + drift_ * static_cast<double>(ticks_) / 1000);
}

Clock Noise::clock() {
  return {[this] { return kTickSecondsOfNoise * static_cast<double>(ticks_); },
          [this](double seconds) {
            for (auto left = std::lround(seconds / kTickSecondsOfNoise); left > 0; --left) tick();
          }};
}

}  // namespace tunefarm
