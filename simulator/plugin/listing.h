#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Instructions.h>

#include "simulator/trace.h"

namespace tunefarm::sim {

// A kernel's instructions, numbered so that only a loop's way back leads to a lower number, and each loop is
// one stretch. Lanes that always run the lowest number first therefore meet again where a warp's would.
struct Listing {
  // A loop whose end can be foreseen, as only tests of its counters lead out of it.
  struct CountedLoop {
    uint32_t first;
    uint32_t body;  // the first after its phi nodes
    uint32_t end;
    std::vector<const llvm::Instruction*> counters;  // phi nodes, and private variables
    std::vector<const llvm::ICmpInst*> tests;
    // Remainders and masks of its counters that decide a branch, so that its iterations differ with a period.
    std::vector<const llvm::Instruction*> periods;
  };
  // What an instruction is to a counted loop.
  struct Role {
    enum class Kind : uint8_t { kNone, kCounter, kTest };
    Kind kind = Kind::kNone;
    uint32_t loop = 0;
    uint32_t index = 0;
  };
  struct Entry {
    const llvm::Instruction* instruction;
    bool is_atomic;
    bool peeks;  // a load that is volatile, or the first guess of a compare-and-swap
    Role role;
    int begins_body_of = -1;
  };

  explicit Listing(const llvm::Function& kernel);

  std::vector<Entry> entries;
  llvm::DenseMap<const llvm::Value*, uint32_t> numbers;
  std::vector<CountedLoop> loops;
  Code code;
  size_t local_bytes = 0;
};

// "line 21 of transpose.cl"
std::string place_of(const llvm::Instruction& instruction);

}  // namespace tunefarm::sim
