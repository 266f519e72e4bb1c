#pragma once

#include <optional>
#include <string>

#include "common/json_value.h"
#include "common/profile.h"

// The JSON of a winner's time and checks, alike in every command and page, and in the runtime library.
namespace tunefarm {

// Returns why a result is not verified although its outputs were right, if there is such a reason.
inline std::optional<std::string> doubt_in(const std::optional<Assurance>& assurance) {
  return assurance ? assurance->doubt : std::nullopt;
}

// Returns an amount of declared work, or nothing if the time is in doubt, so that no rate is made of it.
inline std::optional<double> unless_in_doubt(std::optional<double> amount,
                                             const std::optional<Assurance>& assurance) {
  return doubt_in(assurance) ? std::nullopt : amount;
}

// Returns the member `checked`, which is null if nothing was recorded.
Json checked_json(const std::optional<Assurance>& assurance, const std::vector<Sizes>& own_sizes);
// Returns the member "cut_short_after": the trials of a search that was cut short, or null.
inline Json cut_short_json(std::optional<size_t> trials) { return trials ? Json(*trials) : Json(); }

// Returns an object with config, time_ms and interval_ms, and with energy_mj, metrics, gflops and gbps where
// those are known.
Json json_of(const Config& config, const Timing& timing, std::optional<double> flops,
             std::optional<double> bytes);
// Returns the same of a profile's winner, but with no rates if its time is in doubt.
Json json_of(const Profile& profile);

}  // namespace tunefarm
