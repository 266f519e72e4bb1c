#pragma once

#include <optional>
#include <string>

#include "backends/core_clock.h"
#include "common/value.h"

namespace tunefarm::cuda {

// Reads a card's sensors through NVML, which comes with most drivers. Unavailable readings are left out.
class Sensors {
 public:
  explicit Sensors(const std::string& uuid);

  // Returns whether the card is slowed by its temperature or its power supply. Its power cap does not count,
  // as a card that works hard is normally at it.
  [[nodiscard]] bool is_throttled() const;
  [[nodiscard]] std::optional<CoreClock> core_clock() const;
  [[nodiscard]] Sizes conditions() const;

  [[nodiscard]] bool counts_energy() const { return millijoules().has_value(); }
  // Returns the card's mean power over the next half second or so, or nothing if its energy counter is
  // missing or does not move. It blocks meanwhile. Any thread may call it.
  [[nodiscard]] std::optional<double> watts() const;

 private:
  using Card = struct OpaqueCard*;
  using Reading = int (*)(Card, int, unsigned*);
  using Counter = int (*)(Card, unsigned long long*);

  [[nodiscard]] std::optional<int64_t> read(Reading reading, int which) const;
  [[nodiscard]] std::optional<unsigned long long> read(Counter counter) const;
  [[nodiscard]] std::optional<unsigned long long> millijoules() const { return read(energy_); }
  [[nodiscard]] std::optional<int64_t> other_processes() const;

  Card device_ = nullptr;  // the card, or a MIG instance of it
  Card card_ = nullptr;
  Reading clock_ = nullptr;
  Reading top_clock_ = nullptr;
  Reading temperature_ = nullptr;
  Counter throttle_reasons_ = nullptr;
  Counter energy_ = nullptr;
  int (*processes_)(Card, unsigned*, void*) = nullptr;
};

}  // namespace tunefarm::cuda
