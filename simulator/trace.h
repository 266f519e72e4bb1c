#pragma once

#include <cstdint>
#include <string>
#include <vector>

// The traces that the interpreter records, which are all that the performance model knows of a kernel.
namespace tunefarm::sim {

// The pipeline of a compute unit that an instruction occupies. kNone is for what a compiler folds away.
enum class Pipe : uint8_t { kNone, kInteger, kFloat, kDouble, kSpecial, kBranch, kBarrier, kMemory };
constexpr size_t kPipes = 8;

// An OpenCL address space. The values are LLVM's address space numbers.
enum class Region : uint8_t { kPrivate, kGlobal, kConstant, kLocal };
enum class Transfer : uint8_t { kLoad, kStore, kAtomic };

// One static instruction of a kernel's LLVM code, with its cost on a GPU.
struct Site {
  Pipe pipe = Pipe::kNone;
  uint16_t count = 0;            // the GPU instructions that it becomes
  uint16_t depth = 0;            // the length of their dependency chain
  std::vector<uint32_t> inputs;  // the sites whose results it takes
  std::string place;             // "line 21 of transpose.cl"
  bool is_atomic = false;
};

struct Code {
  std::vector<Site> sites;
  size_t registers = 0;  // an estimate of the 32-bit registers that an item needs
};

// One execution of an instruction by a warp.
struct Step {
  uint32_t site;
  uint64_t lanes;  // the mask of active lanes
  double weight;   // above 1 if it also stands for skipped iterations of a loop
};

// One memory access by a warp, with an address for each lane.
struct Request {
  static constexpr uint64_t kIdle = UINT64_MAX;  // the address of an inactive lane

  uint32_t step;  // an index into the warp's steps
  Region region;
  Transfer transfer;
  uint32_t bytes;                   // per lane
  uint32_t buffer;                  // for global memory, an index into Call::buffers
  std::vector<uint64_t> addresses;  // by lane; in global memory, offsets in the buffer
};

struct WarpTrace {
  std::vector<Step> steps;
  std::vector<Request> requests;
};

struct GroupTrace {
  std::vector<WarpTrace> warps;
  uint64_t instructions = 0;  // the number interpreted, over all items
  bool is_whole = true;       // false if the trace was cut off at the limit
};

}  // namespace tunefarm::sim
