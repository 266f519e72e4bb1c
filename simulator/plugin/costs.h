#pragma once

#include <llvm/ADT/StringRef.h>

#include <optional>

#include "simulator/trace.h"

namespace llvm {
class Instruction;
}

namespace tunefarm::sim {

// Returns the unmangled name of the called function, such as "sqrt" for any of its overloads. Returns
// nothing if the instruction is not a direct call.
std::optional<llvm::StringRef> builtin_called_by(const llvm::Instruction& instruction);
// Returns whether the instruction calls a function whose unmangled name has this ending.
bool calls_name_ending_in(const llvm::Instruction& instruction, llvm::StringRef ending);
bool is_atomic(const llvm::Instruction& instruction);

// Estimates what a GPU's compiler would make of an instruction. Sets only the site's pipe, count and depth.
Site cost_of(const llvm::Instruction& instruction);

}  // namespace tunefarm::sim
