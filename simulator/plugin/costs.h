#pragma once

#include <llvm/ADT/StringRef.h>

#include "simulator/trace.h"

namespace llvm {
class Instruction;
}

namespace tunefarm::sim {

// "sqrt" for a call of any of its forms; empty for other instructions.
llvm::StringRef builtin_called_by(const llvm::Instruction& instruction);
bool is_atomic(const llvm::Instruction& instruction);

// What a GPU's compiler would make of it: a site's pipe, count and depth.
Site cost_of(const llvm::Instruction& instruction);

}  // namespace tunefarm::sim
