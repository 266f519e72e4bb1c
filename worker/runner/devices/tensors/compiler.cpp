#include "worker/runner/devices/tensors/compiler.h"

#include <fmt/format.h>

#include "backends/registry.h"
#include "common/invariant.h"
#include "common/wire/convert.h"
#include "worker/runner/devices/tensors/adapter.h"
#include "worker/runner/supervisor_link.h"

namespace tunefarm::tensors {
namespace {

// Returns the shared memory that a block may have on an architecture, if a back end knows that.
std::optional<int64_t> shared_bytes_of(const std::string& architecture) {
  for (const std::string& backend : backend_names()) {
    if (const std::optional<FoundDevice> found = backend_called(backend).find_architecture(architecture))
      return found->descriptor.limits.local_memory;
  }
  return std::nullopt;
}

class TritonCompiler final : public TaskHandler {
 public:
  explicit TritonCompiler(std::optional<std::string> architecture) : architecture_(std::move(architecture)) {}

  wire::Answer perform(const std::shared_ptr<const Problem>& problem, const wire::Task& task,
                       PhaseReporter& phases) override {
    ensure(task.kind() == wire::Task::COMPILE, "a compiler is only asked to compile");
    Outcome outcome;
    try {
      // Where the architecture is unknown, the device's own process has to compile.
      const TensorProgram* program = problem->tensors();
      if (program != nullptr && (program->architecture || architecture_))
        outcome = compile(*problem, task, phases);
    } catch (const VariantFailure& error) {
      outcome = error.outcome();
      if (error.is_machine_bound()) throw InputError(error.what());
    }
    wire::Answer answer;
    *answer.add_outcomes() = to_wire(outcome);
    return answer;
  }

  void rest() override { adapter_.reset(); }

 private:
  // Triton's compiler leaks, so its process is replaced after this many compiles.
  static constexpr size_t kCompilesOfAProcess = 300;

  void start_for(const Problem& problem, PhaseReporter& phases) {
    const TensorProgram& program = *problem.tensors();
    adapter_.reset();
    folder_.emplace();
    for (const std::string& file : {program.adapter_file, program.subject_file}) folder_->add(problem, file);
    problem_hash_.reset();
    adapter_.emplace(adapter_command(program, {"compile"}), folder_->path());
    try {
      adapter_->ask({{"do", "start"}, {"subject", program.subject_file}}, Phase::PREPARING, phases);
    } catch (const VariantFailure& error) {
      throw InputError(error.what());  // It is no fault of the variant.
    }
    problem_hash_ = problem.hash;
    compiles_ = 0;
  }

  Outcome compile(const Problem& problem, const wire::Task& task, PhaseReporter& phases) {
    const TensorProgram& program = *problem.tensors();
    const TensorProgram::Call& call = program.call_at(sizes_from(task.sizes().at(0)));
    // The interpreter's times say little, so they are not worth making the compilers wait.
    std::optional<DeviceHold> hold;
    if (!program.is_interpreted) hold.emplace(DeviceUse::kCompile, phases);
    if (!adapter_ || !adapter_->is_sound() || problem_hash_ != problem.hash ||
        ++compiles_ == kCompilesOfAProcess)
      start_for(problem, phases);
    folder_->add(problem, call.file);

    const std::optional<int64_t> shared_bytes = program.architecture
                                                    ? shared_bytes_of(*program.architecture)
                                                    : from_wire(task.device()).limits.local_memory;
    const Json request{{"do", "compile"},
                       {"call", call.file},
                       {"config", json_of(config_from(task.configs().at(0)))},
                       {"architecture", program.architecture ? *program.architecture : *architecture_},
                       {"max_shared_bytes", shared_bytes ? Json(*shared_bytes) : Json()}};
    Outcome outcome;
    read_build_facts(adapter_->ask(request, Phase::COMPILING, phases), outcome);
    return outcome;
  }

  std::optional<std::string> architecture_;
  std::optional<FileFolder> folder_;
  std::optional<Adapter> adapter_;
  std::optional<std::string> problem_hash_;  // of the problem that the adapter has
  size_t compiles_ = 0;
};

}  // namespace

std::unique_ptr<TaskHandler> open_compiler(std::optional<std::string> architecture) {
  return std::make_unique<TritonCompiler>(std::move(architecture));
}

}  // namespace tunefarm::tensors
