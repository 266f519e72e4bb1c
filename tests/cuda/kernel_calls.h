#pragma once

#include <vector_types.h>

// What libcuda.so.1 offers to kernels compiled for the host. They run one thread at a time.
namespace standin {

using KernelEntry = void (*)(void** parameters);

struct ThreadPlace {
  uint3 thread, block, block_size, grid_size;
  unsigned lane;
};

struct BlockVote {
  int yes, no;
};

struct WarpExchange {
  unsigned long long value;  // the source lane's
  unsigned nonzero_lanes, lanes;
};

// An asm statement of a kernel.
struct AsmSite {
  const char* text;
  const char* constraints;  // with a comma after each
  const void* parsed;       // null until it first runs
};

}  // namespace standin

extern "C" {

extern standin::ThreadPlace standin_place;
void* standin_dynamic_shared();
unsigned standin_shared_address(const void* pointer);
void* standin_shared_pointer(unsigned address);
// The operands are the addresses of the outputs, and the bits of the inputs.
void standin_run_ptx(standin::AsmSite* site, const unsigned long long* operands);
standin::BlockVote standin_sync_block(bool vote);
standin::WarpExchange standin_sync_warp(unsigned mask, unsigned long long value, unsigned source_lane);
unsigned standin_live_lanes();
void standin_yield();
unsigned long long standin_nanoseconds();
[[noreturn]] void standin_trap();
[[noreturn]] void standin_fail_assertion(const char* condition, const char* file, unsigned line,
                                         const char* function) noexcept;

// For test kernels, under #ifndef __CUDA_ARCH__. The last call of a launch counts.
void standin_take_ms(double milliseconds);
void standin_draw_watts(double watts);
}
