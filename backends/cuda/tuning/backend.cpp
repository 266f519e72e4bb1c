#include "backends/cuda/tuning/backend.h"

#include <fmt/format.h>

#include "backends/cuda/carried_code.h"
#include "backends/cuda/fit.h"
#include "backends/cuda/tuning/accelerator.h"
#include "backends/cuda/tuning/compute_sanitizer.h"
#include "backends/cuda/tuning/sharing.h"
#include "common/c_string.h"
#include "common/text.h"
#include "problem/used_macros.h"

namespace tunefarm::cuda {
namespace {

constexpr const char* kUsage = R"(## Running it

It needs `make`, a C compiler, and the driver and toolkit of CUDA 12 or later.

    make run                        # on the device named above, or else on another; it says which
    make run DEVICE=1               # on device 1
    make run RUNS=10000             # for a rare failure; by default up to 100 runs
    make -B run CUDA_HOME=/opt/cuda # with another toolkit than /usr/local/cuda

NVRTC compiles for the device's own architecture. Arguments are checked against the kernel's parameters by number and
size, not by type.
)";

constexpr const char* kDriverCalls =
#include "backends/cuda/driver_calls.inc"
    ;

constexpr const char* kMakefile =
#include "backends/cuda/makefile.inc"
    ;

// A compile target is written "90:13": the compute capability, then the driver's release, or 0 without a
// driver.
std::string target_text(const Target& target) {
  return fmt::format("{}:{}", target.capability, target.release.value_or(0));
}

Target parse_target(const std::string& text) {
  const std::vector<std::string_view> parts = split(text, ':');
  const std::optional<int> release = parse_number<int>(parts.at(1));
  return {parse_number<int>(parts.at(0)).value_or(0), release == 0 ? std::nullopt : release};
}

FoundDevice found_as(size_t ordinal, const Gpu& gpu, Descriptor descriptor) {
  // The lock is named as OpenCL spells the UUID, so that both back ends take turns on one card.
  std::string lock_name = gpu.uuid().substr(gpu.uuid().find('-'));
  std::erase(lock_name, '-');
  return {.id = fmt::format("cuda:{}", ordinal),
          .descriptor = std::move(descriptor),
          .uuid = gpu.uuid(),
          .compile_ahead = CompileAhead::kWithoutDevice,
          .compile_target = target_text(gpu.target()),
          .lock_name = std::move(lock_name),
          .architecture = fmt::format("sm_{}", gpu.target().capability),
          .mode = mode_of(gpu)};
}

// Returns the GPU's place in the driver's order.
size_t ordinal_of(const std::string& uuid, const std::vector<Gpu>& gpus) {
  const auto found = std::ranges::find(gpus, uuid, &Gpu::uuid);
  if (found == gpus.end()) throw std::runtime_error("the driver no longer reports it");
  return static_cast<size_t>(found - gpus.begin());
}

// Adds a GPU to the inventory. One for which no NVRTC is fit still runs programs, which bring their own
// compilers. Throws where the driver fails.
void list_gpu(size_t ordinal, const Gpu& gpu, Inventory& inventory) {
  FoundDevice& found = inventory.devices.emplace_back(found_as(ordinal, gpu, gpu.describe_for_programs()));
  try {
    found.descriptor = gpu.describe(Compiler(gpu.target()).label());
  } catch (const std::runtime_error& error) {
    inventory.trouble = fmt::format(
        "{} cannot be used: {}. Until then it runs only programs, such as Triton's", found.id, error.what());
  }
}

ReproductionKit::Source standalone_source(const Plan& plan) {
  const Unit unit = unit_of(plan);
  return {unit.text, portable_options(unit)};
}

// NVRTC has none of the host's headers, so a reproduction carries the same stand-ins as a trial.
std::string table_of_host_headers() {
  std::string table = "const char* const headers[][2] = {\n";
  for (const auto& [name, text] : host_headers())
    table += fmt::format("  {{{}, {}}},\n", c_literal(name), c_literal(text));
  return table + "  {0}};\n";
}

class NvrtcCompiler final : public tunefarm::Compiler {
 public:
  NvrtcCompiler(const Target& target, const std::shared_ptr<BinaryCache>& cache)
      : capability_(target.capability), compiler_(target, cache) {}

  Accelerator::Compiled compile(const Plan& plan, const DeviceLimits& limits) override {
    const std::shared_ptr<const Cubin> cubin = compiler_.compile(unit_of(pruner_.pruned(plan)));
    return {check_fit(plan, *cubin, limits, capability_), cubin->compile_ms};
  }

  CompiledProgram compile_to_carry(const Plan& plan, const DeviceLimits& limits) override {
    const Plan pruned = pruner_.pruned(plan);
    const Unit unit = unit_of(pruned);
    const Compilation made = compiler_.output_for(unit);
    check_fit(plan, Cubin(unit, made), limits, capability_);
    return to_carry(pruned, made, compiler_.label());
  }

 private:
  int capability_;
  cuda::Compiler compiler_;
  MacroPruner pruner_;
};

class CudaBackend final : public Backend {
 public:
  [[nodiscard]] Inventory list_devices() const override {
    Inventory inventory;
    const std::vector<Gpu> gpus = Gpu::all();
    for (size_t ordinal = 0; ordinal < gpus.size(); ++ordinal) {
      try {
        list_gpu(ordinal, gpus[ordinal], inventory);
      } catch (const std::runtime_error& error) {
        inventory.trouble = fmt::format("cuda:{} cannot be used: {}", ordinal, error.what());
      }
    }
    if (gpus.empty()) inventory.trouble = "the driver reports no device";
    return inventory;
  }

  [[nodiscard]] OpenDevice open(const std::string& name,
                                const std::shared_ptr<BinaryCache>& cache) const override {
    const std::vector<Gpu> gpus = Gpu::all();
    const size_t ordinal = ordinal_of(name, gpus);
    const Gpu& gpu = gpus[ordinal];
    const Compiler compiler(gpu.target(), cache);
    return {found_as(ordinal, gpu, gpu.describe(compiler.label())), open_accelerator(gpu, compiler)};
  }

  void try_context(const std::string& name) const override {
    const std::vector<Gpu> gpus = Gpu::all();
    retain_context(gpus[ordinal_of(name, gpus)]);
  }

  [[nodiscard]] std::optional<std::string> partition_prefix() const override { return kMigPrefix; }

  [[nodiscard]] std::unique_ptr<tunefarm::Compiler> open_compiler(
      const std::string& target, const std::shared_ptr<BinaryCache>& cache) const override {
    return std::make_unique<NvrtcCompiler>(parse_target(target), cache);
  }

  [[nodiscard]] std::optional<FoundDevice> find_architecture(const std::string& name) const override {
    const std::optional<int> capability = parse_capability(name);
    if (!capability) return std::nullopt;
    return FoundDevice{.id = kBackend,
                       .descriptor = describe_architecture(*capability),
                       .compile_ahead = CompileAhead::kWithoutDevice,
                       .compile_target = target_text({*capability})};
  }

  [[nodiscard]] std::optional<FoundDevice> tuned_architecture(const Descriptor& tuned) const override {
    // Its driver's name ends with its compiler's label.
    const size_t at = tuned.driver.rfind("sm_");
    return at != std::string::npos ? find_architecture(tuned.driver.substr(at)) : std::nullopt;
  }

  [[nodiscard]] std::unique_ptr<DeviceSanitizer> make_sanitizer() const override {
    return make_compute_sanitizer();
  }

  [[nodiscard]] std::optional<std::filesystem::path> binary_folder(
      const std::filesystem::path& caches) const override {
    return caches / "cubins";
  }

  [[nodiscard]] std::optional<ReproductionKit> reproduction_kit() const override {
    return ReproductionKit{.subject = "A CUDA kernel",
                           .usage = kUsage,
                           .driver_calls = kDriverCalls,
                           .makefile = kMakefile,
                           .tables = table_of_host_headers(),
                           .standalone_source = standalone_source};
  }
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<CudaBackend>(); }

}  // namespace tunefarm::cuda
