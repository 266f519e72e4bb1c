#pragma once

#include "simulator/interpreter.h"

namespace llvm {
class Module;
}

namespace tunefarm::sim {

// Optimizes unoptimized code as a GPU's compiler would: it inlines every call, unrolls short loops, and keeps
// arrays in registers where it can. Each loop is left with one back edge. Throws a Fault, such as for
// recursion. For a sanitizer it unrolls less, and makes no load that the source does not make.
void optimize(llvm::Module& module, Purpose purpose);

}  // namespace tunefarm::sim
