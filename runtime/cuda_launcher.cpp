#include "runtime/cuda_launcher.h"

#include <fmt/format.h>

#include "backends/cuda/fit.h"
#include "runtime/arguments.h"

namespace tunefarm::runtime {
namespace {

// A variant may load this many bytes at once, and Hopper's copy engine needs as much alignment.
constexpr size_t kWidestAccess = 16;

// The primary context is retained once, and then lasts as long as the process.
cuda::Context primary_context_of(int ordinal) {
  static auto& contexts = *new InsertOnlyMap<const cuda::Context>;
  const std::array key{int64_t{ordinal}};
  if (const cuda::Context* known = contexts.find(key)) return *known;
  int handle = 0;
  if (cuda::driver().DeviceGet(&handle, ordinal) != cuda::Result::kSuccess)
    refuse(fmt::format("there is no device {}", ordinal));
  cuda::Context context = nullptr;
  cuda::check(cuda::driver().DevicePrimaryCtxRetain(&context, handle), "finding the device's context");
  return contexts.add(key, std::make_unique<cuda::Context>(context));
}

cuda::Context context_of(const Chooser& chooser, cuda::Stream stream, std::optional<int> device) {
  constexpr uintptr_t kLastDefaultStream =
      2;  // after the null stream come the legacy one and the thread's own
  chooser.require_backend(cuda::kBackend);
  if (device && reinterpret_cast<uintptr_t>(stream) <= kLastDefaultStream) return primary_context_of(*device);
  cuda::Context context = nullptr;
  if (cuda::driver().StreamGetCtx(stream, &context) != cuda::Result::kSuccess || context == nullptr)
    refuse("the stream has no context; for a default stream, first call cudaSetDevice() on this thread");
  return context;
}

}  // namespace

CudaLauncher::CudaLauncher(Chooser& chooser, cuda::Stream stream, std::optional<int> device)
    : chooser_(chooser),
      stream_(stream),
      context_(context_of(chooser, stream, device)),
      current_(context_),
      state_(CudaContextState::of(context_)) {}

CudaLauncher::~CudaLauncher() {
  for (const cuda::Address block : scratch_) cuda::driver().MemFreeAsync(block, stream_);
}

const Decision& CudaLauncher::choose(std::span<const tunefarm_size> sizes) {
  if (const Decision* known = chooser_.find(state_.gpu().handle(), sizes)) return *known;
  const Descriptor device = describe_for(state_.gpu(), chooser_.catalog());
  const auto build = [&](const Plan& plan) {
    const cuda::Program& program = *state_.load(chooser_.catalog(), plan).program;
    cuda::check_fit(plan, program.cubin(), device.limits, state_.gpu().target().capability);
    program.check_limits(plan);
  };
  return chooser_.decide(state_.gpu().handle(), sizes, {device, build});
}

cuda::Address CudaLauncher::address_from(const tunefarm_argument& given, const BoundArgument& bound,
                                         const Sizes& sizes) const {
  if (given.kind != TUNEFARM_CUDA_BUFFER && given.kind != TUNEFARM_UNSIGNED)
    refuse(fmt::format("'{}' is a buffer, but was not given device memory", given.name));
  const cuda::Address address = given.value.as_unsigned;
  if (bound.count == 0) return address;
  if (address == 0) refuse(fmt::format("the buffer '{}' is null", given.name));
  if (address % kWidestAccess != 0 && bound.spec->access != Access::kRead)
    refuse(fmt::format(
        "the buffer '{}' is written, and is not aligned to {} bytes, which a variant may store at once",
        given.name, kWidestAccess));

  // Check the size against the allocation that holds the address. Memory that the driver does not know is
  // accepted unchecked if the device can read host memory.
  cuda::Address start = 0;
  size_t bytes = 0;
  if (cuda::driver().PointerGetAttribute(&start, cuda::PointerFact::kRangeStart, address) !=
          cuda::Result::kSuccess ||
      cuda::driver().PointerGetAttribute(&bytes, cuda::PointerFact::kRangeBytes, address) !=
          cuda::Result::kSuccess) {
    if (state_.gpu().fact(cuda::DeviceFact::kReadsHostMemory) != 0) return address;
    refuse(fmt::format("the buffer '{}' is not memory that the device can reach", given.name));
  }
  check_room(start + bytes - address, bound, sizes);
  return address;
}

cuda::Address CudaLauncher::allocate(size_t bytes) {
  cuda::Address block = 0;
  const cuda::Result result = cuda::driver().MemAllocFromPoolAsync(&block, bytes, state_.pool(), stream_);
  if (result != cuda::Result::kSuccess)
    cuda::check(result, fmt::format("allocating {} bytes of scratch memory", bytes));
  return scratch_.emplace_back(block);
}

cuda::Address CudaLauncher::aligned_copy(cuda::Address address, const BoundArgument& input) {
  const cuda::Address copy = allocate(input.bytes());
  cuda::check(cuda::driver().MemcpyDtoDAsync(copy, address, input.bytes(), stream_),
              "copying " + input.spec->name);
  return copy;
}

cuda::Address CudaLauncher::make_scratch(const BoundArgument& argument) {
  const size_t element_bytes = argument.traits().bytes;
  const cuda::Address block = allocate(argument.bytes());
  if (argument.spec->fill != Fill::kConstant) return block;

  // If all bytes of the element are equal, one memset fills the buffer. Otherwise each byte of the element
  // gets a strided memset of its own.
  std::string element(element_bytes, '\0');
  argument.traits().store(argument.low, element.data());
  const bool is_one_byte = element.find_first_not_of(element[0]) == std::string::npos;
  for (size_t at = 0; at < (is_one_byte ? 1 : element_bytes); ++at) {
    const auto byte = static_cast<unsigned char>(element[at]);
    cuda::check(is_one_byte ? cuda::driver().MemsetD8Async(block, byte, argument.bytes(), stream_)
                            : cuda::driver().MemsetD2D8Async(block + at, element_bytes, byte, 1,
                                                             argument.count, stream_),
                "filling " + argument.spec->name);
  }
  return block;
}

void CudaLauncher::complete_buffers(const Plan& plan, std::span<const size_t> used,
                                    std::span<cuda::Binding> bindings) {
  for (const size_t index : used) {
    const BoundArgument& argument = plan.arguments[index];
    cuda::Address& buffer = bindings[index].buffer;
    if (is_own_scratch(*argument.spec)) buffer = make_scratch(argument);
    if (buffer % kWidestAccess != 0) buffer = aligned_copy(buffer, argument);
  }
}

// Buffers and scalars, which most kernels take alone, are passed without an allocation each.
void CudaLauncher::enqueue(const Plan& plan, const CudaContextState::Prepared& prepared,
                           std::span<cuda::Binding> bindings) {
  std::vector<void*> values;
  std::vector<std::string> encoded;
  for (size_t call = 0; call < prepared.calls.size(); ++call) {
    const std::vector<size_t>& parameters = prepared.parameters[call];
    values.resize(parameters.size());
    encoded.resize(parameters.size());
    for (size_t place = 0; place < parameters.size(); ++place) {
      const size_t index = parameters[place];
      if (plan.arguments[index].spec->is_buffer()) {
        values[place] = &bindings[index].buffer;
      } else {
        values[place] = (encoded[place] = cuda::bytes_of(plan, index, bindings)).data();
      }
    }
    prepared.calls[call].enqueue(stream_, values.data());
  }
}

void CudaLauncher::enqueue_with_constants(const Plan& plan, const CudaContextState::Prepared& prepared,
                                          std::span<cuda::Binding> bindings) {
  CudaContextState::Loaded& loaded = prepared.loaded;
  cuda::CaptureStatus capture{};
  cuda::check(cuda::driver().StreamIsCapturing(stream_, &capture), "asking about the stream");
  if (capture != cuda::CaptureStatus::kNone) {
    for (const cuda::Call& call :
         state_.load_for_graph(*loaded.program, plan, bindings, stream_).bind(plan, bindings))
      call.enqueue(stream_);
    return;
  }

  // All streams share a program's constant memory, so launches that use it are serialized by an event.
  const std::lock_guard lock(loaded.mutex);
  if (!loaded.constants_used) loaded.constants_used = cuda::make_event(cuda::kUntimedEvent);
  cuda::check(cuda::driver().StreamWaitEvent(stream_, loaded.constants_used.get(), 0),
              "waiting for the constants");
  loaded.program->set_constants(plan, bindings, stream_);
  enqueue(plan, prepared, bindings);
  cuda::check(cuda::driver().EventRecord(loaded.constants_used.get(), stream_), "recording an event");
}

void CudaLauncher::launch(std::span<const tunefarm_size> sizes,
                          std::span<const tunefarm_argument> arguments) {
  const Decision& decision = choose(sizes);
  const Plan& plan = decision.plan;
  const auto take_buffer = [&](const tunefarm_argument& given, const BoundArgument& bound) {
    return Setting{.address = address_from(given, bound, decision.sizes)};
  };
  std::vector<cuda::Binding> bindings;
  bindings.reserve(plan.arguments.size());
  for (const Setting& setting : settings_from(arguments, chooser_.problem(), decision, take_buffer))
    bindings.push_back({setting.address, setting.scalar});

  const CudaContextState::Prepared& prepared = state_.prepared(chooser_.catalog(), decision);
  complete_buffers(plan, prepared.used_buffers, bindings);
  if (prepared.loaded.program->cubin().constants.empty()) return enqueue(plan, prepared, bindings);
  enqueue_with_constants(plan, prepared, bindings);
}

}  // namespace tunefarm::runtime
