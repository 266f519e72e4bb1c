#pragma once

namespace llvm {
class Module;
}

namespace tunefarm::sim {

// Optimizes unoptimized code as a GPU's compiler would: it inlines every call, unrolls short loops, and keeps
// arrays in registers where it can. Each loop is left with one back edge. Throws a Fault, such as for
// recursion.
void optimize(llvm::Module& module);

}  // namespace tunefarm::sim
