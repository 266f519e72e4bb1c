#pragma once

#include <functional>
#include <map>
#include <set>

#include "common/wire/convert.h"

namespace tunefarm::test {

// What compiling costs in a simulation, and what it has cost.
struct Compiling {
  std::function<double(const Config&)> milliseconds = [](const Config&) { return 0; };
  std::function<Outcome(const Config&)> verdict = [](const Config&) { return Outcome(); };
  std::map<std::string, size_t> begun;  // how often each configuration's compile was
  size_t on_devices = 0;                // how many of those kept a device waiting
};

// One simulated worker's compilers and cache of binaries, which behave as the agent's do.
class SimulatedCompilers {
 public:
  uint32_t count = 0;

  void set(const wire::FromCoordinator::Builds& list) {
    std::map<uint64_t, Build> listed;
    for (const auto& item : list.items()) {
      listed.insert(builds_.extract(item.id()));
      if (item.has_task()) listed.try_emplace(item.id(), Build{config_from(item.task().configs(0))});
    }
    builds_ = std::move(listed);
  }

  // Ends the builds that are due and begins others. Returns whether a heartbeat should say how they stand.
  bool work(double now, Compiling& compiling) {
    uint32_t busy = 0;
    bool has_news = false;
    for (auto& [id, build] : builds_) {
      if (build.outcome || busy == count) continue;
      has_news = true;
      if (!build.began_at) build.total_ms = begin(build.config, compiling);
      build.began_at = build.began_at.value_or(now);
      build.compiled_ms = std::min(build.total_ms, 1000 * (now - *build.began_at));
      if (build.compiled_ms < build.total_ms) {
        ++busy;
        continue;
      }
      build.outcome = compiling.verdict(build.config);
      build.outcome->compile_ms = build.total_ms;
      if (build.outcome->ok()) cache_.insert(to_string(build.config));
    }
    return has_news;
  }

  void report(wire::ToCoordinator::Heartbeat& heartbeat) const {
    heartbeat.set_compilers(count);
    for (const auto& [id, build] : builds_) {
      auto& item = *heartbeat.add_builds();
      item.set_id(id);
      item.set_compiled_ms(build.compiled_ms);
      if (build.outcome) *item.mutable_outcome() = to_wire(*build.outcome);
    }
  }

  // Returns how long the device's runner must compile before it can measure the configuration.
  double compile_on_device(const Config& config, Compiling& compiling) {
    const double milliseconds = begin(config, compiling);
    compiling.on_devices += cache_.insert(to_string(config)).second ? 1 : 0;
    return milliseconds;
  }

  [[nodiscard]] size_t held() const { return builds_.size(); }

 private:
  struct Build {
    Config config;
    std::optional<double> began_at;
    double total_ms = 0;
    double compiled_ms = 0;
    std::optional<Outcome> outcome;
  };

  double begin(const Config& config, Compiling& compiling) const {
    if (cache_.contains(to_string(config))) return 0;
    ++compiling.begun[to_string(config)];
    return compiling.milliseconds(config);
  }

  std::map<uint64_t, Build> builds_;
  std::set<std::string> cache_;
};

}  // namespace tunefarm::test
