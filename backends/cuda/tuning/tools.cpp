#include "backends/cuda/tuning/tools.h"

#include "backends/cuda/tuning/sharing.h"
#include "backends/data/device_tools.h"

namespace tunefarm::cuda {
namespace {

constexpr const char* kToolsSource =
#include "backends/cuda/tools.inc"
    ;

}  // namespace

Tools::Tools(const Gpu& gpu, const Compiler& compiler) : gpu_(gpu) {
  Unit unit{std::string(kToolsSource).append(data::DeviceTools::source()), {}, {{"tunefarm_gate", 0}}};
  for (const char* name : data::DeviceTools::kKernelNames) unit.kernels[name] = 0;
  const auto cubin = compiler.compile(unit);
  check(driver().CtxPushCurrent(retain_context(gpu)), "entering the context");
  Stream stream = nullptr;
  check(driver().StreamCreate(&stream, kIndependentStream), "making a stream");
  stream_.reset(stream);
  Module module = nullptr;
  check(driver().ModuleLoadData(&module, cubin->image.data()), "loading a cubin of " + compiler.label());
  module_.reset(module);
  gate_ = function("tunefarm_gate");
  void* shared = nullptr;
  check(driver().MemHostAlloc(&shared, sizeof(Signals), kMappedHostMemory), "sharing memory with the device");
  signals_ = new (shared) Signals{};
  check(driver().MemHostGetDevicePointer(&signals_on_device_, shared, 0), "sharing memory with the device");
}

void Tools::wait(std::string_view action) const { check(driver().StreamSynchronize(stream()), action); }

Function Tools::function(const char* name) const {
  Function found = nullptr;
  check(driver().ModuleGetFunction(&found, module_.get(), name), "loading a kernel");
  return found;
}

void Tools::enqueue_gate(double seconds) const {
  signals().gate_is_open = 0;
  signals().gate_timed_out = 0;
  launch(gate_, 1, 1, signals_on_device_, static_cast<uint64_t>(seconds * 1e9));
}

}  // namespace tunefarm::cuda
