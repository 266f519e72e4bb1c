#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

struct CUctx_st;
struct CUevent_st;
struct CUfunc_st;
struct CUmemPoolHandle_st;
struct CUmod_st;
struct CUstream_st;

// The part of CUDA's driver API that we use, loaded at run time. It is declared here so that any build can
// use a GPU, with or without the toolkit; tests/cuda/abi_check.cpp holds it against cuda.h.
namespace tunefarm::cuda {

using Address = unsigned long long;
using Context = CUctx_st*;
using Event = CUevent_st*;
using Function = CUfunc_st*;
using Module = CUmod_st*;
using Pool = CUmemPoolHandle_st*;
using Stream = CUstream_st*;

constexpr int kMinDriverVersion = 12000;

enum class Result : int {
  kSuccess = 0,
  kInvalidValue = 1,
  kOutOfMemory = 2,
  kStubLibrary = 34,
  kDeviceUnavailable = 46,
  kNoDevice = 100,
  kNotReady = 600,
  kIllegalAddress = 700,
  kOutOfResources = 701,
  kWatchdog = 702,
  kAssert = 710,
  kHardwareStack = 714,
  kLaunchFailed = 719,
  kTensorMemoryLeak = 721,
  kInvalidClusterSize = 912,
};

enum class DeviceFact : int {
  kMaxThreads = 1,
  kMaxThreadsX = 2,
  kMaxThreadsY = 3,
  kMaxThreadsZ = 4,
  kMultiprocessors = 16,
  kComputeMode = 20,
  kL2Bytes = 38,
  kMajor = 75,
  kMinor = 76,
  kReadsHostMemory = 88,
  kMaxSharedBytes = 97,
  kHasVirtualMemory = 102,
  kIsUnderMps = 133,
};

enum class ComputeMode : int { kProhibited = 2, kExclusiveProcess = 3 };

enum class FunctionFact : int {
  kMaxThreads = 0,
  kStaticSharedBytes = 1,
  kMaxDynamicSharedBytes = 8,
  kAllowsLargeClusters = 14
};
enum class CaptureStatus : int { kNone = 0 };
enum class CaptureMode : int { kRelaxed = 2 };
enum class Limit : int { kPersistingL2Bytes = 6 };
enum class PointerFact : int { kRangeStart = 11, kRangeBytes = 12 };

constexpr unsigned kMappedHostMemory = 2;
constexpr unsigned kUntimedEvent = 2;
constexpr unsigned kIndependentStream = 1;
constexpr int kPoolReleaseThreshold = 4;

struct Uuid {
  std::array<unsigned char, 16> bytes;
};

struct Location {
  int kind = 1;  // a device
  int device = 0;
};

struct MemoryKind {
  int kind = 1;  // pinned
  int handles = 0;
  Location location;
  std::array<uint64_t, 2> unused{};
};

struct MemoryAccess {
  Location location;
  int rights = 3;  // read and write
};

struct PoolKind {
  int kind = 1;  // pinned
  int handles = 0;
  Location location;
  std::array<uint64_t, 9> unused{};
};

struct ClusterAttribute {
  int kind = 4;
  alignas(8) std::array<unsigned, 3> blocks{};
  std::array<char, 52> unused{};
};

struct LaunchShape {
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned shared_bytes = 0;
  Stream stream = nullptr;
  ClusterAttribute* attributes = nullptr;
  unsigned attribute_count = 0;
};

struct EncodedTensorMap {
  alignas(128) std::array<char, 128> bytes;
};

// A call's name without "cu", the suffix of its version, and its parameters.
// clang-format off
#define TUNEFARM_CUDA_CALLS(CALL)                                                                          \
  CALL(Init, , unsigned)                                                                                   \
  CALL(DriverGetVersion, , int*)                                                                           \
  CALL(GetErrorName, , Result, const char**)                                                               \
  CALL(GetErrorString, , Result, const char**)                                                             \
  CALL(DeviceGetCount, , int*)                                                                             \
  CALL(DeviceGet, , int*, int)                                                                             \
  CALL(DeviceGetName, , char*, int, int)                                                                   \
  CALL(DeviceGetUuid, _v2, Uuid*, int)                                                                     \
  CALL(DeviceGetAttribute, , int*, DeviceFact, int)                                                        \
  CALL(DeviceTotalMem, _v2, size_t*, int)                                                                  \
  CALL(DevicePrimaryCtxRetain, , Context*, int)                                                            \
  CALL(CtxPushCurrent, _v2, Context)                                                                       \
  CALL(CtxPopCurrent, _v2, Context*)                                                                       \
  CALL(CtxGetCurrent, , Context*)                                                                          \
  CALL(CtxGetDevice, , int*)                                                                               \
  CALL(CtxGetId, , Context, unsigned long long*)                                                           \
  CALL(CtxSetLimit, , Limit, size_t)                                                                       \
  CALL(StreamCreate, , Stream*, unsigned)                                                                  \
  CALL(StreamDestroy, _v2, Stream)                                                                         \
  CALL(StreamGetCtx, , Stream, Context*)                                                                   \
  CALL(StreamIsCapturing, , Stream, CaptureStatus*)                                                        \
  CALL(ThreadExchangeStreamCaptureMode, , CaptureMode*)                                                    \
  CALL(StreamSynchronize, , Stream)                                                                        \
  CALL(StreamWaitEvent, , Stream, Event, unsigned)                                                         \
  CALL(EventCreate, , Event*, unsigned)                                                                    \
  CALL(EventDestroy, _v2, Event)                                                                           \
  CALL(EventRecord, , Event, Stream)                                                                       \
  CALL(EventElapsedTime, _v2, float*, Event, Event)                                                        \
  CALL(MemGetInfo, _v2, size_t*, size_t*)                                                                  \
  CALL(MemAlloc, _v2, Address*, size_t)                                                                    \
  CALL(MemFree, _v2, Address)                                                                              \
  CALL(MemHostAlloc, , void**, size_t, unsigned)                                                           \
  CALL(MemHostGetDevicePointer, _v2, Address*, void*, unsigned)                                            \
  CALL(MemGetAllocationGranularity, , size_t*, const MemoryKind*, int)                                     \
  CALL(MemAddressReserve, , Address*, size_t, size_t, Address, unsigned long long)                         \
  CALL(MemAddressFree, , Address, size_t)                                                                  \
  CALL(MemCreate, , unsigned long long*, size_t, const MemoryKind*, unsigned long long)                    \
  CALL(MemRelease, , unsigned long long)                                                                   \
  CALL(MemMap, , Address, size_t, size_t, unsigned long long, unsigned long long)                          \
  CALL(MemUnmap, , Address, size_t)                                                                        \
  CALL(MemSetAccess, , Address, size_t, const MemoryAccess*, size_t)                                       \
  CALL(MemPoolCreate, , Pool*, const PoolKind*)                                                            \
  CALL(MemPoolSetAttribute, , Pool, int, void*)                                                            \
  CALL(MemAllocFromPoolAsync, , Address*, size_t, Pool, Stream)                                            \
  CALL(MemFreeAsync, , Address, Stream)                                                                    \
  CALL(PointerGetAttribute, , void*, PointerFact, Address)                                                 \
  CALL(MemcpyHtoDAsync, _v2, Address, const void*, size_t, Stream)                                         \
  CALL(MemcpyDtoHAsync, _v2, void*, Address, size_t, Stream)                                               \
  CALL(MemcpyDtoDAsync, _v2, Address, Address, size_t, Stream)                                             \
  CALL(MemsetD8Async, , Address, unsigned char, size_t, Stream)                                            \
  CALL(MemsetD2D8Async, , Address, size_t, unsigned char, size_t, size_t, Stream)                          \
  CALL(ModuleLoadData, , Module*, const void*)                                                             \
  CALL(ModuleUnload, , Module)                                                                             \
  CALL(ModuleGetFunction, , Function*, Module, const char*)                                                \
  CALL(ModuleGetGlobal, _v2, Address*, size_t*, Module, const char*)                                       \
  CALL(FuncGetAttribute, , int*, FunctionFact, Function)                                                   \
  CALL(FuncSetAttribute, , Function, FunctionFact, int)                                                    \
  CALL(OccupancyMaxActiveClusters, , int*, Function, const LaunchShape*)                                   \
  CALL(LaunchKernelEx, , const LaunchShape*, Function, void**, void**)                                     \
  CALL(TensorMapEncodeTiled, , EncodedTensorMap*, int, uint32_t, void*, const uint64_t*, const uint64_t*,  \
       const uint32_t*, const uint32_t*, int, int, int, int)
// clang-format on

// The driver's entry points and version.
struct Driver {
#define TUNEFARM_DECLARE(name, version, ...) \
  Result (*name)(__VA_ARGS__);  // NOLINT(bugprone-macro-parentheses)
  TUNEFARM_CUDA_CALLS(TUNEFARM_DECLARE)
#undef TUNEFARM_DECLARE

  int release;          // CUDA's major version, such as 13
  std::string version;  // "CUDA 13.0, driver 580.65.06"
};

// Returns the driver, which is loaded and initialized at the first call. Throws std::runtime_error with the
// reason if the machine has no usable one.
const Driver& driver();

// Throws VariantFailure for anything but success. Its status is a crash if a kernel has faulted, after which
// the process can no longer use the device.
void check(Result result, std::string_view action);

struct Release {
  void operator()(Event event) const { driver().EventDestroy(event); }
  void operator()(Module module) const { driver().ModuleUnload(module); }
  void operator()(Stream stream) const { driver().StreamDestroy(stream); }
};
// Its context must be current when it goes.
template <class Handle>
// Owns a handle, whose context must be current when it is destroyed.
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

Owned<Event> make_event(unsigned flags = 0);

// Makes a context the thread's current one for the lifetime of this object.
class CurrentContext {
 public:
  explicit CurrentContext(Context context) {
    Context before = nullptr;
    driver().CtxGetCurrent(&before);
    if (before == context) return;
    check(driver().CtxPushCurrent(context), "entering a context");
    was_pushed_ = true;
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;
  ~CurrentContext() {
    Context left = nullptr;
    if (was_pushed_) driver().CtxPopCurrent(&left);
  }

 private:
  bool was_pushed_ = false;
};

// For its lifetime, this thread may make the calls that a capture of a graph otherwise forbids, such as those
// that load a module. They take effect at once, and are no part of the graph.
class OutsideCapture {
 public:
  OutsideCapture() { driver().ThreadExchangeStreamCaptureMode(&other_mode_); }
  OutsideCapture(const OutsideCapture&) = delete;
  OutsideCapture& operator=(const OutsideCapture&) = delete;
  ~OutsideCapture() { driver().ThreadExchangeStreamCaptureMode(&other_mode_); }

 private:
  CaptureMode other_mode_ = CaptureMode::kRelaxed;
};

}  // namespace tunefarm::cuda
