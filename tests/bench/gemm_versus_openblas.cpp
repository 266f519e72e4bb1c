// Times a gemm profile (the output of `best --json`) and OpenBLAS in turns, both by the wall clock.
#include <cblas.h>
#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <thread>

#include "common/json_value.h"
#include "common/launch/opencl.h"
#include "common/system.h"
#include "kernels/builtin.h"
#include "worker/measure/contents.h"

namespace tunefarm {
namespace {

constexpr int kRounds = 41;
constexpr double kTarget = 0.8;

// The pause lets the other side's threads stop spinning; as long again of calls brings the cores and caches
// back.
double turn_ms(const std::function<void()>& multiply) {
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  for (const double warm_at = steady_seconds() + 0.2; steady_seconds() < warm_at;) multiply();
  std::vector<double> samples;
  for (int call = 0; call < 9; ++call) {
    const double start = steady_seconds();
    multiply();
    samples.push_back(1000 * (steady_seconds() - start));
  }
  return summarize(samples).time_ms;
}

int compare(const Json& best) {
  const auto sizes = best.at("size").get<Sizes>();
  Config config;
  for (const auto& setting : best.at("config").items()) {
    config.emplace_back(setting.key(), setting.value().get<int64_t>());
  }
  const auto devices = opencl::list_devices();
  const auto device =
      std::ranges::find(devices, "cpu", [](cl_device_id id) { return opencl::describe(id).type; });
  if (device == devices.end() || best.at("device").at("type") != "cpu") {
    throw std::runtime_error("this needs a CPU device");
  }
  const Descriptor descriptor = opencl::describe(*device);

  const Problem problem = load_problem(find_problem("gemm"));
  const Plan plan = plan_variant(problem, sizes, config, descriptor);
  const std::unique_ptr<Accelerator> accelerator = opencl::open_accelerator(*device);
  std::map<std::string, std::unique_ptr<DeviceMemory>> on_device;
  std::map<std::string, std::vector<float>> on_host;
  std::vector<DeviceMemory*> memory;
  for (const BoundArgument& argument : plan.arguments) {
    std::unique_ptr<DeviceMemory>& block = on_device[argument.spec->name];
    if (argument.spec->is_buffer()) {
      const std::string contents = initial_contents(argument, problem.files);
      block = accelerator->allocate(contents.size() + sizeof(float), 0);
      block->write(0, contents);
      std::vector<float>& copy = on_host[argument.spec->name] = std::vector<float>(argument.count + 1);
      std::memcpy(copy.data(), contents.data(), contents.size());
    }
    memory.push_back(block.get());
  }
  const std::unique_ptr<Executable> winner = accelerator->prepare(plan, memory);

  const auto m = static_cast<int>(sizes.at("m"));
  const auto n = static_cast<int>(sizes.at("n"));
  const auto k = static_cast<int>(sizes.at("k"));
  std::vector<double> ours;
  std::vector<double> theirs;
  std::vector<double> ratios;
  for (int round = 0; round < kRounds; ++round) {
    ours.push_back(turn_ms([&] { winner->run_all(); }));
    theirs.push_back(turn_ms([&] {
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, on_host["a"].data(), k,
                  on_host["b"].data(), n, 0, on_host["c"].data(), n);
    }));
    ratios.push_back(theirs.back() / ours.back());
  }

  std::vector<float> product(on_host["c"].size() - 1);
  on_device["c"]->read(0, {reinterpret_cast<char*>(product.data()), product.size() * sizeof(float)});
  for (size_t i = 0; i < product.size(); ++i) {
    if (!(std::abs(product[i] - on_host["c"][i]) <= 1e-6 * (k + 1))) {
      throw std::runtime_error(fmt::format("c[{}] differs", i));
    }
  }

  const auto print = [&](const std::string& who, const std::vector<double>& turns) {
    const double milliseconds = summarize(turns).time_ms;
    fmt::print("{:8.2f} ms {:7.1f} GFLOP/s  {}\n", milliseconds, 2e-6 * m * n * k / milliseconds, who);
  };
  print(fmt::format("tunefarm, packing included, {} compute units of {}", descriptor.limits.compute_units,
                    descriptor.label()),
        ours);
  print(fmt::format("{}, core type {}, {} threads", openblas_get_config(), openblas_get_corename(),
                    openblas_get_num_threads()),
        theirs);
  const Timing ratio = summarize(ratios);
  fmt::print("{:.2f}x OpenBLAS (median of {} rounds; 95% interval {:.2f} to {:.2f}; target {}x)\n",
             ratio.time_ms, kRounds, ratio.low_ms, ratio.high_ms, kTarget);
  return ratio.time_ms >= kTarget ? 0 : 1;
}

}  // namespace
}  // namespace tunefarm

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: gemm_versus_openblas BEST.json | --core");
  if (std::string_view(argv[1]) != "--core") {
    return tunefarm::compare(tunefarm::Json::parse(tunefarm::read_file(argv[1], 1 << 20)));
  }
  fmt::print("{}\n", openblas_get_corename());
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
