#include "backends/cuda/tuning/tools.h"

namespace tunefarm::cuda {
namespace {

constexpr const char* kToolsSource =
#include "backends/cuda/tools.inc"
    ;

}  // namespace

Tools::Tools(const Gpu& gpu, const Compiler& compiler) : gpu_(gpu) {
  const auto cubin = compiler.compile({kToolsSource, {}, {{"tunefarm_gate", 0}, {"tunefarm_compare", 0}}});
  Context context = nullptr;
  check(driver().DevicePrimaryCtxRetain(&context, gpu.handle()), "making a context");
  check(driver().CtxPushCurrent(context), "entering the context");
  Stream stream = nullptr;
  check(driver().StreamCreate(&stream, kIndependentStream), "making a stream");
  stream_.reset(stream);
  Module module = nullptr;
  check(driver().ModuleLoadData(&module, cubin->image.data()), "loading a cubin of " + compiler.label());
  module_.reset(module);
  check(driver().ModuleGetFunction(&gate_, module, "tunefarm_gate"), "loading a kernel");
  check(driver().ModuleGetFunction(&compare_, module, "tunefarm_compare"), "loading a kernel");
  void* shared = nullptr;
  check(driver().MemHostAlloc(&shared, sizeof(Signals), kMappedHostMemory), "sharing memory with the device");
  signals_ = new (shared) Signals{};
  check(driver().MemHostGetDevicePointer(&signals_on_device_, shared, 0), "sharing memory with the device");
}

void Tools::wait(std::string_view action) const { check(driver().StreamSynchronize(stream()), action); }

template <class... Parameters>
void Tools::launch(Function function, unsigned blocks, unsigned threads, Parameters... parameters) const {
  const LaunchShape shape{{blocks, 1, 1}, {threads, 1, 1}, 0, stream()};
  std::array<void*, sizeof...(parameters)> pointers{&parameters...};
  check(driver().LaunchKernelEx(&shape, function, pointers.data(), nullptr),
        "launching a kernel of tunefarm");
}

void Tools::enqueue_gate(double seconds) const {
  signals().gate_is_open = 0;
  signals().gate_timed_out = 0;
  launch(gate_, 1, 1, signals_on_device_, static_cast<uint64_t>(seconds * 1e9));
}

bool Tools::are_close(Address found, Address expected, size_t count, const ElementTraits& type, double atol,
                      double rtol) const {
  constexpr size_t kThreads = 256;
  constexpr size_t kOfAThread = 32;
  constexpr size_t kMaxBlocks = 4096;
  signals().differs = 0;
  launch(compare_, static_cast<unsigned>(std::min(1 + count / (kThreads * kOfAThread), kMaxBlocks)), kThreads,
         signals_on_device_, found, expected, uint64_t{count}, static_cast<int>(type.bytes),
         type.fraction_bits(), atol, rtol);
  wait("comparing buffers");
  return signals().differs == 0;
}

}  // namespace tunefarm::cuda
