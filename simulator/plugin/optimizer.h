#pragma once

namespace llvm {
class Module;
}

namespace tunefarm::sim {

// Does to fresh code what a GPU's compiler would: it inlines every call, unrolls short loops, and keeps
// arrays in registers where it can. Each loop is left with one way back. Throws a Fault.
void optimize(llvm::Module& module);

}  // namespace tunefarm::sim
