#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

#include "tests/cuda/state.h"

namespace standin {
namespace {

// sm_XY runs on X.Y and later minor versions, as does sm_XYf; sm_XYa only on X.Y.
bool target_fits(const std::string& target, int capability) {
  const int wanted = std::atoi(target.substr(3).c_str());
  return target.ends_with('a') ? wanted == capability
                               : wanted / 10 == capability / 10 && wanted <= capability;
}

void journal_live_objects() {
  size_t bytes = 0;
  size_t host = 0;
  for (const Device& device : state.devices) bytes += device.used_bytes;
  for (const auto& [start, region] : state.regions) host += region.kind == RegionKind::kHost;
  journal(text("live modules=", state.modules.size(), " events=", state.events.size(),
               " streams=", state.streams.size(), " allocations=", state.charges, " bytes=", bytes,
               " reservations=", state.reservations.size(), " host=", host));
}

void load_variables(Module& module, Device& device) {
  for (const VariableFacts& variable : module.cubin.variables) {
    const std::string& value = variable.initial_value;
    const CUdeviceptr start =
        module.variables.emplace_back(allocate(RegionKind::kVariable, value.size(), device));
    protect(start, value.size(), PROT_READ | PROT_WRITE);
    value.copy(bytes_at(start), value.size());
    protect(start, value.size(), PROT_NONE);
  }
}

template <class Facts>
size_t index_named(const std::vector<Facts>& all, const char* name) {
  for (size_t index = 0; index < all.size(); ++index) {
    if (all[index].name == &given(name)) return index;
  }
  throw Failure{CUDA_ERROR_NOT_FOUND};
}

int function_attribute(const Function& function, CUfunction_attribute attribute) {
  const KernelFacts& facts = function.facts();
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return function.max_threads();
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
      return facts.shared_bytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES:
      return facts.local_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return facts.registers;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return function.max_dynamic_shared_bytes;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      return static_cast<int>(facts.cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH]);
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
      return function.allows_large_clusters;
    default:
      throw Failure{CUDA_ERROR_INVALID_VALUE, text("the stand-in lacks attribute ", int{attribute})};
  }
}

}  // namespace

// Each quarter of a multiprocessor holds whole warps, whose threads take registers in eights.
int Function::max_threads_by_registers() const {
  const int per_warp = 32 * std::max(8, (facts().registers + 7) / 8 * 8);
  return std::min(kMaxThreadsPerBlock, kRegistersPerBlock / 4 / per_warp * 4 * 32);
}

int Function::max_threads() const {
  const int bound = static_cast<int>(volume(facts().launch_bounds));
  return std::min(max_threads_by_registers(), bound > 0 ? bound : kMaxThreadsPerBlock);
}

void unload(CUmodule module) {
  for (CUfunction function : state.modules.at(module).functions) state.functions.erase(function);
  for (const CUdeviceptr start : state.modules.at(module).variables) release(start);
  state.modules.erase(module);
}

extern "C" {

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return call(__func__, [&] {
    Device& device = current_device();
    journal_live_objects();
    require(module && image, CUDA_ERROR_INVALID_VALUE, "a null pointer");
    require(is_cubin(image), CUDA_ERROR_INVALID_IMAGE, "the image is not a cubin");
    Cubin cubin = read_cubin(image);
    const std::string target = read_file(cubin.record() + "/target");
    require(!target.empty(), CUDA_ERROR_INVALID_IMAGE, "libnvrtc-spy.so has no record of this cubin");
    require(target_fits(target, device.card.limits.capability), CUDA_ERROR_NO_BINARY_FOR_GPU, "a cubin for ",
            target, " on sm_", device.card.limits.capability);
    require(driver_version() / 1000 >= CUDA_VERSION / 1000, CUDA_ERROR_INVALID_IMAGE,
            "the cubin is of a later major release than the driver");
    const auto handle = new_handle<CUmodule>();
    Module& loaded = state.modules[handle] = {current_context(), std::move(cubin)};
    for (const KernelFacts& kernel : loaded.cubin.kernels) {
      const size_t index = loaded.functions.size();
      state.functions[loaded.functions.emplace_back(new_handle<CUfunction>())] = {
          loaded.context, &loaded, index, std::max(0, kSharedBytesWithoutOptIn - kernel.shared_bytes)};
    }
    try {
      load_variables(loaded, device);
    } catch (const Failure&) {
      unload(handle);
      throw;
    }
    *module = handle;
  });
}

CUresult cuModuleUnload(CUmodule hmod) {
  return call(__func__, [&] {
    finish(find_in_context(state.modules, hmod).context);
    unload(hmod);
  });
}

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule hmod, const char* name) {
  return call(__func__, [&] {
    const Module& module = find_in_context(state.modules, hmod);
    given(hfunc) = module.functions[index_named(module.cubin.kernels, name)];
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* dptr, size_t* bytes, CUmodule hmod, const char* name) {
  return call(__func__, [&] {
    const Module& module = find_in_context(state.modules, hmod);
    require(dptr || bytes, CUDA_ERROR_INVALID_VALUE, "both results are null");
    const size_t index = index_named(module.cubin.variables, name);
    if (dptr) *dptr = module.variables[index];
    if (bytes) *bytes = module.cubin.variables[index].initial_value.size();
  });
}

CUresult cuFuncGetAttribute(int* pi, CUfunction_attribute attrib, CUfunction hfunc) {
  return call(__func__,
              [&] { given(pi) = function_attribute(find_in_context(state.functions, hfunc), attrib); });
}

CUresult cuFuncSetAttribute(CUfunction hfunc, CUfunction_attribute attrib, int value) {
  return call(__func__, [&] {
    Function& function = find_in_context(state.functions, hfunc);
    const Limits& limits = current_device().card.limits;
    if (attrib == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
      const int room = limits.shared_bytes_by_opt_in - function.facts().shared_bytes;
      require(value >= 0 && value <= room, CUDA_ERROR_INVALID_VALUE, value,
              " bytes of dynamic shared memory, with room for ", room);
      function.max_dynamic_shared_bytes = value;
    } else if (attrib == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
      require(value == 0 || value == 1, CUDA_ERROR_INVALID_VALUE, "the value must be 0 or 1");
      function.allows_large_clusters = value == 1;
    } else {
      require(attrib == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 && value <= 100,
              CUDA_ERROR_INVALID_VALUE, "attribute ", int{attrib}, " cannot be set so");
    }
  });
}
}

}  // namespace standin
