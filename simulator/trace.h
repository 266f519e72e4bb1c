#pragma once

#include <cstdint>
#include <string>
#include <vector>

// What the interpreter saw, which is all that the model knows of a kernel.
namespace tunefarm::sim {

// The part of a compute unit that an instruction keeps busy. kNone is for what a compiler folds away.
enum class Pipe : uint8_t { kNone, kInteger, kFloat, kDouble, kSpecial, kBranch, kBarrier, kMemory };
constexpr size_t kPipes = 8;

// In LLVM's order.
enum class Region : uint8_t { kPrivate, kGlobal, kConstant, kLocal };
enum class Transfer : uint8_t { kLoad, kStore, kAtomic };

// One instruction of a kernel.
struct Site {
  Pipe pipe = Pipe::kNone;
  uint16_t count = 0;            // of a GPU's instructions
  uint16_t depth = 0;            // how many of them wait for each other
  std::vector<uint32_t> inputs;  // the sites whose results it takes
  std::string place;             // "line 21 of transpose.cl"
  bool is_atomic = false;
};

struct Code {
  std::vector<Site> sites;
  size_t registers = 0;  // of 32 bits that an item would like; an estimate
};

// A warp's run of one instruction.
struct Step {
  uint32_t site;
  uint64_t lanes;  // a bit for each that took part
  double weight;   // above 1, it also stands for iterations of a loop that were skipped
};

struct Request {
  static constexpr uint64_t kIdle = UINT64_MAX;

  uint32_t step;
  Region region;
  Transfer transfer;
  uint32_t bytes;                   // of each lane
  uint32_t buffer;                  // of global memory: its index among the call's
  std::vector<uint64_t> addresses;  // by lane; in global memory, offsets in the buffer
};

struct WarpTrace {
  std::vector<Step> steps;
  std::vector<Request> requests;
};

struct GroupTrace {
  std::vector<WarpTrace> warps;
  uint64_t instructions = 0;  // that were interpreted for it
  bool is_whole = true;       // and not only its start
};

}  // namespace tunefarm::sim
