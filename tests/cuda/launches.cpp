#include <cstring>

#include "tests/cuda/blocks.h"
#include "tests/cuda/sensors.h"
#include "tests/cuda/state.h"

namespace standin {
namespace {

constexpr size_t kPortableClusterBlocks = 8;
constexpr double kUsualWatts = 200;

struct Shape {
  Extent grid, block;
  unsigned shared_bytes;
  Extent cluster{};  // zeros for none
};

// As aligned as any parameter may be.
struct alignas(128) ParameterRoom {
  std::array<char, 128> bytes;
};
using Parameters = std::vector<std::vector<ParameterRoom>>;

std::string commas(const Extent& extent) { return text(extent[0], ",", extent[1], ",", extent[2]); }

bool is_within(const Extent& extent, const Extent& largest) {
  return volume(extent) > 0 && extent[0] <= largest[0] && extent[1] <= largest[1] && extent[2] <= largest[2];
}

Shape shape_of(const CUlaunchConfig& config) {
  Shape shape{{config.gridDimX, config.gridDimY, config.gridDimZ},
              {config.blockDimX, config.blockDimY, config.blockDimZ},
              config.sharedMemBytes};
  require(config.attrs || config.numAttrs == 0, CUDA_ERROR_INVALID_VALUE, "the attributes are null");
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_IGNORE) continue;
    require(attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, CUDA_ERROR_INVALID_VALUE,
            "the stand-in lacks launch attribute ", int{attribute.id});
    shape.cluster = {attribute.value.clusterDim.x, attribute.value.clusterDim.y,
                     attribute.value.clusterDim.z};
    require(volume(shape.cluster) > 0, CUDA_ERROR_INVALID_CLUSTER_SIZE, "an empty cluster");
  }
  return shape;
}

void check_block(const Function& function, const Shape& shape) {
  const size_t threads = volume(shape.block);
  const size_t bound = volume(function.facts().launch_bounds);
  require(is_within(shape.block, kLargestBlock) && threads <= kMaxThreadsPerBlock, CUDA_ERROR_INVALID_VALUE,
          "a block of ", commas(shape.block));
  require(bound == 0 || threads <= bound, CUDA_ERROR_INVALID_VALUE, threads,
          " threads, with __launch_bounds__(", bound, ")");
  require(static_cast<int>(threads) <= function.max_threads_by_registers(),
          CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, threads, " threads of ", function.facts().registers,
          " registers");
  require(shape.shared_bytes <= static_cast<unsigned>(function.max_dynamic_shared_bytes),
          CUDA_ERROR_INVALID_VALUE, shape.shared_bytes,
          " bytes of dynamic shared memory, where the function allows ", function.max_dynamic_shared_bytes);
}

// The cluster that the launch or the kernel asks for, if either does.
Extent checked_cluster(const Function& function, const Shape& shape, const Limits& limits) {
  constexpr CUresult kBad = CUDA_ERROR_INVALID_CLUSTER_SIZE;
  const KernelFacts& facts = function.facts();
  const Extent cluster = volume(shape.cluster) > 0 ? shape.cluster : facts.cluster;
  if (volume(cluster) == 0) return cluster;
  require(limits.blocks_per_cluster > 0, kBad, "clusters on sm_", limits.capability);
  require(volume(facts.cluster) == 0 || cluster == facts.cluster, kBad, "a cluster of ", commas(cluster),
          ", with __cluster_dims__(", commas(facts.cluster), ")");
  size_t most = function.allows_large_clusters ? static_cast<size_t>(limits.blocks_per_cluster)
                                               : kPortableClusterBlocks;
  if (facts.max_cluster_blocks > 0) most = std::min<size_t>(most, facts.max_cluster_blocks);
  require(volume(cluster) <= most, kBad, "a cluster of ", commas(cluster), ", where ", most,
          " blocks are allowed");
  for (size_t axis = 0; axis < cluster.size(); ++axis) {
    require(shape.grid[axis] % cluster[axis] == 0, kBad, "a grid of ", commas(shape.grid), " in clusters of ",
            commas(cluster));
  }
  return cluster;
}

int resident_blocks(const Function& function, const Shape& shape, const Limits& limits) {
  const int threads = static_cast<int>(round_up(volume(shape.block), 32));
  const int shared_bytes = function.facts().shared_bytes + static_cast<int>(shape.shared_bytes);
  return std::min({limits.blocks_per_multiprocessor, limits.threads_per_multiprocessor / threads,
                   kRegistersPerBlock / (threads * std::max(1, function.facts().registers)),
                   limits.shared_bytes_by_opt_in / std::max(1, shared_bytes)});
}

Parameters copy_parameters(const KernelFacts& facts, void** values) {
  Parameters parameters;
  for (const size_t bytes : facts.parameter_bytes) {
    const size_t place = parameters.size();
    require(values && values[place], CUDA_ERROR_INVALID_VALUE, "parameter ", place, " is missing");
    std::memcpy(parameters.emplace_back(bytes / sizeof(ParameterRoom) + 1).data(), values[place], bytes);
  }
  return parameters;
}

// Variables live in device memory, and in the host's code only while a kernel runs.
void copy_variables(const Module& module, bool to_host_code) {
  for (size_t index = 0; index < module.variables.size(); ++index) {
    void* const in_code = module.code->variable(index);
    void* const on_device = bytes_at(module.variables[index]);
    const size_t bytes = module.cubin.variables[index].initial_value.size();
    // One that is const never differs, and cannot be written.
    if (!in_code || std::memcmp(in_code, on_device, bytes) == 0) continue;
    std::memcpy(to_host_code ? in_code : on_device, to_host_code ? on_device : in_code, bytes);
  }
}

bool is_gate(const Function& function) { return function.facts().name.find("gate") != std::string::npos; }

void journal_bank_passes(const Function& function, const GridOutcome& outcome) {
  const auto entry = [](const char* instruction, const BankPasses& passes) {
    return passes.least > 0 ? text(" ", instruction, "=", passes.made, "/", passes.least) : "";
  };
  const std::string entries = entry("ldmatrix", outcome.ldmatrix) + entry("stmatrix", outcome.stmatrix) +
                              entry("cp.async", outcome.cp_async);
  if (!entries.empty()) journal(text("banks ", function.facts().name, entries));
}

void run_kernel(const Function& function, const Shape& shape, Parameters& parameters, Device& device) {
  const HostCode& code = *function.module->code;
  std::vector<void*> values(parameters.size());
  for (size_t place = 0; place < values.size(); ++place) values[place] = parameters[place].data();
  const Grid grid{.name = function.facts().name.c_str(),
                  .entry = code.kernel(function.index),
                  .parameters = values.data(),
                  .blocks = shape.grid,
                  .cluster = shape.cluster,
                  .threads = shape.block,
                  .registers = function.facts().registers,
                  .static_shared = code.static_shared(),
                  .dynamic_shared_bytes = shape.shared_bytes};
  copy_variables(*function.module, true);
  note_kernel_start(device.card.number);
  const unsigned long long start_ns = standin_nanoseconds();
  const GridOutcome outcome = run_grid(grid);
  const double real_ms = static_cast<double>(standin_nanoseconds() - start_ns) / 1e6;
  note_kernel_end(device.card.number,
                  is_gate(function) ? outcome.watts : outcome.watts.value_or(kUsualWatts));
  copy_variables(*function.module, false);
  device.clock_ms += outcome.milliseconds.value_or(number_setting("STANDIN_LAUNCH_MS", real_ms));
  journal_bank_passes(function, outcome);
  state.fault = outcome.fault;
}

void launch(CUfunction handle, Shape shape, CUstream stream, void** values, void** extra) {
  const Function& function = find_in_context(state.functions, handle);
  Queue& queue = queue_of(stream);
  Device* const device = queue.device;
  require(!extra, CUDA_ERROR_INVALID_VALUE, "the stand-in takes parameters only through kernelParams");
  require(is_within(shape.grid, kLargestGrid), CUDA_ERROR_INVALID_VALUE, "a grid of ", commas(shape.grid));
  check_block(function, shape);
  require(function.facts().shared_bytes + static_cast<int>(shape.shared_bytes) <=
              device->card.limits.shared_bytes_by_opt_in,
          CUDA_ERROR_INVALID_VALUE, "more shared memory than the device has");
  const Extent cluster = checked_cluster(function, shape, device->card.limits);
  shape.cluster = volume(cluster) > 0 ? cluster : Extent{1, 1, 1};
  Parameters parameters = copy_parameters(function.facts(), values);
  Module& module = *function.module;
  if (!module.code) module.code = std::make_unique<HostCode>(module.cubin);
  journal(text("launch ", function.facts().name, " device=", device->card.number,
               " grid=", commas(shape.grid), " block=", commas(shape.block), " shared=", shape.shared_bytes,
               " cluster=", commas(shape.cluster)));
  enqueue(queue, {is_gate(function) ? WorkKind::kGate : WorkKind::kTimed,
                  [=, parameters = std::move(parameters)]() mutable {
                    run_kernel(function, shape, parameters, *device);
                  }});
}

}  // namespace

extern "C" {

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ, unsigned sharedMemBytes,
                        CUstream hStream, void** kernelParams, void** extra) {
  const Shape shape{{gridDimX, gridDimY, gridDimZ}, {blockDimX, blockDimY, blockDimZ}, sharedMemBytes};
  return call(__func__, [&] { launch(f, shape, hStream, kernelParams, extra); });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction f, void** kernelParams, void** extra) {
  return call(__func__, [&] {
    const Shape shape = shape_of(given(config));
    launch(f, shape, config->hStream, kernelParams, extra);
  });
}

CUresult cuOccupancyMaxActiveClusters(int* numClusters, CUfunction func, const CUlaunchConfig* config) {
  return call(__func__, [&] {
    const Function& function = find_in_context(state.functions, func);
    const Shape shape = shape_of(given(config));
    const Limits& limits = queue_of(config->hStream).device->card.limits;
    int& count = given(numClusters);
    require(volume(shape.cluster) + volume(function.facts().cluster) > 0, CUDA_ERROR_INVALID_CLUSTER_SIZE,
            "neither the launch nor the kernel gives a cluster");
    try {
      check_block(function, shape);
      const int blocks = static_cast<int>(volume(checked_cluster(function, shape, limits)));
      count = kMultiprocessors * resident_blocks(function, shape, limits) / blocks;
    } catch (const Failure& failure) {
      // Asking whether a shape fits is no misuse.
      if (failure.result != CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) throw Failure{failure.result};
      count = 0;
    }
  });
}
}

}  // namespace standin
