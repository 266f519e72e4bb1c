#pragma once

#include <cuda.h>
#include <sys/types.h>

#include <algorithm>
#include <bit>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>

#include "tests/cuda/cards.h"
#include "tests/cuda/cubin.h"
#include "tests/cuda/folder.h"
#include "tests/cuda/host_code.h"
#include "tests/cuda/occupancy.h"

// What the files of libcuda.so.1 share. One lock, taken by call(), guards all of it.
namespace standin {

struct Failure {
  CUresult result;
  std::string misuse;  // empty if the caller is not to blame
};

template <class... Parts>
void require(bool rule_holds, CUresult result, const Parts&... misuse) {
  if (!rule_holds) throw Failure{result, text(misuse...)};
}

template <class Value>
Value& given(Value* pointer) {
  require(pointer, CUDA_ERROR_INVALID_VALUE, "a null pointer");
  return *pointer;
}

// The body of an exported call, by reference: std::function would cost a class for each.
class Body {
 public:
  template <class Lambda>
  Body(const Lambda& lambda)
      : lambda_(&lambda), run_([](const void* erased) { (*static_cast<const Lambda*>(erased))(); }) {}
  void operator()() const { run_(lambda_); }

 private:
  const void* lambda_;
  void (*run_)(const void*);
};

// Both turn a Failure into a result and a violation. call() needs cuInit, and no earlier fault.
CUresult call(const char* name, Body body);
CUresult call_at_any_time(const char* name, Body body);

CUcomputemode compute_mode();
// Throws where MPS refuses new clients, which it does after a fault until all of its clients have gone.
void join_mps_if_running();
// Passes this process's fault on to MPS's other clients, and theirs to this one.
void share_faults_through_mps();

constexpr int kMultiprocessors = 16;
constexpr int kMaxThreadsPerBlock = 1024;
constexpr int kRegistersPerBlock = 65536;
constexpr int kSharedBytesWithoutOptIn = 48 << 10;
constexpr Extent kLargestBlock{1024, 1024, 64};
constexpr Extent kLargestGrid{0x7fffffff, 65535, 65535};

struct Device {
  Card card;
  CUdevice ordinal;
  size_t total_bytes;
  size_t used_bytes = 0;
  double clock_ms = 0;
  CUcontext primary = nullptr;
  int primary_holds = 0;
};

struct Queue;

// The work that a queue had been given at some moment.
struct Mark {
  std::shared_ptr<Queue> queue;
  uint64_t count = 0;
};

enum class WorkKind { kSilent, kTimed, kGate };  // the last two can suffer launch latency

struct Work {
  WorkKind kind;
  std::function<void()> run;
  std::vector<Mark> after;
};

// The work that was captured from a stream.
struct Graph {
  CUstreamCaptureMode mode;
  pid_t thread;
  std::vector<Work> works;
  std::vector<CUdeviceptr> allocations;  // those that it has not freed yet
  bool is_spoiled = false;
};

struct Queue : std::enable_shared_from_this<Queue> {
  CUcontext context;
  Device* device;
  bool joins_legacy_stream;
  std::deque<Work> pending;
  uint64_t done = 0;
  int pending_gates = 0;
  std::shared_ptr<Graph> capture;  // set while its work is captured, and not run

  Mark end() { return {shared_from_this(), done + pending.size()}; }
};

struct Context {
  Device* device;
  unsigned long long id;
  std::shared_ptr<Seat> seat;  // among the contexts of its card
  std::shared_ptr<Queue> legacy_stream;
  std::map<pid_t, std::shared_ptr<Queue>> thread_streams;
  std::vector<std::shared_ptr<Queue>> busy;  // includes destroyed streams that still have work
};

struct Event {
  CUcontext context;
  bool is_timed;
  Mark mark;  // without a queue until it is recorded
  std::shared_ptr<double> time_ms;
  std::shared_ptr<Graph> capture;  // in which it was last recorded
};

// Counts against a device's memory while it lives.
class Charge {
 public:
  Charge(Device& on, size_t size);
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge();

  Device& device;
  const size_t bytes;
};

enum class RegionKind { kPlain, kPooled, kVariable, kMapping, kHost };

// A range of addresses with memory behind it. Except for the host's, it faults unless work is running.
struct Region {
  RegionKind kind;
  size_t bytes;
  CUcontext context;              // null for pooled and mapped memory, which outlive contexts
  std::map<Device*, int> rights;  // PROT_ flags
  std::shared_ptr<Charge> charge;
  unsigned host_flags = 0;
  bool is_being_freed = false;
};

struct PhysicalMemory {
  int file;
  std::shared_ptr<Charge> charge;
};

struct Module {
  CUcontext context;
  Cubin cubin;
  std::vector<CUfunction> functions;  // both in the cubin's order
  std::vector<CUdeviceptr> variables;
  std::unique_ptr<HostCode> code;  // from the first launch on
};

struct Function {
  CUcontext context;
  Module* module;
  size_t index;
  int max_dynamic_shared_bytes;
  bool allows_large_clusters = false;

  const KernelFacts& facts() const { return module->cubin.kernels[index]; }
  int max_threads_by_registers() const;
  int max_threads() const;
};

struct State {
  pid_t process = 0;  // the one that called cuInit
  CUresult fault = CUDA_SUCCESS;
  std::unique_ptr<Seat> mps_seat;  // if the process is a client of MPS
  std::vector<Device> devices;
  uint64_t handles = 0;
  std::map<CUcontext, Context> contexts;
  std::map<CUstream, std::shared_ptr<Queue>> streams;
  std::map<CUgraph, std::shared_ptr<Graph>> graphs;
  std::map<CUgraphExec, std::shared_ptr<Graph>> executable_graphs;
  std::map<CUevent, Event> events;
  std::map<CUmodule, Module> modules;
  std::map<CUfunction, Function> functions;
  std::map<CUmemoryPool, Device*> pools;
  std::map<CUdeviceptr, Region> regions;
  std::map<CUdeviceptr, size_t> reservations;
  std::map<CUmemGenericAllocationHandle, PhysicalMemory> physical_memory;
  size_t charges = 0;
};

// Never destroyed, because programs call the driver from their own destructors.
inline State& state = *new State;

// Handles are never reused, so a stale one is always caught.
template <class Handle>
Handle new_handle() {
  return std::bit_cast<Handle>(0x57a0'0000'0000 + 16 * ++state.handles);
}

inline char* bytes_at(CUdeviceptr address) { return std::bit_cast<char*>(address); }
inline CUdeviceptr address_of(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }

// These throw for a lost device.
Device& device_at(CUdevice ordinal);
Device& device_at(const CUmemLocation& location);
CUcontext current_context();
inline Device& current_device() { return *state.contexts.at(current_context()).device; }

template <class Handle, class Object>
Object& find(std::map<Handle, Object>& objects, Handle handle,
             CUresult otherwise = CUDA_ERROR_INVALID_HANDLE) {
  const auto found = objects.find(handle);
  require(found != objects.end(), otherwise, "a handle that does not exist, or no longer");
  return found->second;
}

template <class Handle, class Object>
Object& find_in_context(std::map<Handle, Object>& objects, Handle handle) {
  CUcontext context = current_context();
  Object& object = find(objects, handle);
  require(object.context == context, CUDA_ERROR_INVALID_HANDLE, "a handle of another context");
  return object;
}

std::shared_ptr<Queue> new_queue(CUcontext context, bool joins_legacy_stream);
// Of the current context.
Queue& queue_of(CUstream stream);
void enqueue(Queue& queue, Work work);
// These throw, and spoil the captures concerned, where a capture forbids a call of this name, forbids waiting
// for a queue, or forbids giving it work.
void check_call_beside_captures(std::string_view name);
void require_uncaptured(Queue& queue);
void check_work_beside_captures(const Queue& queue);
// These run queued work, and throw the fault of a kernel.
void finish(const Mark& mark);
void finish(CUcontext context);

constexpr size_t kPageBytes = 4096;
constexpr int kGarbage = 0xcd;  // what new memory holds

inline size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }
inline bool is_zero(std::span<const unsigned char> bytes) {
  return std::all_of(bytes.begin(), bytes.end(), std::logical_not{});
}

// Whole pages that fault, with a wide fence of the same on both sides.
char* reserve_addresses(size_t bytes, size_t alignment);
void free_addresses(CUdeviceptr start, size_t bytes);
CUdeviceptr allocate(RegionKind kind, size_t bytes, Device& device);
void release(CUdeviceptr start);
// The one that holds the address, or null.
std::pair<const CUdeviceptr, Region>* region_at(CUdeviceptr address);
void protect(CUdeviceptr start, size_t bytes, int rights);
// Lets work use the memory that a device may, or with null nobody.
void expose_memory_to(Device* device);

void unload(CUmodule module);

}  // namespace standin
