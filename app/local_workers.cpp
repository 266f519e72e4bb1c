#include "app/local_workers.h"

#include <unistd.h>

#include <numeric>

#include "search/search.h"
#include "worker/host_memory.h"
#include "worker/supervisor/compiler_pool.h"

namespace tunefarm::app {
namespace {

// Returns the bytes of the problem's inputs and outputs at each size, as at least 1.
std::vector<double> buffer_bytes_by_size(const Problem& problem, const Descriptor& device) {
  std::vector<double> all;
  for (const Sizes& sizes : problem.sizes) {
    double at_size = 0;
    for (const Argument& argument : problem.arguments) {
      if (argument.is_shared())
        at_size += argument.count.number(scope_of(sizes, {}, device.scope())) *
                   static_cast<double>(traits_of(argument.type).bytes);
    }
    all.push_back(std::max(at_size, 1.0));
  }
  return all;
}

// Returns for how many workers of a CPU or a simulated device the host has memory. A kernel's runner holds
// the workloads of all sizes, and a launch on large ones takes all cores anyway. A program or a simulator
// holds a few copies of one size's buffers.
size_t workers_that_fit(const Problem& problem, const Descriptor& device) {
  constexpr double kCopiesOfABuffer = 4;
  const std::vector<double> bytes = buffer_bytes_by_size(problem, device);
  if (problem.kernel() != nullptr && !device.is_simulated())
    return static_cast<size_t>(kBytesOfAllRunners /
                               (kCopiesOfAWorkload * std::reduce(bytes.begin(), bytes.end())));
  const double half_of_memory = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / 2;
  return static_cast<size_t>(half_of_memory / (kCopiesOfABuffer * std::ranges::max(bytes)));
}

// Returns how many workers to start for a device. On a CPU or a simulated device, workers compile and check
// in parallel, each with its own buffers, so cores and memory limit their number. The `simulated` devices
// share the cores between them.
size_t workers_for(const ChosenDevice& device, const TuneOptions& options, const Problem& problem,
                   size_t simulated) {
  if (options.settings.workers) return *options.settings.workers;
  const bool has_nothing_to_build =
      problem.module() || (problem.commands() && problem.commands()->variant.build.empty());
  if (has_nothing_to_build || device.descriptor.is_replay() ||
      (device.descriptor.type != "cpu" && !device.descriptor.is_simulated()))
    return 1;

  const size_t useful =
      std::min({size_t{options.compilers.value_or(CompilerPool::usual_size())},
                workers_that_fit(problem, device.descriptor), options.budget.value_or(SIZE_MAX),
                find_strategy(options.strategy).adaptive ? options.window.value_or(32) : SIZE_MAX});
  return std::max<size_t>(device.descriptor.is_simulated() ? useful / simulated : useful, 1);
}

}  // namespace

std::vector<std::vector<std::string>> worker_flags_for(const std::vector<ChosenDevice>& devices,
                                                       const TuneOptions& options, const Problem& problem,
                                                       const std::filesystem::path& scratch) {
  std::vector<std::vector<std::string>> all;
  const auto simulated = std::ranges::count_if(
      devices, [](const ChosenDevice& device) { return device.descriptor.is_simulated(); });
  for (const ChosenDevice& device : devices) {
    DeviceSpec spec = device.spec;
    options.settings.apply_to(spec);
    std::vector<std::string> words = spec.flags();
    words.push_back("--shared-folder=" + scratch.string());
    if (options.allows_commands) words.emplace_back("--allow-commands");
    words.push_back("--device-class=" + device.descriptor.device_class());
    all.insert(all.end(), workers_for(device, options, problem, static_cast<size_t>(simulated)), words);
  }
  const size_t compilers =
      (options.compilers.value_or(CompilerPool::usual_size()) + all.size() - 1) / all.size();
  for (std::vector<std::string>& words : all) words.push_back("--compilers=" + std::to_string(compilers));
  return all;
}

}  // namespace tunefarm::app
