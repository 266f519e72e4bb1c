#include <fmt/core.h>

#include <deque>
#include <thread>

#include "common/launch/opencl.h"
#include "common/pages.h"

namespace tunefarm::opencl {
namespace {

class Memory final : public DeviceMemory {
 public:
  // A CPU device works in our own address space. There the buffer lies between wide fences, so that a stray
  // access crashes its own trial and corrupts no other.
  Memory(cl_context context, cl_command_queue queue, size_t bytes, size_t margin, bool on_host)
      : queue_(queue) {
    constexpr size_t kFenceBytes = size_t{1} << 30;
    if (on_host) pages_.emplace(bytes, kFenceBytes);
    cl_int code = CL_SUCCESS;
    whole_.reset(api().clCreateBuffer(context, CL_MEM_READ_WRITE | (on_host ? CL_MEM_USE_HOST_PTR : 0), bytes,
                                      on_host ? pages_->bytes().data() : nullptr, &code));
    check(code, fmt::format("allocating {} bytes", bytes), Status::kOverLimits);
    const cl_buffer_region region{margin, bytes - margin};
    seen_by_kernels_.reset(api().clCreateSubBuffer(whole_.get(), CL_MEM_READ_WRITE,
                                                   CL_BUFFER_CREATE_TYPE_REGION, &region, &code));
    check(code, "making a sub-buffer");
  }

  [[nodiscard]] cl_mem handle() const { return seen_by_kernels_.get(); }

  void write(size_t offset, std::string_view bytes) override {
    if (bytes.empty()) return;
    const cl_int code = api().clEnqueueWriteBuffer(queue_, whole_.get(), CL_TRUE, offset, bytes.size(),
                                                   bytes.data(), 0, nullptr, nullptr);
    check(code, "writing a buffer",
          code == CL_MEM_OBJECT_ALLOCATION_FAILURE ? Status::kOverLimits : Status::kLaunchError);
  }

  void read(size_t offset, std::span<char> bytes) override {
    check(api().clEnqueueReadBuffer(queue_, whole_.get(), CL_TRUE, offset, bytes.size(), bytes.data(), 0,
                                    nullptr, nullptr),
          "reading a buffer");
  }

 private:
  cl_command_queue queue_;
  std::optional<Pages> pages_;
  Owned<cl_mem> whole_;
  Owned<cl_mem> seen_by_kernels_;
};

cl_int state_of(cl_event event) {
  return info<cl_int>(api().clGetEventInfo, event, cl_event_info{CL_EVENT_COMMAND_EXECUTION_STATUS});
}

class Kernels final : public Executable {
 public:
  Kernels(cl_command_queue queue, const Plan& plan, std::vector<Owned<cl_kernel>> kernels)
      : queue_(queue), plan_(plan), kernels_(std::move(kernels)) {}

  double run_one(size_t launch, const std::function<void()>& on_start) override {
    std::vector<Owned<cl_event>> events;
    events.push_back(enqueue(launch));
    check(api().clFlush(queue_), "submitting a launch");
    for (auto pause = std::chrono::microseconds(50); state_of(events[0].get()) > CL_RUNNING;) {
      std::this_thread::sleep_for(pause);
      pause = std::min(pause * 2, std::chrono::microseconds(2000));
    }
    on_start();
    return finish(events);
  }

  double run_all() override {
    std::vector<Owned<cl_event>> events;
    for (size_t launch = 0; launch < kernels_.size(); ++launch) events.push_back(enqueue(launch));
    return events.empty() ? 0 : finish(events);
  }

 private:
  Owned<cl_event> enqueue(size_t index) {
    const BoundLaunch& launch = plan_.launches[index];
    cl_event event = nullptr;
    const cl_int code = api().clEnqueueNDRangeKernel(
        queue_, kernels_[index].get(), static_cast<cl_uint>(launch.global.size()), nullptr,
        launch.global.data(), launch.local.empty() ? nullptr : launch.local.data(), 0, nullptr, &event);
    if (code != CL_SUCCESS) {
      api().clFinish(queue_);
      const bool too_large = code == CL_OUT_OF_RESOURCES || code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                             code == CL_INVALID_WORK_ITEM_SIZE;
      check(code, "launching " + launch.spec->kernel, too_large ? Status::kOverLimits : Status::kLaunchError);
    }
    return Owned<cl_event>(event);
  }

  double finish(const std::vector<Owned<cl_event>>& events) {
    check(api().clFinish(queue_), "waiting for a launch");
    for (const Owned<cl_event>& event : events) check(state_of(event.get()), "running a launch");
    const auto nanoseconds = [](const Owned<cl_event>& event, cl_profiling_info moment) {
      return info<int64_t>(api().clGetEventProfilingInfo, event.get(), moment);
    };
    return static_cast<double>(nanoseconds(events.back(), CL_PROFILING_COMMAND_END) -
                               nanoseconds(events.front(), CL_PROFILING_COMMAND_START)) /
           1e6;
  }

  cl_command_queue queue_;
  const Plan& plan_;
  std::vector<Owned<cl_kernel>> kernels_;
};

class OpenClAccelerator final : public Accelerator {
 public:
  explicit OpenClAccelerator(cl_device_id device) : device_(device), descriptor_(describe(device)) {
    cl_int code = CL_SUCCESS;
    context_.reset(api().clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &code));
    check(code, "creating a context");
    queue_.reset(api().clCreateCommandQueue(context_.get(), device_, CL_QUEUE_PROFILING_ENABLE, &code));
    check(code, "creating a queue");
  }

  std::unique_ptr<DeviceMemory> allocate(size_t bytes, size_t margin) override {
    return std::make_unique<Memory>(context_.get(), queue_.get(), bytes, margin, descriptor_.type == "cpu");
  }

  Compiled compile(const Plan& plan) override {
    cl_program program = program_for(plan);
    Compiled compiled;
    for (const BoundLaunch& launch : plan.launches) {
      const Owned<cl_kernel> kernel =
          bind_kernel(program, plan, launch, std::vector<cl_mem>(plan.arguments.size()));
      for (const auto& [name, amount] : check_limits(kernel.get(), launch, device_, descriptor_.limits))
        compiled.resources[name] = std::max(compiled.resources[name], amount);
    }
    return compiled;
  }

  std::unique_ptr<Executable> prepare(const Plan& plan, std::span<DeviceMemory* const> memory) override {
    cl_program program = program_for(plan);
    std::vector<cl_mem> buffers;
    for (DeviceMemory* block : memory) {
      buffers.push_back(block != nullptr ? static_cast<Memory*>(block)->handle() : nullptr);
    }
    std::vector<Owned<cl_kernel>> kernels;
    for (const BoundLaunch& launch : plan.launches) {
      kernels.push_back(bind_kernel(program, plan, launch, buffers));
      check_limits(kernels.back().get(), launch, device_, descriptor_.limits);
    }
    return std::make_unique<Kernels>(queue_.get(), plan, std::move(kernels));
  }

 private:
  // A finalist is prepared at several sizes in a row, so the last few programs are kept.
  cl_program program_for(const Plan& plan) {
    constexpr size_t kKeptPrograms = 12;
    std::string key = program_key(plan);
    for (const auto& [known, program] : programs_) {
      if (known == key) return program.get();
    }
    Owned<cl_program> program = build_program(context_.get(), device_, plan);
    if (programs_.size() == kKeptPrograms) programs_.pop_front();
    return programs_.emplace_back(std::move(key), std::move(program)).second.get();
  }

  cl_device_id device_;
  Descriptor descriptor_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  std::deque<std::pair<std::string, Owned<cl_program>>> programs_;
};

}  // namespace

std::unique_ptr<Accelerator> open_accelerator(cl_device_id device) {
  return std::make_unique<OpenClAccelerator>(device);
}

}  // namespace tunefarm::opencl
