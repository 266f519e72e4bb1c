#include "simulator/plugin/optimizer.h"

#include <llvm-c/Transforms/PassBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/Regex.h>

namespace tunefarm::sim {
namespace {

// The pipelines omit instcombine and indvars, which make intrinsics and odd integer widths that Oclgrind
// cannot run.
constexpr const char* kTidying = "sroa,early-cse<memssa>,instsimplify,simplifycfg,";
constexpr const char* kUnrolling = "loop-mssa(loop-rotate,licm),loop(loop-unroll-full),";

void run_passes(llvm::Module& module, const std::string& passes) {
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(llvm::wrap(&module), passes.c_str(), nullptr, options);
  LLVMDisposePassBuilderOptions(options);
  if (error != nullptr) throw Fault(Fault::Kind::kUnsupported, llvm::toString(llvm::unwrap(error)));
}

// Marks every defined function for inlining, and every built-in that accesses no memory as safe to move.
void mark_functions(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) {
      function.removeFnAttr(llvm::Attribute::OptimizeNone);
      function.removeFnAttr(llvm::Attribute::NoInline);
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    } else if (function.doesNotAccessMemory() && !function.isIntrinsic()) {
      // This lets calls such as get_local_size() be hoisted out of loops.
      function.setNotConvergent();
      function.setSpeculatable();
      for (llvm::User* user : function.users()) {
        if (auto* call = llvm::dyn_cast<llvm::CallInst>(user)) call->setNotConvergent();
      }
    }
  }
}

// Replaces a vloadN or vstoreN of private memory with scalar accesses. As a call, it would keep the array out
// of registers.
void spell_out_private_vector(llvm::CallInst& call, bool is_load) {
  llvm::Value* pointer = call.getArgOperand(call.arg_size() - 1);
  if (pointer->getType()->getPointerAddressSpace() != 0) return;

  llvm::Value* vector = is_load ? llvm::Constant::getNullValue(call.getType()) : call.getArgOperand(0);
  const auto* type = llvm::cast<llvm::FixedVectorType>(vector->getType());
  llvm::IRBuilder<> builder(&call);
  llvm::Value* first =
      builder.CreateMul(call.getArgOperand(call.arg_size() - 2), builder.getInt64(type->getNumElements()));
  for (uint64_t lane = 0; lane < type->getNumElements(); ++lane) {
    llvm::Value* at = builder.CreateInBoundsGEP(type->getElementType(), pointer,
                                                builder.CreateAdd(first, builder.getInt64(lane)));
    if (is_load) {
      vector = builder.CreateInsertElement(vector, builder.CreateLoad(type->getElementType(), at), lane);
    } else {
      builder.CreateStore(builder.CreateExtractElement(vector, lane), at);
    }
  }
  if (is_load) call.replaceAllUsesWith(vector);
  call.eraseFromParent();
}

// Keeps LLVM from moving a load out of its branch, where it could race although the source's does not.
void forbid_speculative_loads(llvm::Module& module) {
  for (llvm::Function& function : module) function.addFnAttr(llvm::Attribute::SanitizeThread);
}

std::string passes_for(Purpose purpose) {
  const std::string inlining = std::string("function(sroa),always-inline,function(") + kTidying;
  if (purpose == Purpose::kSanitizing)
    return inlining + kUnrolling + kTidying + "adce,simplifycfg,loop-simplify)";
  return inlining + kUnrolling + kTidying + kUnrolling + kTidying +
         "loop-unroll<O2;no-partial;no-runtime;no-peeling>," + kTidying +
         "gvn,loop-mssa(licm),adce,simplifycfg,loop-simplify)";
}

template <class Action>
void for_each_call(llvm::Module& module, const Action& action) {
  for (llvm::Function& function : module) {
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
      if (call != nullptr && call->getCalledFunction() != nullptr) action(*call);
    }
  }
}

}  // namespace

void optimize(llvm::Module& module, Purpose purpose) {
  // The unroll threshold is raised once, because a GPU's compiler unrolls far more than a CPU's.
  [[maybe_unused]] static const bool has_failed =
      llvm::cl::getRegisteredOptions()["unroll-threshold"]->addOccurrence(0, "unroll-threshold", "600");
  static const llvm::Regex vector_access("^_Z[0-9]v(load|store)[0-9]");
  mark_functions(module);
  for_each_call(module, [](llvm::CallInst& call) {
    const llvm::StringRef name = call.getCalledFunction()->getName();
    if (vector_access.match(name)) spell_out_private_vector(call, name.contains("vload"));
  });

  if (purpose == Purpose::kSanitizing) forbid_speculative_loads(module);
  run_passes(module, passes_for(purpose));

  // Intrinsics that are only hints are dropped. A call that inlining left behind must be recursive.
  for_each_call(module, [](llvm::CallInst& call) {
    const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&call);
    if (intrinsic != nullptr && intrinsic->isAssumeLikeIntrinsic() && call.use_empty()) {
      call.eraseFromParent();
    } else if (!call.getCalledFunction()->isDeclaration()) {
      throw Fault(Fault::Kind::kCompiling,
                  "'" + call.getCalledFunction()->getName().str() + "' is recursive, which OpenCL forbids");
    }
  });
}

}  // namespace tunefarm::sim
