#include "runtime/cuda_launcher.h"

#include <fmt/format.h>

#include "backends/cuda/fit.h"
#include "runtime/arguments.h"

namespace tunefarm::runtime {
namespace {

// A variant may load this many bytes at once, and Hopper's copy engine needs as much alignment.
constexpr size_t kWidestAccess = 16;

cuda::Context context_of(const Chooser& chooser, cuda::Stream stream) {
  chooser.require_backend(cuda::kBackend);
  cuda::Context context = nullptr;
  if (cuda::driver().StreamGetCtx(stream, &context) != cuda::Result::kSuccess || context == nullptr)
    refuse("the stream has no context; for a default stream, first call cudaSetDevice() on this thread");
  return context;
}

}  // namespace

CudaLauncher::CudaLauncher(Chooser& chooser, cuda::Stream stream)
    : chooser_(chooser),
      stream_(stream),
      context_(context_of(chooser, stream)),
      current_(context_),
      state_(CudaContextState::of(context_)) {}

CudaLauncher::~CudaLauncher() {
  for (const cuda::Address block : scratch_) cuda::driver().MemFreeAsync(block, stream_);
}

const Decision& CudaLauncher::choose(std::span<const tunefarm_size> sizes) {
  if (const Decision* known = chooser_.find(state_.gpu().handle(), sizes)) return *known;
  const auto key_of = [&](const Plan& plan) { return state_.key_of(plan); };
  const auto build = [&](const Plan& plan) {
    const cuda::Program& program = *state_.load(key_of(plan), plan).program;
    cuda::check_fit(plan, program.cubin(), state_.device().limits, state_.gpu().target().capability);
    program.check_limits(plan);
  };
  return chooser_.decide(state_.gpu().handle(), sizes, {state_.device(), build, key_of});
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

void CudaLauncher::launch(std::span<const tunefarm_size> sizes,
                          std::span<const tunefarm_argument> arguments) {
  const Decision& decision = choose(sizes);
  const Plan& plan = decision.plan;
  std::vector<cuda::Binding> bindings;
  const auto take_buffer = [&](const tunefarm_argument& given, const BoundArgument& bound) {
    return Setting{.address = address_from(given, bound, decision.sizes)};
  };
  for (const Setting& setting : settings_from(arguments, chooser_.problem(), decision, take_buffer))
    bindings.push_back({setting.address, setting.scalar});

  CudaContextState::Loaded& loaded = state_.load(decision.program_key, plan);
  for (const BoundLaunch& launch : plan.launches) {
    for (const size_t index : launch.spec->uses) {
      const BoundArgument& argument = plan.arguments[index];
      if (argument.count == 0) continue;
      cuda::Address& buffer = bindings[index].buffer;
      if (is_own_scratch(*argument.spec) && buffer == 0) buffer = make_scratch(argument);
      if (buffer % kWidestAccess != 0) buffer = aligned_copy(buffer, argument);
    }
  }

  const std::vector<cuda::Call> calls = loaded.program->bind(plan, bindings);
  if (loaded.program->cubin().constants.empty()) {
    for (const cuda::Call& call : calls) call.enqueue(stream_);
    return;
  }

  // All streams share a program's constant memory, so launches that use it are serialized by an event.
  const std::lock_guard lock(loaded.mutex);
  if (!loaded.constants_used) loaded.constants_used = cuda::make_event(cuda::kUntimedEvent);
  cuda::check(cuda::driver().StreamWaitEvent(stream_, loaded.constants_used.get(), 0),
              "waiting for the constants");
  loaded.program->set_constants(plan, bindings, stream_);
  for (const cuda::Call& call : calls) call.enqueue(stream_);
  cuda::check(cuda::driver().EventRecord(loaded.constants_used.get(), stream_), "recording an event");
}

}  // namespace tunefarm::runtime
