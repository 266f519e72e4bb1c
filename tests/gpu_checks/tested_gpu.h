#pragma once

#include "common/json_value.h"
#include "tests/gpu_checks/command_runner.h"

namespace tunefarm::bench {

inline size_t count_trials(const Json& result, const char* status) {
  return static_cast<size_t>(std::ranges::count_if(
      result.at("trials"), [&](const Json& trial) { return trial.at("status") == status; }));
}

// Requires that no trial has failed, but by exceeding the device's limits.
inline void require_sound(const Json& result) {
  for (const Json& trial : result.at("trials"))
    require(trial.at("status") == "ok" || trial.at("status") == "over_limits", dump(trial));
}

// The machine's first CUDA device, and how to tune on it.
struct TestedGpu {
  CommandRunner& commands;
  Path root;  // holds examples/ and tests/problems/
  bool is_rehearsal;
  Json device;                           // as `tunefarm devices` describes it
  std::optional<std::string> opencl_id;  // of the first NVIDIA card that OpenCL lists

  // Returns the compute capability, such as 90.
  [[nodiscard]] int capability() const {
    const std::string driver = device.at("driver");
    return std::stoi(driver.substr(driver.rfind("sm_") + 3));
  }

  // These return the campaign's first result.
  Json tune_on(const std::string& id, const std::string& problem, Words flags,
               const Meanwhile& meanwhile = {}) {
    flags.insert(flags.begin(), {"tune", problem, "--device", id, "--json"});
    return Json::parse(commands.run(flags, meanwhile)).at("results").at(0);
  }

  Json tune(const std::string& problem, Words flags, const Meanwhile& meanwhile = {}) {
    return tune_on("cuda:0", problem, std::move(flags), meanwhile);
  }

  Json tune_cuda_example(const std::string& example, Words flags, const Meanwhile& meanwhile = {}) {
    const std::map<std::string, std::string> tiny{{"reduction", "n=5000"},
                                                  {"tensor_cores", "m=64,n=64,k=32"}};
    if (is_rehearsal)
      flags.insert(flags.end(), {"--size", tiny.contains(example) ? tiny.at(example) : "width=70,height=20"});
    Json result = tune(root / "examples/cuda" / (example + ".toml"), flags, meanwhile);
    require_sound(result);
    return result;
  }
};

}  // namespace tunefarm::bench
