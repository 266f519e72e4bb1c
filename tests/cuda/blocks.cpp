#include "tests/cuda/blocks.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

// Saves the callee's registers on this stack and its top in *from, then resumes the stack `to`.
extern "C" void switch_stacks(void** from, void* to);
asm(R"(
  .pushsection .text
  .globl switch_stacks
  .hidden switch_stacks
switch_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
  .popsection
)");

standin::ThreadPlace standin_place;

namespace standin {
namespace {

constexpr unsigned kLanes = 32;
constexpr unsigned kMaxFibers = 1024;
constexpr size_t kStackBytes = 640 << 10;  // a thread may have 512 KiB of local memory
constexpr size_t kDynamicSharedRoom = 256 << 10;
constexpr int kSharedPoison = 0xff;  // not a number in every floating type but one of fp8
constexpr std::array kFaultSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL};

// Shared mappings do not count against the caller's RLIMIT_DATA.
char* fenced_memory(size_t bytes) {
  constexpr size_t kFenceBytes = 1 << 20;
  void* range = mmap(nullptr, bytes + 2 * kFenceBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (range == MAP_FAILED) std::abort();
  return static_cast<char*>(mmap(static_cast<char*>(range) + kFenceBytes, bytes, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0));
}

struct BlockThread {
  uint3 index;
  void* stack;
  unsigned mask, source_lane;
  unsigned long long offered;
  WarpExchange received;
};

struct Warp {
  unsigned live, waiting;
};

// A thread keeps the fiber that it starts on. A fiber whose thread ends takes the next one that has not
// started, so a kernel that never waits runs as a plain loop.
struct RunningBlock {
  const Grid* grid;
  GridOutcome outcome;
  unsigned size, started, live, current, fibers;
  std::array<BlockThread, kMaxFibers> threads;
  std::array<Warp, kMaxFibers / kLanes> warps;
  std::array<unsigned, kMaxFibers> ready, at_barrier;
  unsigned ready_front, ready_back, arrived;
  BlockVote vote, last_vote;
  std::array<char*, kMaxFibers> stacks;
  void* host_stack;
  pid_t host_thread;
  sigjmp_buf escape;
  std::array<struct sigaction, kFaultSignals.size()> host_handlers;
} running;

void make_ready(unsigned thread) { running.ready[running.ready_back++ % kMaxFibers] = thread; }

void become(unsigned thread) {
  running.current = thread;
  standin_place.thread = running.threads[thread].index;
  standin_place.lane = thread % kLanes;
}

void release_barrier_if_full() {
  if (running.arrived == 0 || running.arrived < running.live) return;
  for (unsigned place = 0; place < running.arrived; ++place) make_ready(running.at_barrier[place]);
  running.arrived = 0;
  running.last_vote = running.vote;
  running.vote = {};
}

void release_lanes_if_full(unsigned first_thread, unsigned mask) {
  Warp& warp = running.warps[first_thread / kLanes];
  const unsigned lanes = mask & warp.live;
  if ((warp.waiting & lanes) != lanes) return;
  BlockThread* const threads = &running.threads[first_thread];
  unsigned nonzero = 0;
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    if (!(lanes >> lane & 1)) continue;
    if (threads[lane].mask != mask) return;
    if (threads[lane].offered) nonzero |= 1U << lane;
  }
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    if (!(lanes >> lane & 1)) continue;
    const unsigned source = threads[lane].source_lane;
    threads[lane].received = {lanes >> source & 1 ? threads[source].offered : ~0ULL, nonzero, lanes};
    make_ready(first_thread + lane);
  }
  warp.waiting &= ~lanes;
}

void retire(unsigned thread) {
  Warp& warp = running.warps[thread / kLanes];
  const unsigned first = thread - thread % kLanes;
  --running.live;
  warp.live &= ~(1U << thread % kLanes);
  release_barrier_if_full();
  for (unsigned rest = warp.waiting; rest; rest &= (rest - 1) & warp.waiting) {
    release_lanes_if_full(first, running.threads[first + static_cast<unsigned>(std::countr_zero(rest))].mask);
  }
}

void run_others(void** own_stack);

void run_fiber() {
  while (running.started < running.size) {
    become(running.started++);
    running.grid->entry(running.grid->parameters);
    retire(running.current);
  }
  void* finished = nullptr;
  run_others(&finished);
}

void* new_fiber() {
  const unsigned fiber = running.fibers++;
  if (!running.stacks[fiber]) running.stacks[fiber] = fenced_memory(kStackBytes);
  // Staggered, or the tops of all stacks would fall in one set of the cache.
  auto* top = reinterpret_cast<void**>(running.stacks[fiber] + kStackBytes) - fiber % 32 * 8;
  top[-1] = nullptr;
  top[-2] = reinterpret_cast<void*>(&run_fiber);
  return top - 8;
}

void run_others(void** own_stack) {
  if (running.started < running.size) return switch_stacks(own_stack, new_fiber());
  if (running.live == 0) return switch_stacks(own_stack, running.host_stack);
  // Threads that wait for each other hang a device too.
  while (running.ready_front == running.ready_back) pause();
  become(running.ready[running.ready_front++ % kMaxFibers]);
  void** const next_stack = &running.threads[running.current].stack;
  if (next_stack != own_stack) switch_stacks(own_stack, *next_stack);
}

void suspend() { run_others(&running.threads[running.current].stack); }

void run_block() {
  const Grid& grid = *running.grid;
  if (!grid.static_shared.empty())
    std::memset(grid.static_shared.data(), kSharedPoison, grid.static_shared.size());
  std::memset(standin_dynamic_shared(), kSharedPoison, grid.dynamic_shared_bytes);
  running.live = running.size;
  running.started = running.fibers = running.arrived = running.ready_front = running.ready_back = 0;
  running.vote = {};
  for (unsigned first = 0; first < running.size; first += kLanes) {
    const unsigned rest = running.size - first;
    running.warps[first / kLanes] = {.live = rest >= kLanes ? ~0U : (1U << rest) - 1};
  }
  run_others(&running.host_stack);
}

void run_blocks() {
  const Extent& blocks = running.grid->blocks;
  const Extent& threads = running.grid->threads;
  standin_place.grid_size = {blocks[0], blocks[1], blocks[2]};
  standin_place.block_size = {threads[0], threads[1], threads[2]};
  running.size = static_cast<unsigned>(volume(threads));
  for (unsigned thread = 0; thread < running.size; ++thread) {
    const unsigned row = thread / threads[0];
    running.threads[thread].index = {thread % threads[0], row % threads[1], row / threads[1]};
  }
  uint3& block = standin_place.block;
  for (block.z = 0; block.z < blocks[2]; ++block.z) {
    for (block.y = 0; block.y < blocks[1]; ++block.y) {
      for (block.x = 0; block.x < blocks[0]; ++block.x) run_block();
    }
  }
}

// Its address stays the same, because kernels keep references to it; its end is exact to a page.
void fence_dynamic_shared(size_t bytes) {
  static size_t usable = kDynamicSharedRoom;
  if (bytes == usable) return;
  mprotect(standin_dynamic_shared(), kDynamicSharedRoom, PROT_NONE);
  mprotect(standin_dynamic_shared(), bytes, PROT_READ | PROT_WRITE);
  usable = bytes;
}

void restore_host_handlers() {
  for (size_t index = 0; index < kFaultSignals.size(); ++index) {
    sigaction(kFaultSignals[index], &running.host_handlers[index], nullptr);
  }
}

void on_fault(int signal) {
  // Another thread's fault is the program's own, and recurs under its handler.
  if (gettid() != running.host_thread) return restore_host_handlers();
  raise_fault(signal == SIGSEGV || signal == SIGBUS ? CUDA_ERROR_ILLEGAL_ADDRESS
                                                    : CUDA_ERROR_ILLEGAL_INSTRUCTION);
}

}  // namespace

GridOutcome run_grid(const Grid& grid) {
  running.grid = &grid;
  running.outcome = {};
  running.host_thread = gettid();
  fence_dynamic_shared(grid.dynamic_shared_bytes);

  static const stack_t handler_stack{.ss_sp = fenced_memory(kStackBytes), .ss_size = kStackBytes};
  stack_t host_handler_stack;
  sigaltstack(&handler_stack, &host_handler_stack);
  struct sigaction action {};
  action.sa_handler = on_fault;
  action.sa_flags = SA_ONSTACK;
  for (size_t index = 0; index < kFaultSignals.size(); ++index) {
    sigaction(kFaultSignals[index], &action, &running.host_handlers[index]);
  }
  if (sigsetjmp(running.escape, 1) == 0) run_blocks();
  restore_host_handlers();
  sigaltstack(&host_handler_stack, nullptr);
  return running.outcome;
}

void raise_fault(CUresult fault) {
  running.outcome.fault = fault;
  siglongjmp(running.escape, 1);
}

}  // namespace standin

using standin::running;

void* standin_dynamic_shared() {
  static char* const memory = standin::fenced_memory(standin::kDynamicSharedRoom);
  return memory;
}

standin::BlockVote standin_sync_block(bool vote) {
  ++(vote ? running.vote.yes : running.vote.no);
  running.at_barrier[running.arrived++] = running.current;
  standin::release_barrier_if_full();
  standin::suspend();
  return running.last_vote;
}

standin::WarpExchange standin_sync_warp(unsigned mask, unsigned long long value, unsigned source_lane) {
  const unsigned lane = standin_place.lane;
  if (!(mask >> lane & 1)) standin::raise_fault(CUDA_ERROR_ILLEGAL_INSTRUCTION);
  standin::BlockThread& thread = running.threads[running.current];
  thread.mask = mask;
  thread.offered = value;
  thread.source_lane = source_lane;
  running.warps[running.current / standin::kLanes].waiting |= 1U << lane;
  standin::release_lanes_if_full(running.current - lane, mask);
  standin::suspend();
  return thread.received;
}

unsigned standin_live_lanes() { return running.warps[running.current / standin::kLanes].live; }

void standin_yield() {
  standin::make_ready(running.current);
  standin::suspend();
}

unsigned long long standin_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<uint64_t>(now.tv_sec) * 1'000'000'000 + static_cast<uint64_t>(now.tv_nsec);
}

void standin_trap() { standin::raise_fault(CUDA_ERROR_LAUNCH_FAILED); }

void standin_fail_assertion(const char* condition, const char* file, unsigned line,
                            const char* function) noexcept {
  std::fprintf(stderr, "%s:%u: %s: Assertion `%s` failed.\n", file, line, function, condition);
  standin::raise_fault(CUDA_ERROR_ASSERT);
}

void standin_take_ms(double milliseconds) { running.outcome.milliseconds = milliseconds; }

void standin_draw_watts(double watts) { running.outcome.watts = watts; }
