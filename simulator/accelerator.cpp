#include "simulator/accelerator.h"

#include <algorithm>

namespace tunefarm::sim {
namespace {

// A device buffer in host memory, with a guard region of `margin` bytes at each end.
class HostMemory final : public DeviceMemory {
 public:
  HostMemory(size_t bytes, size_t margin) : bytes_(bytes, '\0'), margin_(margin) {}

  void write(size_t offset, std::string_view bytes) override {
    bytes.copy(bytes_.data() + offset, bytes.size());
  }
  void read(size_t offset, std::span<char> bytes) override {
    bytes_.copy(bytes.data(), bytes.size(), offset);
  }
  // Returns the buffer without its guard regions, so that even reading them is out of bounds.
  std::span<char> seen_by_kernels() {
    return std::span(bytes_).subspan(margin_, bytes_.size() - 2 * margin_);
  }

 private:
  std::string bytes_;
  size_t margin_;
};

class InterpretedLaunches final : public Executable {
 public:
  InterpretedLaunches(std::vector<BoundKernel> kernels, InterpretingAccelerator::Allowance& allowance)
      : kernels_(std::move(kernels)), allowance_(allowance) {}

  double run_one(size_t launch, const std::function<void()>& /*on_start*/) override {
    const BoundKernel& bound = kernels_[launch];
    try {
      allowance_.instructions -=
          bound.kernel->run(bound.call, {allowance_.instructions, allowance_.ignored}).instructions;
    } catch (const Fault& fault) {
      if (fault.kind == Fault::Kind::kTooLong) throw;
      throw failure_of(fault);
    }
    return 0;
  }
  double run_all() override {
    for (size_t launch = 0; launch < kernels_.size(); ++launch) run_one(launch, {});
    return 0;
  }

 private:
  std::vector<BoundKernel> kernels_;
  InterpretingAccelerator::Allowance& allowance_;
};

}  // namespace

std::unique_ptr<DeviceMemory> InterpretingAccelerator::allocate(size_t bytes, size_t margin,
                                                                size_t /*argument*/) {
  return std::make_unique<HostMemory>(bytes, margin);
}

Accelerator::Compiled InterpretingAccelerator::compile(const Plan& plan) {
  Sizes resources;
  for (const BoundKernel& bound : binder_.bind(plan, {})) {
    resources["shared_bytes"] = std::max(resources["shared_bytes"], static_cast<int64_t>(bound.local_bytes));
    resources["registers"] =
        std::max(resources["registers"], static_cast<int64_t>(bound.kernel->facts().code.registers));
  }
  return {std::move(resources)};
}

std::unique_ptr<Executable> InterpretingAccelerator::prepare(const Plan& plan,
                                                             std::span<DeviceMemory* const> memory) {
  std::vector<std::span<char>> spans;
  for (DeviceMemory* block : memory)
    spans.push_back(block != nullptr ? static_cast<HostMemory*>(block)->seen_by_kernels()
                                     : std::span<char>());
  return std::make_unique<InterpretedLaunches>(binder_.bind(plan, spans), allowance);
}

}  // namespace tunefarm::sim
