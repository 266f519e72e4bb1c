// Holds backends/cuda/driver.h against the toolkit's cuda.h. It only has to compile.
#include <cuda.h>

#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

#include "backends/cuda/driver.h"

namespace tunefarm::cuda {
namespace {

// Whether a value of one type can be passed as the other. What a pointer leads to must match too.
template <class Ours, class Theirs>
constexpr bool passes_as() {
  if constexpr (std::is_same_v<Ours, Theirs>) {
    return true;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return passes_as<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return sizeof(Ours) == sizeof(Theirs) && std::is_pointer_v<Ours> == std::is_pointer_v<Theirs> &&
           std::is_const_v<Ours> == std::is_const_v<Theirs> &&
           std::is_class_v<Ours> == std::is_class_v<Theirs> &&
           std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
  }
}

template <class... Ours, class... Theirs>
constexpr bool is_same_call(Result (*)(Ours...), CUresult (*)(Theirs...)) {
  static_assert(sizeof...(Ours) == sizeof...(Theirs));
  return (passes_as<Ours, Theirs>() && ...);
}

// The one call that may go by its first name, whose arguments are the same: _v2 came only with CUDA 12.8.
constexpr bool is_same_symbol(std::string_view ours, std::string_view theirs) {
  return ours == theirs || ours == "cuEventElapsedTime";
}

#define STANDIN_QUOTE(symbol) #symbol
#define STANDIN_EXPAND_AND_QUOTE(symbol) STANDIN_QUOTE(symbol)
#define STANDIN_CHECK_CALL(name, version, ...)                                           \
  static_assert(is_same_symbol("cu" #name #version, STANDIN_EXPAND_AND_QUOTE(cu##name)), \
                "the version of cu" #name);                                              \
  static_assert(is_same_call(decltype(Driver::name){}, decltype(&cu##name){}),           \
                "the parameters of "                                                     \
                "cu" #name);
TUNEFARM_CUDA_CALLS(STANDIN_CHECK_CALL)

template <auto Ours, auto Theirs>
constexpr bool kSame = static_cast<long>(Ours) == static_cast<long>(Theirs);

static_assert(passes_as<Result, CUresult>());
static_assert(kSame<Result::kSuccess, CUDA_SUCCESS>);
static_assert(kSame<Result::kInvalidValue, CUDA_ERROR_INVALID_VALUE>);
static_assert(kSame<DeviceFact::kReadsHostMemory, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS>);
static_assert(kSame<FunctionFact::kStaticSharedBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES>);
static_assert(kSame<kIndependentStream, CU_STREAM_NON_BLOCKING>);
static_assert(kSame<Result::kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY>);
static_assert(kSame<Result::kStubLibrary, CUDA_ERROR_STUB_LIBRARY>);
static_assert(kSame<Result::kDeviceUnavailable, CUDA_ERROR_DEVICE_UNAVAILABLE>);
static_assert(kSame<Result::kNoDevice, CUDA_ERROR_NO_DEVICE>);
static_assert(kSame<Result::kNotReady, CUDA_ERROR_NOT_READY>);
static_assert(kSame<Result::kIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS>);
static_assert(kSame<Result::kOutOfResources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES>);
static_assert(kSame<Result::kWatchdog, CUDA_ERROR_LAUNCH_TIMEOUT>);
static_assert(kSame<Result::kAssert, CUDA_ERROR_ASSERT>);
static_assert(kSame<Result::kHardwareStack, CUDA_ERROR_HARDWARE_STACK_ERROR>);
static_assert(kSame<Result::kLaunchFailed, CUDA_ERROR_LAUNCH_FAILED>);
static_assert(kSame<Result::kTensorMemoryLeak, CUDA_ERROR_TENSOR_MEMORY_LEAK>);
static_assert(kSame<Result::kInvalidClusterSize, CUDA_ERROR_INVALID_CLUSTER_SIZE>);

static_assert(kSame<DeviceFact::kMaxThreads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK>);
static_assert(kSame<DeviceFact::kMaxThreadsX, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X>);
static_assert(kSame<DeviceFact::kMaxThreadsY, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y>);
static_assert(kSame<DeviceFact::kMaxThreadsZ, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z>);
static_assert(kSame<DeviceFact::kMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT>);
static_assert(kSame<DeviceFact::kComputeMode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE>);
static_assert(kSame<DeviceFact::kIsUnderMps, CU_DEVICE_ATTRIBUTE_MPS_ENABLED>);
static_assert(kSame<ComputeMode::kProhibited, CU_COMPUTEMODE_PROHIBITED>);
static_assert(kSame<ComputeMode::kExclusiveProcess, CU_COMPUTEMODE_EXCLUSIVE_PROCESS>);
static_assert(kSame<DeviceFact::kL2Bytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE>);
static_assert(kSame<DeviceFact::kMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR>);
static_assert(kSame<DeviceFact::kMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR>);
static_assert(kSame<DeviceFact::kMaxSharedBytes, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN>);
static_assert(kSame<DeviceFact::kHasVirtualMemory, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED>);

static_assert(kSame<FunctionFact::kMaxThreads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK>);
static_assert(kSame<FunctionFact::kMaxDynamicSharedBytes, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES>);
static_assert(kSame<FunctionFact::kAllowsLargeClusters, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED>);

static_assert(kSame<CaptureStatus::kNone, CU_STREAM_CAPTURE_STATUS_NONE>);
static_assert(kSame<CaptureMode::kRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED>);
static_assert(kSame<Limit::kPersistingL2Bytes, CU_LIMIT_PERSISTING_L2_CACHE_SIZE>);
static_assert(kSame<PointerFact::kRangeStart, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR>);
static_assert(kSame<PointerFact::kRangeBytes, CU_POINTER_ATTRIBUTE_RANGE_SIZE>);
static_assert(kSame<kMappedHostMemory, CU_MEMHOSTALLOC_DEVICEMAP>);
static_assert(kSame<kUntimedEvent, CU_EVENT_DISABLE_TIMING>);
static_assert(kSame<kPoolReleaseThreshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD>);

static_assert(kSame<Location{}.kind, CU_MEM_LOCATION_TYPE_DEVICE>);
static_assert(kSame<MemoryKind{}.kind, CU_MEM_ALLOCATION_TYPE_PINNED>);
static_assert(kSame<MemoryKind{}.handles, CU_MEM_HANDLE_TYPE_NONE>);
static_assert(kSame<MemoryAccess{}.rights, CU_MEM_ACCESS_FLAGS_PROT_READWRITE>);
static_assert(kSame<PoolKind{}.kind, CU_MEM_ALLOCATION_TYPE_PINNED>);
static_assert(kSame<PoolKind{}.handles, CU_MEM_HANDLE_TYPE_NONE>);
static_assert(kSame<ClusterAttribute{}.kind, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION>);

template <class Ours, class Theirs>
constexpr bool kSameRoom = std::pair(sizeof(Ours), alignof(Ours)) == std::pair(sizeof(Theirs),
                                                                               alignof(Theirs));
#define STANDIN_CHECK_FIELD(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs))

static_assert(kSameRoom<Uuid, CUuuid>);
static_assert(kSameRoom<EncodedTensorMap, CUtensorMap>);
static_assert(kSameRoom<Location, CUmemLocation>);
STANDIN_CHECK_FIELD(Location, kind, CUmemLocation, type);
STANDIN_CHECK_FIELD(Location, device, CUmemLocation, id);
static_assert(kSameRoom<MemoryKind, CUmemAllocationProp>);
STANDIN_CHECK_FIELD(MemoryKind, kind, CUmemAllocationProp, type);
STANDIN_CHECK_FIELD(MemoryKind, handles, CUmemAllocationProp, requestedHandleTypes);
STANDIN_CHECK_FIELD(MemoryKind, location, CUmemAllocationProp, location);
static_assert(kSameRoom<MemoryAccess, CUmemAccessDesc>);
STANDIN_CHECK_FIELD(MemoryAccess, location, CUmemAccessDesc, location);
STANDIN_CHECK_FIELD(MemoryAccess, rights, CUmemAccessDesc, flags);
static_assert(kSameRoom<PoolKind, CUmemPoolProps>);
STANDIN_CHECK_FIELD(PoolKind, kind, CUmemPoolProps, allocType);
STANDIN_CHECK_FIELD(PoolKind, handles, CUmemPoolProps, handleTypes);
STANDIN_CHECK_FIELD(PoolKind, location, CUmemPoolProps, location);
static_assert(kSameRoom<ClusterAttribute, CUlaunchAttribute>);
STANDIN_CHECK_FIELD(ClusterAttribute, kind, CUlaunchAttribute, id);
STANDIN_CHECK_FIELD(ClusterAttribute, blocks, CUlaunchAttribute, value.clusterDim);
static_assert(kSameRoom<LaunchShape, CUlaunchConfig>);
STANDIN_CHECK_FIELD(LaunchShape, grid, CUlaunchConfig, gridDimX);
STANDIN_CHECK_FIELD(LaunchShape, block, CUlaunchConfig, blockDimX);
STANDIN_CHECK_FIELD(LaunchShape, shared_bytes, CUlaunchConfig, sharedMemBytes);
STANDIN_CHECK_FIELD(LaunchShape, stream, CUlaunchConfig, hStream);
STANDIN_CHECK_FIELD(LaunchShape, attributes, CUlaunchConfig, attrs);
STANDIN_CHECK_FIELD(LaunchShape, attribute_count, CUlaunchConfig, numAttrs);

}  // namespace
}  // namespace tunefarm::cuda
