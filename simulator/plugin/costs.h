#pragma once

#include <llvm/ADT/StringRef.h>

#include "simulator/trace.h"

namespace llvm {
class Instruction;
}

namespace tunefarm::sim {

// Returns the unmangled name of the called function, such as "sqrt" for any of its overloads. Returns an
// empty string if the instruction is not a direct call.
llvm::StringRef builtin_called_by(const llvm::Instruction& instruction);
bool is_atomic(const llvm::Instruction& instruction);

// Estimates what a GPU's compiler would make of an instruction. Sets only the site's pipe, count and depth.
Site cost_of(const llvm::Instruction& instruction);

}  // namespace tunefarm::sim
