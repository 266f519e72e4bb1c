#include "tests/cuda/blocks.h"

#include <unistd.h>

#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <deque>
#include <map>

#include "tests/cuda/barriers.h"
#include "tests/cuda/ptx/progress.h"
#include "tests/cuda/shared_memory.h"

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

constexpr size_t kStackBytes = 640 << 10;  // a thread may have 512 KiB of local memory
constexpr std::array kFaultSignals{SIGSEGV, SIGBUS, SIGFPE, SIGILL};

// A thread keeps the fiber that it starts on. A fiber whose thread ends takes the next one that has not
// started, so a kernel that never waits runs as a plain loop.
struct Scheduler {
  Block* next_block;  // with the next thread to start; null when all have started
  unsigned next_thread, fibers;
  Threads urgent;  // the last goes first, even before the threads that have not started
  std::deque<Thread*> ready;
  Threads sleeping;
  std::vector<char*> stacks;
  void* host_stack;
  pid_t host_thread;
  sigjmp_buf escape;
  std::array<struct sigaction, kFaultSignals.size()> host_handlers;
};
Scheduler& scheduler = *new Scheduler;

void become(Thread& thread) {
  if (!running.thread || running.thread->block != thread.block) {
    bring_in_shared(thread.block->rank);
    standin_place.block = thread.block->index;
  }
  running.thread = &thread;
  standin_place.thread = thread.index;
  standin_place.lane = thread.number % kLanes;
}

bool starts_a_thread_next() { return scheduler.next_block && scheduler.urgent.empty(); }

Thread& take_new_thread() {
  Block& block = *scheduler.next_block;
  Thread& thread = block.threads[scheduler.next_thread++];
  if (scheduler.next_thread == block.threads.size()) {
    scheduler.next_thread = 0;
    scheduler.next_block = &block == &running.blocks.back() ? nullptr : &block + 1;
  }
  thread.cluster_arrivals = 0;
  return thread;
}

void end_thread() {
  Block& block = *running.thread->block;
  --running.live;
  --block.live;
  leave_barriers();
  running.thread->doing = nullptr;
  if (block.live == 0) ptx::end_block();
}

void run_others(void** own_stack);

void run_fiber() {
  while (starts_a_thread_next()) {
    become(take_new_thread());
    running.grid->entry(running.grid->parameters);
    end_thread();
  }
  void* finished = nullptr;
  run_others(&finished);
}

void* new_fiber() {
  const unsigned fiber = scheduler.fibers++;
  if (fiber == scheduler.stacks.size()) scheduler.stacks.push_back(fenced_memory(kStackBytes));
  // Staggered, or the tops of all stacks would fall in one set of the cache.
  auto* top = reinterpret_cast<void**>(scheduler.stacks[fiber] + kStackBytes) - fiber % 32 * 8;
  top[-1] = nullptr;
  top[-2] = reinterpret_cast<void*>(&run_fiber);
  return top - 8;
}

std::string place_of(const uint3& index) { return text(index.x, ",", index.y, ",", index.z); }

[[noreturn]] void report_deadlock() {
  std::string report = text(running.grid->name, ": a deadlock");
  for (const Block& block : running.blocks) {
    std::map<std::string, int> counts;
    for (const Thread& thread : block.threads) {
      if (thread.doing) ++counts[thread.doing];
    }
    for (const auto& [doing, count] : counts)
      report += text("; ", count, " threads of block ", place_of(block.index), " wait at ", doing);
  }
  violation(report);
  raise_fault(CUDA_ERROR_LAUNCH_TIMEOUT);
}

// Asynchronous copies arrive, and sleepers wake, only when no thread can go on without that.
Thread& take_woken_thread() {
  while (scheduler.urgent.empty() && scheduler.ready.empty()) {
    if (ptx::land_awaited_load()) continue;
    for (Thread* sleeper : scheduler.sleeping) wake(*sleeper);
    scheduler.sleeping.clear();
    if (!ptx::time_out_waits() && scheduler.ready.empty()) report_deadlock();
  }
  if (!scheduler.urgent.empty()) {
    Thread& thread = *scheduler.urgent.back();
    scheduler.urgent.pop_back();
    return thread;
  }
  Thread& thread = *scheduler.ready.front();
  scheduler.ready.pop_front();
  return thread;
}

void run_others(void** own_stack) {
  if (starts_a_thread_next()) return switch_stacks(own_stack, new_fiber());
  if (running.live == 0) return switch_stacks(own_stack, scheduler.host_stack);
  become(take_woken_thread());
  if (&running.thread->stack != own_stack) switch_stacks(own_stack, running.thread->stack);
}

uint3 index_in(const Extent& extent, unsigned number) {
  const unsigned row = number / extent[0];
  return {number % extent[0], row % extent[1], row / extent[1]};
}

void reset_block(Block& block, const uint3& corner) {
  const uint3 within = index_in(running.grid->cluster, block.rank);
  block.index = {corner.x + within.x, corner.y + within.y, corner.z + within.z};
  block.live = static_cast<unsigned>(block.threads.size());
  block.vote = {};
  block.barriers_in_use = 0;
  for (Barrier& barrier : block.barriers) barrier.arrived = 0;
  for (unsigned first = 0; first < block.live; first += kLanes) {
    const unsigned rest = block.live - first;
    block.warps[first / kLanes] = {.live = rest >= kLanes ? ~0U : (1U << rest) - 1};
  }
}

void run_cluster(const uint3& corner) {
  poison_shared();
  for (Block& block : running.blocks) reset_block(block, corner);
  running.live = static_cast<unsigned>(running.blocks.size() * volume(running.grid->threads));
  running.barrier = {};
  running.thread = nullptr;
  scheduler.next_block = running.blocks.data();
  scheduler.next_thread = scheduler.fibers = 0;
  run_others(&scheduler.host_stack);
  ptx::end_cluster();
}

void make_threads(const Grid& grid) {
  running.blocks.assign(volume(grid.cluster), {});
  for (unsigned rank = 0; rank < running.blocks.size(); ++rank) {
    Block& block = running.blocks[rank];
    block.rank = rank;
    for (unsigned number = 0; number < volume(grid.threads); ++number)
      block.threads.push_back({&block, number, index_in(grid.threads, number)});
  }
}

void run_clusters(const Grid& grid) {
  standin_place.grid_size = {grid.blocks[0], grid.blocks[1], grid.blocks[2]};
  standin_place.block_size = {grid.threads[0], grid.threads[1], grid.threads[2]};
  for (unsigned z = 0; z < grid.blocks[2]; z += grid.cluster[2]) {
    for (unsigned y = 0; y < grid.blocks[1]; y += grid.cluster[1]) {
      for (unsigned x = 0; x < grid.blocks[0]; x += grid.cluster[0]) run_cluster({x, y, z});
    }
  }
}

void restore_host_handlers() {
  for (size_t index = 0; index < kFaultSignals.size(); ++index) {
    sigaction(kFaultSignals[index], &scheduler.host_handlers[index], nullptr);
  }
}

void on_fault(int signal) {
  // Another thread's fault is the program's own, and recurs under its handler.
  if (gettid() != scheduler.host_thread) return restore_host_handlers();
  raise_fault(signal == SIGSEGV || signal == SIGBUS ? CUDA_ERROR_ILLEGAL_ADDRESS
                                                    : CUDA_ERROR_ILLEGAL_INSTRUCTION);
}

}  // namespace

GridOutcome run_grid(const Grid& grid) {
  running.grid = &grid;
  running.outcome = {};
  scheduler.host_thread = gettid();
  make_threads(grid);
  lay_out_shared(grid);

  static const stack_t handler_stack{.ss_sp = fenced_memory(kStackBytes), .ss_size = kStackBytes};
  stack_t host_handler_stack;
  sigaltstack(&handler_stack, &host_handler_stack);
  struct sigaction action {};
  action.sa_handler = on_fault;
  action.sa_flags = SA_ONSTACK;
  for (size_t index = 0; index < kFaultSignals.size(); ++index) {
    sigaction(kFaultSignals[index], &action, &scheduler.host_handlers[index]);
  }
  if (sigsetjmp(scheduler.escape, 1) == 0) run_clusters(grid);
  restore_host_handlers();
  sigaltstack(&host_handler_stack, nullptr);
  return running.outcome;
}

void wake(Thread& thread) { scheduler.ready.push_back(&thread); }

void wake_first(Thread& thread) { scheduler.urgent.push_back(&thread); }

void suspend() { run_others(&running.thread->stack); }

void raise_fault(CUresult fault) {
  running.outcome.fault = fault;
  siglongjmp(scheduler.escape, 1);
}

void fail_kernel(CUresult fault, const std::string& reason) {
  const Thread& thread = *running.thread;
  violation(text(running.grid->name, ": block ", place_of(thread.block->index), ", thread ", thread.number,
                 ": ", thread.doing ? thread.doing : "at its end", ": ", reason));
  raise_fault(fault);
}

}  // namespace standin

void standin_yield() {
  standin::scheduler.sleeping.push_back(standin::running.thread);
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

void standin_take_ms(double milliseconds) { standin::running.outcome.milliseconds = milliseconds; }

void standin_draw_watts(double watts) { standin::running.outcome.watts = watts; }
