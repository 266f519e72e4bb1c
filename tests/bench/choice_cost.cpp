// Times the runtime library's choices for gemm, and an empty kernel's enqueue, in turns.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <future>
#include <latch>

#include "backends/opencl/opencl.h"
#include "common/random.h"
#include "common/system.h"
// After opencl.h, which sets the version of OpenCL.
#include <tunefarm/runtime.hpp>

namespace tunefarm {
namespace {

using opencl::api;
using opencl::Owned;
using Shape = std::array<uint64_t, 3>;

constexpr int kRounds = 101;
constexpr size_t kEnqueues = 1'000;
constexpr size_t kChoices = 100'000;
constexpr size_t kShapes = 1'000;
constexpr double kTarget = 0.1;

Owned<cl_kernel> empty_kernel(cl_context context) {
  const char* source = "__kernel void nothing(void) {}";
  const Owned<cl_program> program(api().clCreateProgramWithSource(context, 1, &source, nullptr, nullptr));
  opencl::check(api().clBuildProgram(program.get(), 0, nullptr, "", nullptr, nullptr), "building");
  return Owned<cl_kernel>(api().clCreateKernel(program.get(), "nothing", nullptr));
}

// The calls alone, without the wait for them to run.
double enqueue_ns(cl_command_queue queue, cl_kernel kernel) {
  const size_t one = 1;
  const double start = steady_seconds();
  for (size_t call = 0; call < kEnqueues; ++call) {
    opencl::check(api().clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &one, &one, 0, nullptr, nullptr),
                  "launching");
  }
  const double seconds = steady_seconds() - start;
  opencl::check(api().clFinish(queue), "waiting");
  return 1e9 * seconds / kEnqueues;
}

double choice_ns(const Kernel& gemm, cl_command_queue queue, std::span<const Shape> shapes, size_t calls) {
  const double start = steady_seconds();
  for (size_t made = 0; made < calls; made += shapes.size()) {
    for (const auto& [m, n, k] : shapes) gemm.choose(queue, {{"m", m}, {"n", n}, {"k", k}});
  }
  return 1e9 * (steady_seconds() - start) / static_cast<double>(calls);
}

// Of the slower thread.
double two_threads_ns(const Kernel& gemm, cl_command_queue queue, std::span<const Shape> shapes) {
  std::latch both(2);
  const auto choose = [&] {
    both.arrive_and_wait();
    return choice_ns(gemm, queue, shapes, kChoices);
  };
  std::future<double> other = std::async(std::launch::async, choose);
  const double mine = choose();
  return std::max(mine, other.get());
}

int compare_with_enqueue(const std::string& bundle) {
  cl_device_id device = opencl::list_devices().at(0);
  const Owned<cl_context> context(api().clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
  const Owned<cl_command_queue> owned(api().clCreateCommandQueue(context.get(), device, 0, nullptr));
  cl_command_queue queue = owned.get();
  const Owned<cl_kernel> nothing = empty_kernel(context.get());
  const Kernel gemm(bundle, "gemm");

  Random random(1);
  std::vector<Shape> shapes(kShapes);
  for (Shape& shape : shapes) std::ranges::generate(shape, [&] { return 1 + random.below(2048); });
  const std::span one = std::span(shapes).first(1);
  enqueue_ns(queue, nothing.get());
  choice_ns(gemm, queue, one, 1);
  const double first_ns = choice_ns(gemm, queue, shapes, kShapes);

  const std::vector<std::pair<std::string, std::function<double()>>> cases{
      {"one size", [&] { return choice_ns(gemm, queue, one, kChoices); }},
      {fmt::format("{} sizes in turn", kShapes), [&] { return choice_ns(gemm, queue, shapes, kChoices); }},
      {"the same from two threads", [&] { return two_threads_ns(gemm, queue, shapes); }}};
  std::vector<double> enqueues;
  std::vector<std::vector<double>> times(cases.size());
  std::vector<std::vector<double>> ratios(cases.size());
  for (int round = 0; round < kRounds; ++round) {
    enqueues.push_back(enqueue_ns(queue, nothing.get()));
    for (size_t i = 0; i < cases.size(); ++i) {
      ratios[i].push_back(times[i].emplace_back(cases[i].second()) / enqueues.back());
    }
  }

  fmt::print("{}; medians of {} rounds\n", opencl::describe(device).label(), kRounds);
  fmt::print("{:9.0f} ns  an empty kernel's enqueue\n", summarize(enqueues).time_ms);
  for (size_t i = 0; i < cases.size(); ++i) {
    const Timing ratio = summarize(ratios[i]);
    fmt::print("{:9.0f} ns  {:.3f}x (95% interval {:.3f} to {:.3f})  a repeated choice, {}\n",
               summarize(times[i]).time_ms, ratio.time_ms, ratio.low_ms, ratio.high_ms, cases[i].first);
  }
  fmt::print("{:9.0f} ns  the first choice at a size, on average\n", first_ns);
  return summarize(ratios[0]).time_ms < kTarget ? 0 : 1;
}

}  // namespace
}  // namespace tunefarm

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: choice_cost BUNDLE");
  return tunefarm::compare_with_enqueue(argv[1]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
