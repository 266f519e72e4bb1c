// The plugin's entry point, which implements interpreter.h with Oclgrind's programs and kernels.
#include <llvm/IR/Module.h>
#include <llvm/Support/Regex.h>

#include "simulator/plugin/checker.h"
#include "simulator/plugin/optimizer.h"
#include "simulator/plugin/tracer.h"

namespace tunefarm::sim {
namespace {

class InterpretedKernel final : public Kernel {
 public:
  explicit InterpretedKernel(oclgrind::Kernel* kernel) : kernel_(kernel), listing_(*kernel->getFunction()) {
    for (const llvm::Argument& argument : kernel->getFunction()->args()) {
      const unsigned position = argument.getArgNo();
      const llvm::Type& type = *argument.getType();
      facts_.parameters.push_back(
          {kernel->getArgumentName(position).str(), kernel->getArgumentTypeName(position).str(),
           static_cast<Region>(type.isPointerTy() ? type.getPointerAddressSpace() : 0),
           kernel->getArgumentSize(position)});
    }
    kernel->getRequiredWorkGroupSize(facts_.required_items.data());
    facts_.local_bytes = listing_.local_bytes;
    facts_.code = std::move(listing_.code);
  }

  [[nodiscard]] const Facts& facts() const override { return facts_; }

  Interpreted run(const Call& call, const Checks& checks) override {
    Machine machine(*kernel_, call, false);
    Interpreted done;
    machine.launch([&] { done = run_checked(machine, listing_, checks); });
    return done;
  }

  void trace(const Call& call, size_t warp, bool has_real_inputs,
             const std::function<void(Tracer&)>& job) override {
    Machine machine(*kernel_, call, true);
    machine.launch([&] { job(*make_tracer(machine, listing_, warp, has_real_inputs)); });
  }

 private:
  std::unique_ptr<oclgrind::Kernel> kernel_;
  Listing listing_;
  Facts facts_;
};

class InterpretedProgram final : public Program {
 public:
  InterpretedProgram(const std::string& source, const std::string& options, Purpose purpose)
      : program_(&Machine::context(), source) {
    // -cl-std is dropped, because Oclgrind cannot run the generic pointers of later OpenCL versions and most
    // kernels that ask for such a version do not need them. LLVM's passes are left to optimize().
    const std::string own = llvm::Regex("-cl-std=[^ ]*").sub("", options) + " -O2 -disable-llvm-passes";
    if (!program_.build(oclgrind::Program::BUILD, own.c_str()))
      throw Fault(Fault::Kind::kCompiling, program_.getBuildLog());
    optimize(*program_.m_module, purpose);
  }

  [[nodiscard]] std::vector<std::string> kernel_names() const override {
    const std::list<std::string> names = program_.getKernelNames();
    return {names.begin(), names.end()};
  }

  Kernel& kernel(const std::string& name) override {
    if (const auto known = kernels_.find(name); known != kernels_.end()) return known->second;
    // Oclgrind prints the reason for a failure to std::cerr, so that is captured.
    std::ostringstream cause;
    std::streambuf* usual = std::cerr.rdbuf(cause.rdbuf());
    oclgrind::Kernel* made = program_.createKernel(name);
    std::cerr.rdbuf(usual);
    if (made == nullptr) {
      // The start of the message only says where in Oclgrind the error arose.
      const std::string text = cause.str();
      throw Fault(Fault::Kind::kUnsupported,
                  "Oclgrind cannot run it: " + llvm::StringRef(text).ltrim().split('\n').second.str());
    }
    return kernels_.try_emplace(name, made).first->second;
  }

 private:
  oclgrind::Program program_;
  std::map<std::string, InterpretedKernel> kernels_;
};

}  // namespace
}  // namespace tunefarm::sim

tunefarm::sim::Program* tunefarm_sim_compile(const char* source, const char* options,
                                             tunefarm::sim::Purpose purpose) {
  return new tunefarm::sim::InterpretedProgram(source, options, purpose);
}
