#include <fmt/format.h>

#include <thread>

#include "backends/driver_threads.h"
#include "backends/opencl/tuning/data_tools.h"

namespace tunefarm::opencl {
namespace {

cl_int state_of(cl_event event) {
  return info<cl_int>(api().clGetEventInfo, event, cl_event_info{CL_EVENT_COMMAND_EXECUTION_STATUS});
}

// Throws for an error that came while launches ran. NVIDIA's driver tells of a kernel's fault in one of three
// ways.
void check_running(cl_int code, std::string_view action) {
  constexpr cl_int kNvidiaIllegalAccess = -9999;
  if (code == CL_INVALID_COMMAND_QUEUE || code == CL_OUT_OF_RESOURCES || code == kNvidiaIllegalAccess)
    check(code, "a kernel faulted", Status::kCrash);
  check(code, action);
}

// Evicts the device's caches by writing to a large buffer of its own. The buffer has a generous minimum size,
// since GPU drivers do not report their largest cache.
class CacheSweeper {
 public:
  CacheSweeper(cl_context context, cl_device_id device, cl_command_queue queue) : queue_(queue) {
    constexpr cl_ulong kMinBytes = cl_ulong{128} << 20;
    const auto limit = [&](cl_device_info what) { return device_info<cl_ulong>(device, what); };
    const size_t bytes = std::min(std::max(2 * limit(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE), kMinBytes),
                                  limit(CL_DEVICE_MAX_MEM_ALLOC_SIZE) / 2);
    items_ = (bytes >> 20 << 20) / sizeof(cl_uint16);
    const Source source{"__kernel void sweep(__global uint16* all) { all[get_global_id(0)] += 1; }"};
    program_ = build_program(context, device, {.source = &source});
    cl_int code = CL_SUCCESS;
    buffer_.reset(api().clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, nullptr, &code));
    check(code, "allocating a buffer to clear the caches with", Status::kOverLimits);
    kernel_.reset(api().clCreateKernel(program_.get(), "sweep", &code));
    cl_mem handle = buffer_.get();
    check(code != CL_SUCCESS ? code : api().clSetKernelArg(kernel_.get(), 0, sizeof(cl_mem), &handle),
          "preparing to clear the caches");
  }

  void sweep() {
    check(api().clEnqueueNDRangeKernel(queue_, kernel_.get(), 1, nullptr, &items_, nullptr, 0, nullptr,
                                       nullptr),
          "clearing the caches");
  }

 private:
  cl_command_queue queue_;
  size_t items_ = 0;
  Owned<cl_program> program_;
  Owned<cl_mem> buffer_;
  Owned<cl_kernel> kernel_;
};

// A variant's kernels, bound to their arguments and timed by OpenCL's profiling events.
class Kernels final : public Executable {
 public:
  Kernels(const Handles& handles, const Plan& plan, std::vector<Owned<cl_kernel>> kernels,
          std::vector<Memory*> buffers, CacheSweeper* sweeper, DriverThreads& threads)
      : device_(handles.device),
        queue_(handles.queue),
        plan_(plan),
        kernels_(std::move(kernels)),
        buffers_(std::move(buffers)),
        sweeper_(sweeper),
        threads_(threads) {}

  double run_one(size_t launch, const std::function<void()>& on_start) override {
    threads_.keep_apart(false);  // one thread may compile, and must not be pinned beside another runner's
    take_buffers_from_host();
    std::vector<Owned<cl_event>> events;
    events.push_back(enqueue(launch));
    check_running(api().clFlush(queue_), "submitting a launch");
    await_start(events[0].get());
    on_start();
    return finish(events);
  }

  double run_all() override {
    threads_.keep_apart(true);
    take_buffers_from_host();
    if (sweeper_ != nullptr) sweeper_->sweep();
    std::vector<Owned<cl_event>> events;
    for (size_t launch = 0; launch < kernels_.size(); ++launch) events.push_back(enqueue(launch));
    return events.empty() ? 0 : finish(events);
  }

 private:
  void take_buffers_from_host() {
    for (Memory* buffer : buffers_) buffer->unmap();
  }

  // Waits while a driver compiles a kernel for its first launch. NVIDIA's and AMD's do not, and may show a
  // launch as running only once it has ended, so that an endless kernel would look like a slow compile.
  void await_start(cl_event event) const {
    if (is_nvidia(device_) || is_amd(device_)) return;
    // Poll with exponential backoff. OpenCL's states count down towards completion.
    for (auto pause = std::chrono::microseconds(50); state_of(event) > CL_RUNNING;) {
      std::this_thread::sleep_for(pause);
      pause = std::min(pause * 2, std::chrono::microseconds(2000));
    }
  }

  Owned<cl_event> enqueue(size_t index) {
    const BoundLaunch& launch = plan_.launches[index];
    cl_event event = nullptr;
    const cl_int code = api().clEnqueueNDRangeKernel(
        queue_, kernels_[index].get(), static_cast<cl_uint>(launch.global.size()), nullptr,
        launch.global.data(), launch.local.empty() ? nullptr : launch.local.data(), 0, nullptr, &event);
    if (code != CL_SUCCESS) {
      // The refusal may come from an earlier launch's fault.
      check_running(api().clFinish(queue_), "waiting for a launch");
      const bool too_large = code == CL_OUT_OF_RESOURCES || code == CL_INVALID_WORK_ITEM_SIZE ||
                             (code == CL_INVALID_WORK_GROUP_SIZE &&
                              exceeds_stated_group_size(kernels_[index].get(), launch, device_));
      check(code, "launching " + launch.spec->kernel, too_large ? Status::kOverLimits : Status::kLaunchError);
    }
    return Owned<cl_event>(event);
  }

  // Waits for the launches, and returns the milliseconds from the first's start to the last's end.
  double finish(const std::vector<Owned<cl_event>>& events) {
    check_running(api().clFinish(queue_), "waiting for a launch");
    for (const Owned<cl_event>& event : events) check_running(state_of(event.get()), "running a launch");
    const auto nanoseconds = [](const Owned<cl_event>& event, cl_profiling_info moment) {
      return info<int64_t>(api().clGetEventProfilingInfo, event.get(), moment);
    };
    return static_cast<double>(nanoseconds(events.back(), CL_PROFILING_COMMAND_END) -
                               nanoseconds(events.front(), CL_PROFILING_COMMAND_START)) /
           1e6;
  }

  cl_device_id device_;
  cl_command_queue queue_;
  const Plan& plan_;
  std::vector<Owned<cl_kernel>> kernels_;
  std::vector<Memory*> buffers_;
  CacheSweeper* sweeper_;  // null for warm caches
  DriverThreads& threads_;
};

class OpenClAccelerator final : public Accelerator {
 public:
  OpenClAccelerator(cl_device_id device, const std::shared_ptr<BinaryCache>& cache, BufferHome home)
      : device_(device), descriptor_(describe(device)), home_(home) {
    cl_int code = CL_SUCCESS;
    context_.reset(api().clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &code));
    check(code, "creating a context");
    queue_.reset(api().clCreateCommandQueue(context_.get(), device_, CL_QUEUE_PROFILING_ENABLE, &code));
    check(code, "creating a queue");
    builds_.emplace(context_.get(), device_, descriptor_.limits, cache);
  }

  std::unique_ptr<DeviceMemory> allocate(size_t bytes, size_t margin, size_t argument) override {
    if (home_ == BufferHome::kHost) return std::make_unique<Memory>(handles(), bytes, margin, argument);
    return std::make_unique<Memory>(handles(), bytes, margin, [this] { return data_tools(); });
  }

  [[nodiscard]] std::optional<size_t> own_memory_bytes() const override {
    if (home_ == BufferHome::kHost) return std::nullopt;
    return device_info<cl_ulong>(device_, CL_DEVICE_GLOBAL_MEM_SIZE);
  }
  void unload_programs() override { builds_->clear(); }

  void foresee(std::optional<std::vector<Plan>> upcoming) override { builds_->foresee(std::move(upcoming)); }
  Compiled compile(const Plan& plan) override {
    const Builds::Build build = builds_->of(plan);
    return {builds_->resources_of(build, plan), build.milliseconds};
  }

  [[nodiscard]] std::optional<double> tick_ms() const override {
    const auto tick_ns = device_info<size_t>(device_, CL_DEVICE_PROFILING_TIMER_RESOLUTION);
    return tick_ns > 0 ? std::optional(1e-6 * static_cast<double>(tick_ns)) : std::nullopt;
  }
  double whole_compile_ms(const Plan& plan, double compile_ms, double delay_ms) override {
    return is_pocl(device_) ? builds_->first_compile_ms(plan, compile_ms + delay_ms) : compile_ms;
  }

  std::unique_ptr<Executable> prepare(const Plan& plan, std::span<DeviceMemory* const> memory) override {
    const Builds::Build build = builds_->of(plan);
    std::vector<cl_mem> buffers;
    std::vector<Memory*> used;
    for (DeviceMemory* block : memory) {
      buffers.push_back(block != nullptr ? used.emplace_back(static_cast<Memory*>(block))->seen_by_kernels()
                                         : nullptr);
    }
    std::vector<Owned<cl_kernel>> kernels;
    Typedefs typedefs(plan);
    for (const BoundLaunch& launch : plan.launches) {
      kernels.push_back(bind_kernel(build.program.get(), plan, launch, buffers, build.suffix, &typedefs));
      check_limits(kernels.back().get(), launch, device_, descriptor_.limits);
    }
    if (plan.method.cold_cache && !sweeper_) sweeper_.emplace(context_.get(), device_, queue_.get());
    return std::make_unique<Kernels>(handles(), plan, std::move(kernels), std::move(used),
                                     plan.method.cold_cache ? &*sweeper_ : nullptr, threads_);
  }

 private:
  [[nodiscard]] Handles handles() const { return {device_, context_.get(), queue_.get()}; }

  // Returns the tools, which are built at their first use. Returns null for a device that cannot compile
  // them, such as one without 64-bit integers, whose data then goes through the host.
  data::DeviceTools* data_tools() {
    try {
      if (!data_tools_ && can_compile_tools_) data_tools_.emplace(handles(), *builds_);
    } catch (const VariantFailure& error) {
      if (error.outcome().status != Status::kCompileError || error.is_machine_bound()) throw;
      can_compile_tools_ = false;
    }
    return data_tools_ ? &*data_tools_ : nullptr;
  }

  cl_device_id device_;
  Descriptor descriptor_;
  BufferHome home_;

  Owned<cl_context> context_;
  Owned<cl_command_queue> queue_;
  std::optional<Builds> builds_;
  std::optional<DataTools> data_tools_;
  bool can_compile_tools_ = true;
  std::optional<CacheSweeper> sweeper_;
  DriverThreads threads_{descriptor_.type == "cpu" && is_pocl(device_)
                             ? static_cast<size_t>(descriptor_.limits.compute_units)
                             : 0};
};

}  // namespace

std::unique_ptr<Accelerator> open_accelerator(cl_device_id device, const std::shared_ptr<BinaryCache>& cache,
                                              std::optional<BufferHome> home) {
  // An interpreter such as Oclgrind claims every type. It would take minutes over the tools' kernels, so it
  // counts as the CPU that it runs on.
  const bool runs_on_host = (device_info<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  const BufferHome usual = runs_on_host ? BufferHome::kHost : BufferHome::kDevice;
  return std::make_unique<OpenClAccelerator>(device, cache, home.value_or(usual));
}

}  // namespace tunefarm::opencl
