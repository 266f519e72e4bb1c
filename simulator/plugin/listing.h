#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

#include <optional>

#include "simulator/trace.h"

namespace tunefarm::sim {

// A kernel's instructions, numbered so that only a loop's back edge leads to a lower number and each loop is
// contiguous. If the lanes at the lowest number always run first, they reconverge where a warp's lanes would.
struct Listing {
  // A loop whose trip count can be predicted, because only comparisons of its counters (induction variables)
  // lead out of it. It covers the instruction numbers [first, end).
  struct CountedLoop {
    uint32_t first;
    uint32_t body;  // the first instruction after its phi nodes
    uint32_t end;
    std::vector<const llvm::Instruction*> counters;  // phi nodes, and private variables
    std::vector<const llvm::ICmpInst*> tests;
    // Remainders and bit masks of its counters that decide a branch, and so make its iterations periodic.
    std::vector<const llvm::Instruction*> periods;
  };
  // The part that an instruction plays in a counted loop.
  struct Role {
    enum class Kind : uint8_t { kNone, kCounter, kTest };
    Kind kind = Kind::kNone;
    uint32_t loop = 0;   // an index into `loops`
    uint32_t index = 0;  // an index into that loop's counters or tests
  };
  struct Entry {
    const llvm::Instruction* instruction;
    bool is_atomic;
    bool peeks;  // a volatile load, or the load that gives a compare-and-swap its first guess
    Role role;
    std::optional<uint32_t> begins_body_of;  // the counted loop whose body starts here
  };

  explicit Listing(const llvm::Function& kernel);

  std::vector<Entry> entries;
  llvm::DenseMap<const llvm::Value*, uint32_t> numbers;  // each instruction's index in `entries`
  std::vector<CountedLoop> loops;
  Code code;
  size_t local_bytes = 0;
};

// Returns an instruction's source location, such as "line 21 of transpose.cl", or "an unknown line".
std::string place_of(const llvm::Instruction& instruction);

}  // namespace tunefarm::sim
