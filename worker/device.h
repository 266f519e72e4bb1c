#pragma once

#include <memory>
#include <string>
#include <vector>

#include "common/descriptor.h"
#include "common/problem/problem.h"
#include "common/wire/messages.pb.h"
#include "worker/phases.h"

namespace tunefarm {

// What a runner measures on. Only runners may open one: drivers take over signals, and crash.
class Device {
 public:
  virtual ~Device() = default;
  [[nodiscard]] virtual const Descriptor& descriptor() const = 0;
  // Throws InputError where the problem is at fault.
  virtual wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                               PhaseReporter& phases) = 0;
};

struct FoundDevice {
  std::string id;  // "opencl:0"
  Descriptor descriptor;
};

// Both throw std::runtime_error with the reason where there is none.
std::vector<FoundDevice> find_opencl_devices();
std::unique_ptr<Device> open_opencl_device(size_t index);

}  // namespace tunefarm
