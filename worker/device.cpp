#include "worker/device.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/text.h"
#include "simulator/gpu.h"

namespace tunefarm {

DeviceName DeviceName::parse(const std::string& text) {
  const Place place{"--device"};
  const size_t colon = text.find(':');
  const std::string rest = colon == std::string::npos ? "" : text.substr(colon + 1);
  DeviceName name{lower_case(text.substr(0, colon)), parse_number<size_t>(rest), rest};
  if (name.backend == kReplayBackend) {
    if (rest.empty()) throw InputError(place, "expected replay:FILE");
  } else if (name.backend == kSimBackend) {
    if (rest.empty())
      throw InputError(place, fmt::format("expected sim:FILE, or sim:NAME with one of {}",
                                          fmt::join(sim::simulated_names(), ", ")));
  } else if (name.backend == kCommandBackend) {
    const std::string kind = lower_case(rest.substr(0, rest.find(':')));
    if (colon != std::string::npos && std::ranges::count(kRealBackends, kind) == 0)
      throw InputError(place,
                       fmt::format("expected command, command:cuda or command:opencl:N, not '{}'", text));
  } else if (name.backend == cuda::kBackend) {
    if (colon != std::string::npos && !name.index && !lower_case(rest).starts_with("gpu-"))
      throw InputError(place, fmt::format("expected cuda, cuda:N or cuda:GPU-UUID, not '{}'", text));
  } else if (name.backend != "opencl") {
    throw InputError(place,
                     unknown_name("kind of device", name.backend,
                                  {"opencl", cuda::kBackend, kCommandBackend, kSimBackend, kReplayBackend}));
  } else if (colon != std::string::npos && !name.index) {
    throw InputError(place, fmt::format("expected opencl or opencl:N, not '{}'", text));
  }
  return name;
}

std::vector<std::string> DeviceSpec::flags() const {
  std::vector<std::string> all{"--device=" + id};
  if (!model.empty()) all.push_back("--model=" + model);
  if (replay_delay > 0) all.push_back(fmt::format("--replay-delay={}", replay_delay));
  if (memory_limit > 0) all.push_back(fmt::format("--memory-limit={}", memory_limit));
  if (!replay_noise.empty()) all.push_back("--replay-noise=" + replay_noise);
  if (!cache_parent.empty()) all.push_back("--caches=" + cache_parent);
  if (!reference_folder.empty()) all.push_back("--references=" + reference_folder);
  return all;
}

}  // namespace tunefarm
