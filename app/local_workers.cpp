#include "app/local_workers.h"

#include <unistd.h>

#include <numeric>

#include "search/search.h"
#include "worker/host_memory.h"
#include "worker/supervisor/card_claim.h"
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

double largest_buffer_bytes(const Problem& problem, const Descriptor& device) {
  return std::ranges::max(buffer_bytes_by_size(problem, device));
}

bool has_builds_for_workers(const Problem& problem, const Descriptor& device) {
  const bool has_nothing_to_build = problem.module() || problem.tensors() ||
                                    (problem.commands() && problem.commands()->variant.build.empty());
  return builds_in_its_workers(device) && !has_nothing_to_build && !problem.why_not_on(device);
}

// Returns for how many workers the host has memory, as each has its own buffers. A kernel's runner on a CPU
// holds those of all sizes, and its allowance does not grow with the machine, since a launch on large buffers
// takes all cores anyway. Programs and simulators may take half of the memory.
size_t workers_in_host_memory(const Problem& problem, const Descriptor& device) {
  constexpr double kCopiesOfABuffer = 4;
  if (problem.kernel() != nullptr && !device.is_simulated()) {
    const std::vector<double> by_size = buffer_bytes_by_size(problem, device);
    return static_cast<size_t>(kBytesOfAllRunners /
                               (kCopiesOfAWorkload * std::reduce(by_size.begin(), by_size.end())));
  }
  const double bytes = largest_buffer_bytes(problem, device);
  const double half_of_memory = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) / 2;
  return static_cast<size_t>(half_of_memory / (kCopiesOfABuffer * bytes));
}

// Returns how many workers fit into half of a GPU's memory. That limits only programs that serve: the others
// end after each run, while a server keeps its context and buffers on the card.
size_t workers_in_gpu_memory(const Problem& problem, const Descriptor& device) {
  constexpr double kBytesOfAContext = 512 << 20;
  constexpr double kServersOfAWorker = 6;
  if (device.type == "cpu" || problem.commands() == nullptr || !problem.commands()->variant.serves)
    return SIZE_MAX;
  const double bytes = kServersOfAWorker * (kBytesOfAContext + largest_buffer_bytes(problem, device));
  return static_cast<size_t>(static_cast<double>(device.limits.max_buffer) / 2 / bytes);
}

// Returns how many trials of a `tune` can be under way at once. The default window sets no limit, as it
// grows.
size_t trials_at_once(const TuneOptions& options, const Problem& problem) {
  const size_t by_budget = options.budget ? *options.budget * problem.sizes.size() : SIZE_MAX;
  return options.window && find_strategy(options.strategy).adaptive
             ? std::min<size_t>(by_budget, *options.window)
             : by_budget;
}

bool has_compilers(const ChosenDevice& device, const DeviceSettings& settings, const Problem& problem) {
  if (device.descriptor.backend == kCommandBackend) return problem.is_compiled_ahead();
  return device.compiler || (device.descriptor.is_replay() && settings.replay_delay > 0);
}

// Returns one worker's share of the compilers. The shares add up to the total, unless there are too few for
// each to have one.
size_t share_of_compilers(size_t total, size_t worker, size_t workers) {
  const size_t share = total / workers + (worker < total % workers ? 1 : 0);
  return total > 0 ? std::max<size_t>(share, 1) : 0;
}

}  // namespace

bool builds_in_its_workers(const Descriptor& device) {
  return !device.is_replay() &&
         (device.type == "cpu" || device.is_simulated() || device.backend == kCommandBackend);
}

bool has_room_for_one_worker(const Problem& problem, const DeviceSpec& spec) {
  return spec.card && CardClaim::kind_for(problem, *spec.card) == CardClaim::Kind::kAlone;
}

size_t workers_for(const Problem& problem, const Descriptor& device, const std::vector<ChosenDevice>& all,
                   size_t cores) {
  if (!has_builds_for_workers(problem, device)) return 1;
  const auto sharers = std::ranges::count_if(
      all, [&](const ChosenDevice& each) { return has_builds_for_workers(problem, each.descriptor); });
  const size_t on_machine = std::min(cores, workers_in_host_memory(problem, device));
  const size_t share = on_machine / static_cast<size_t>(std::max<ptrdiff_t>(sharers, 1));
  return std::max<size_t>(std::min(share, workers_in_gpu_memory(problem, device)), 1);
}

std::vector<std::vector<std::string>> worker_flags_for(const std::vector<ChosenDevice>& devices,
                                                       const TuneOptions& options, const Problem& problem,
                                                       const std::filesystem::path& scratch) {
  const size_t cores = options.compilers.value_or(CompilerPool::usual_size());
  std::vector<std::vector<std::string>> all;
  std::vector<size_t> with_compilers;  // indices into `all`
  for (const ChosenDevice& device : devices) {
    DeviceSpec spec = device.spec;
    options.settings.apply_to(spec);
    std::vector<std::string> words = spec.flags();
    words.push_back("--shared-folder=" + scratch.string());
    if (options.allows_commands) words.emplace_back("--allow-commands");
    std::ranges::move(options.sandbox.worker_flags(), std::back_inserter(words));
    words.push_back("--device-class=" + device.descriptor.device_class());

    const size_t useful =
        std::min(workers_for(problem, device.descriptor, devices, cores), trials_at_once(options, problem));
    const size_t workers = has_room_for_one_worker(problem, spec)
                               ? 1
                               : options.settings.workers.value_or(std::max<size_t>(useful, 1));
    for (size_t worker = 0; worker < workers; ++worker) {
      if (has_compilers(device, options.settings, problem)) with_compilers.push_back(all.size());
      all.push_back(words);
    }
  }

  for (size_t rank = 0; rank < with_compilers.size(); ++rank) {
    all[with_compilers[rank]].push_back(
        "--compilers=" + std::to_string(share_of_compilers(cores, rank, with_compilers.size())));
  }
  return all;
}

}  // namespace tunefarm::app
