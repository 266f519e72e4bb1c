// A third back end, which shows that one takes a registration and no edit elsewhere. Its kernels are C
// functions in .c files, `void name(long item, void** arguments)`, which it calls once for each work-item.
#include <dlfcn.h>

#include <cstring>
#include <fstream>

#include "backends/registry.h"
#include "common/hash.h"
#include "common/system.h"

namespace tunefarm::test {
namespace {

class HostMemory final : public DeviceMemory {
 public:
  HostMemory(size_t bytes, size_t margin) : bytes_(bytes), margin_(margin) {}

  void write(size_t offset, std::string_view bytes) override { bytes.copy(&bytes_[offset], bytes.size()); }
  void read(size_t offset, std::span<char> bytes) override {
    std::memcpy(bytes.data(), &bytes_[offset], bytes.size());
  }
  void* seen_by_kernels() { return &bytes_[margin_]; }

 private:
  std::vector<char> bytes_;
  size_t margin_;
};

class HostCalls final : public Executable {
 public:
  HostCalls(void* library, const Plan& plan, std::span<DeviceMemory* const> memory)
      : library_(library), scalars_(memory.size()) {
    for (const BoundLaunch& launch : plan.launches) {
      Call call{reinterpret_cast<Kernel>(dlsym(library, launch.spec->kernel.c_str())), launch.global.at(0)};
      if (call.kernel == nullptr) throw VariantFailure(misfit(launch.index, "there is no such function"));
      for (const size_t index : launch.spec->arguments)
        call.arguments.push_back(address_of(plan.arguments[index], memory[index], scalars_[index]));
      calls_.push_back(std::move(call));
    }
  }

  double run_one(size_t launch, const std::function<void()>& on_start) override {
    on_start();
    const double start = steady_seconds();
    Call& call = calls_[launch];
    for (size_t item = 0; item < call.items; ++item)
      call.kernel(static_cast<long>(item), call.arguments.data());
    return 1000 * (steady_seconds() - start);
  }

  double run_all() override {
    double milliseconds = 0;
    for (size_t launch = 0; launch < calls_.size(); ++launch) milliseconds += run_one(launch, [] {});
    return milliseconds;
  }

  // A kernel's own variable `steps` is a metric.
  double measure(const std::string& metric, const BeforeRun& /*prepare*/) override {
    return *static_cast<const int*>(dlsym(library_, metric.c_str()));
  }

 private:
  using Kernel = void (*)(long, void**);
  struct Call {
    Kernel kernel;
    size_t items;
    std::vector<void*> arguments;
  };

  static void* address_of(const BoundArgument& argument, DeviceMemory* memory, uint64_t& scalar) {
    if (memory != nullptr) return static_cast<HostMemory*>(memory)->seen_by_kernels();
    argument.traits().store(argument.low, reinterpret_cast<char*>(&scalar));
    return &scalar;
  }

  void* library_;
  std::vector<uint64_t> scalars_;
  std::vector<Call> calls_;
};

class HostAccelerator final : public Accelerator {
 public:
  std::unique_ptr<DeviceMemory> allocate(size_t bytes, size_t margin, size_t /*argument*/) override {
    return std::make_unique<HostMemory>(bytes, margin);
  }

  Compiled compile(const Plan& plan) override {
    library_of(plan);
    return {};
  }

  std::unique_ptr<Executable> prepare(const Plan& plan, std::span<DeviceMemory* const> memory) override {
    return std::make_unique<HostCalls>(library_of(plan), plan, memory);
  }

 private:
  // It builds in the runner's scratch folder.
  static void* library_of(const Plan& plan) {
    const std::string text = plan.macros + plan.source->text;
    const std::string stem = "./" + hash_of(text);
    if (!std::filesystem::exists(stem + ".so")) {
      std::ofstream(stem + ".c") << text;
      Child compiler({"cc", {"cc", "-shared", "-fPIC", stem + ".c", "-o", stem + ".so"}});
      if (compiler.wait_for_end() != 0) throw VariantFailure(Status::kCompileError, "cc refused it");
    }
    return dlopen((stem + ".so").c_str(), RTLD_NOW);
  }
};

class HostBackend final : public Backend {
 public:
  [[nodiscard]] Inventory list_devices() const override { return {{device()}}; }

  [[nodiscard]] OpenDevice open(const std::string& /*name*/,
                                const std::shared_ptr<BinaryCache>& /*cache*/) const override {
    return {device(), std::make_unique<HostAccelerator>()};
  }

 private:
  static FoundDevice device() {
    const DeviceLimits limits{.max_group_size = 1,
                              .max_group_size_x = 1,
                              .max_group_size_y = 1,
                              .max_group_size_z = 1,
                              .max_buffer = 1 << 28,
                              .compute_units = 1};
    return {"hostc:0",
            {.type = "cpu", .model = "One core", .backend = "hostc", .driver = "cc", .limits = limits}};
  }
};

const BackendRegistration kRegistration(
    {.name = "hostc", .title = "host C", .source_ending = ".c", .metrics = {"steps"}},
    std::make_unique<HostBackend>());
const bool kHasObjective =
    (Objective::add_built_in({.name = "steps", .formula = Expression("steps", Place())}), true);

}  // namespace
}  // namespace tunefarm::test
