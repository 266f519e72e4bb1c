#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/profile.h"
#include "problem/problem.h"
#include "search/search.h"

namespace tunefarm {

// Returns the source hash under which a device's results are stored. A replay's results are of no source.
inline SourceHash source_hash_of(const Problem& problem, const Descriptor& device) {
  return device.is_replay() ? SourceHash::none() : problem.source_hash;
}

// What a run is asked to do. It never changes while the run lives.
struct RunSetup {
  std::string id;
  std::string campaign;
  const Problem& problem;
  Descriptor device;
  Sizes sizes;
  SearchOptions search;
  bool fresh;  // it takes no results from the store
  bool warm;   // it learns from other runs
  // Where these are given, the run does not search: they join the candidates that its log already has. There
  // must be at least one in all.
  std::optional<std::vector<Profile::Candidate>> candidates;
  bool first_holds = false;  // the first candidate wins unless it is clearly beaten
  // Why configurations that other runs have found wrong cannot be finalists, by config_key().
  std::map<std::string, std::string> excluded;

  [[nodiscard]] bool is_search() const { return !candidates; }
  // Returns by how much two of the device's times may differ for no reason.
  [[nodiscard]] double jitter_ms() const { return device.type == "cpu" ? 0.05 : 0.002; }
  // Returns whether outputs are compared with those of the default configuration.
  [[nodiscard]] bool is_default_the_reference() const {
    return problem.verified && problem.is_own_reference() && !device.is_replay();
  }
};

}  // namespace tunefarm
