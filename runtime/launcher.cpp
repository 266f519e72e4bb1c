#include "runtime/launcher.h"

#include <fmt/format.h>

#include <array>

#include "runtime/arguments.h"

namespace tunefarm::runtime {
namespace {

// Enqueues commands so that they run one after another. On an out-of-order queue, each waits for the event of
// the one before it.
class Sequence {
 public:
  Sequence(const Queue& queue, std::vector<cl_event> waits, bool needs_last_event)
      : queue_(queue), waits_(std::move(waits)), makes_events_(needs_last_event || !queue.is_in_order) {}

  void fill(cl_mem buffer, const BoundArgument& argument) {
    if (argument.count == 0) return;
    std::array<char, sizeof(int64_t)> element{};
    argument.traits().store(argument.low, element.data());
    add("filling ", argument.spec->name, opencl::api().clEnqueueFillBuffer, buffer, element.data(),
        argument.traits().bytes, size_t{0}, argument.bytes());
  }

  void run(cl_kernel kernel, const BoundLaunch& launch) {
    add("launching ", launch.spec->kernel, opencl::api().clEnqueueNDRangeKernel, kernel,
        static_cast<cl_uint>(launch.global.size()), nullptr, launch.global.data(),
        launch.local.empty() ? nullptr : launch.local.data());
  }

  void mark() { add("enqueuing ", "a marker", opencl::api().clEnqueueMarkerWithWaitList); }

  opencl::Owned<cl_event> take_last_event() { return std::move(last_); }

 private:
  // Calls a clEnqueue function with the queue, `arguments` and the wait list. `action` and `name` are for the
  // error message.
  template <class Enqueue, class... Arguments>
  void add(const char* action, const std::string& name, Enqueue enqueue, Arguments... arguments) {
    cl_event event = nullptr;
    const cl_int code = enqueue(queue_.handle, arguments..., static_cast<cl_uint>(waits_.size()),
                                waits_.empty() ? nullptr : waits_.data(), makes_events_ ? &event : nullptr);
    if (code != CL_SUCCESS) opencl::check(code, action + name);
    last_.reset(event);
    waits_.assign(queue_.is_in_order ? 0 : 1, event);
  }

  const Queue& queue_;
  std::vector<cl_event> waits_;  // what the next command waits for
  bool makes_events_;
  opencl::Owned<cl_event> last_;
};

// Sets the arguments of each of the plan's launches and enqueues it. Kernel objects are created on first use
// and shared between threads, so the program stays locked throughout.
void run_launches(const Plan& plan, const std::vector<Setting>& settings, Program& program,
                  Sequence& sequence) {
  const std::lock_guard lock(program.mutex);
  for (const BoundLaunch& launch : plan.launches) {
    opencl::Owned<cl_kernel>& kernel = program.kernels[launch.index];
    if (!kernel) {
      kernel = opencl::bind_kernel(program.built.get(), plan, launch, std::vector<cl_mem>(settings.size()));
    }
    cl_uint position = 0;
    for (const size_t index : launch.spec->arguments) {
      const BoundArgument& argument = plan.arguments[index];
      const cl_int code = opencl::set_argument(kernel.get(), position++, argument, settings[index].buffer,
                                               settings[index].scalar);
      if (code != CL_SUCCESS) opencl::check(code, "setting the argument " + argument.spec->name);
    }
    sequence.run(kernel.get(), launch);
  }
}

// Returns an application's buffer, after checking its context, size and access flags.
cl_mem buffer_from(const tunefarm_argument& given, const BoundArgument& bound, const Sizes& sizes,
                   cl_context context) {
  if (given.kind != TUNEFARM_BUFFER)
    refuse(fmt::format("'{}' is a buffer, but was not given one", given.name));
  cl_mem buffer = given.value.buffer;
  if (buffer == nullptr && bound.count == 0) return nullptr;  // OpenCL has no empty buffers
  if (buffer == nullptr) refuse(fmt::format("the buffer '{}' is null", given.name));
  const auto query = [&]<class Result>(Result, cl_mem_info what) {
    return opencl::info<Result>(opencl::api().clGetMemObjectInfo, buffer, what);
  };
  if (query(cl_context{}, CL_MEM_CONTEXT) != context) {
    refuse(fmt::format("the buffer '{}' is not of the queue's context", given.name));
  }

  check_room(query(size_t{}, CL_MEM_SIZE), bound, sizes);
  // A variant may read back what it has written, as gemm does with its partial sums.
  const cl_mem_flags flags = query(cl_mem_flags{}, CL_MEM_FLAGS);
  if ((flags & CL_MEM_WRITE_ONLY) != 0) {
    refuse(fmt::format("the buffer '{}' is CL_MEM_WRITE_ONLY, but a variant may read it", given.name));
  }
  if ((flags & CL_MEM_READ_ONLY) != 0 && bound.spec->access != Access::kRead) {
    refuse(fmt::format("the buffer '{}' is CL_MEM_READ_ONLY, but is written", given.name));
  }
  return buffer;
}

void check_waits(std::span<const cl_event> waits, cl_context context) {
  for (cl_event event : waits) {
    if (event == nullptr || opencl::info<cl_context>(opencl::api().clGetEventInfo, event,
                                                     cl_event_info{CL_EVENT_CONTEXT}) != context) {
      refuse("an event to wait for is null, or not of the queue's context");
    }
  }
}

}  // namespace

Launcher::ContextState::ContextState(const Queue& queue)
    : context(queue.context), programs(queue.context, queue.device) {
  opencl::api().clRetainContext(queue.context);
}

Launcher::ContextState& Launcher::state_of(const Queue& queue) {
  const std::array<int64_t, 2> key{reinterpret_cast<intptr_t>(queue.context),
                                   reinterpret_cast<intptr_t>(queue.device)};
  ContextState* known = states_.find(key);
  return known != nullptr ? *known : states_.add(key, std::make_unique<ContextState>(queue));
}

const Decision& Launcher::choose(cl_command_queue queue, std::span<const tunefarm_size> sizes) {
  auto* device = queue_info<cl_device_id>(queue, CL_QUEUE_DEVICE);
  const auto key = reinterpret_cast<intptr_t>(device);
  if (const Decision* known = chooser_.find(key, sizes)) return *known;
  chooser_.require_backend("opencl");

  Programs& programs = state_of(Queue(queue)).programs;
  const Descriptor described = opencl::describe(device);
  const auto build = [&](const Plan& plan) {
    const Program& program = programs.get(opencl::program_key(plan), plan);
    for (const BoundLaunch& launch : plan.launches) {
      const auto kernel =
          opencl::bind_kernel(program.built.get(), plan, launch, std::vector<cl_mem>(plan.arguments.size()));
      opencl::check_limits(kernel.get(), launch, device, described.limits);
    }
  };
  const Decision& decision = chooser_.decide(key, sizes, {described, build, opencl::program_key});

  // Retain the device: if a sub-device were freed, another could get its address, and so its decisions.
  opencl::api().clRetainDevice(device);
  return decision;
}

opencl::Owned<cl_event> Launcher::launch(cl_command_queue handle, std::span<const tunefarm_size> sizes,
                                         std::span<const tunefarm_argument> arguments,
                                         std::span<const cl_event> waits, bool wants_event) {
  const Queue queue(handle);
  const Decision& decision = choose(handle, sizes);
  const Plan& plan = decision.plan;
  std::vector<Setting> settings =
      settings_from(arguments, chooser_.problem(), decision,
                    [&](const tunefarm_argument& given, const BoundArgument& bound) {
                      return Setting{.buffer = buffer_from(given, bound, decision.sizes, queue.context)};
                    });
  check_waits(waits, queue.context);
  ContextState& state = state_of(queue);
  Program& program = state.programs.get(decision.program_key, plan);

  // Take a block from the pool for each scratch buffer.
  std::vector<cl_event> first_waits(waits.begin(), waits.end());
  std::vector<std::pair<size_t, ScratchPool::Block>> blocks;
  for (const BoundLaunch& launch : plan.launches) {
    for (const size_t index : launch.spec->arguments) {
      const BoundArgument& argument = plan.arguments[index];
      if (!is_own_scratch(*argument.spec) || settings[index].buffer != nullptr) continue;
      ScratchPool::Block block =
          state.scratch.take(std::max(argument.bytes(), argument.traits().bytes), queue);
      // The block's last use has ended, but only a wait orders its writes before ours.
      if (block.last_use && !(queue.is_in_order && block.last_queue == handle)) {
        first_waits.push_back(block.last_use.get());
      }
      settings[index].buffer = block.memory.get();
      blocks.emplace_back(index, std::move(block));
    }
  }

  Sequence sequence(queue, std::move(first_waits), wants_event || !blocks.empty());
  for (const auto& [index, block] : blocks) {
    const BoundArgument& argument = plan.arguments[index];
    if (argument.spec->fill == Fill::kConstant) sequence.fill(block.memory.get(), argument);
  }
  run_launches(plan, settings, program, sequence);
  if (plan.launches.empty()) sequence.mark();

  opencl::Owned<cl_event> last = sequence.take_last_event();
  for (auto& taken : blocks) state.scratch.give_back(std::move(taken.second), queue, last.get());
  return last;
}

}  // namespace tunefarm::runtime
