#include "backends/opencl/tuning/backend.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <functional>

#include "backends/opencl/opencl.h"
#include "backends/opencl/tuning/pocl_cache.h"
#include "common/text.h"

namespace tunefarm::opencl {
namespace {

constexpr const char* kPoclCacheVariable = "POCL_CACHE_DIR";
constexpr const char* kPoclCache = "binaries/pocl";

constexpr const char* kUsage = R"(## Running it

It needs `make`, a C compiler, the OpenCL headers and the ICD loader (Debian: `opencl-c-headers`,
`ocl-icd-libopencl1`).

    make run                # on the device named above, or else on another; it says which
    make run DEVICE=0:1     # on platform 0, device 1
    make run RUNS=10000     # for a rare failure; by default up to 100 runs
)";

constexpr const char* kDriverCalls =
#include "backends/opencl/driver_calls.inc"
    ;

constexpr const char* kMakefile =
#include "backends/opencl/makefile.inc"
    ;

// Describes a device. Nothing compiles ahead for a CPU, which cannot be timed meanwhile, nor for PoCL, which
// compiles at the first launch.
FoundDevice found_as(size_t index, cl_device_id device) {
  FoundDevice found{.id = fmt::format("opencl:{}", index), .descriptor = describe(device)};
  if (found.descriptor.type == "cpu") return found;
  if (!is_pocl(device)) found.compile_ahead = CompileAhead::kWithDevice;
  found.lock_name = physical_identity(device);
  return found;
}

// Describes the devices in their order. A stable name ends with a count, for those that nothing else tells
// apart.
std::vector<FoundDevice> describe_all(const std::vector<cl_device_id>& devices) {
  std::vector<FoundDevice> all;
  std::map<std::string, size_t> counts;
  for (cl_device_id device : devices) {
    const std::string name = platform_text(device, CL_PLATFORM_NAME) + ", " + physical_identity(device);
    all.push_back(found_as(all.size(), device));
    all.back().stable_name = fmt::format("{} #{}", name, counts[name]++);
  }
  return all;
}

Inventory inventory_of_drivers() {
  Inventory inventory{describe_all(opencl::list_devices())};
  if (inventory.devices.empty())
    inventory.trouble =
        "no OpenCL driver reports a device; Debian's pocl-opencl-icd is one for any processor";
  return inventory;
}

ReproductionKit::Source standalone_source(const Plan& plan) {
  return {plan.macros + plan.source->text, {plan.options + " -cl-kernel-arg-info"}};
}

class OpenClBackend final : public Backend {
 public:
  // PoCL hides its device where it cannot make its cache, as for an account without a home folder. So it is
  // lent a temporary one.
  [[nodiscard]] Inventory list_devices() const override {
    std::error_code ignored;
    std::string cache = std::filesystem::temp_directory_path(ignored) / "tunefarm-XXXXXX";
    if (mkdtemp(cache.data()) == nullptr) return inventory_of_drivers();
    setenv(kPoclCacheVariable, cache.c_str(), 0);
    const std::unique_ptr<char, std::function<void(char*)>> remover(
        cache.data(), [&](char* folder) { std::filesystem::remove_all(folder, ignored); });
    return inventory_of_drivers();
  }

  [[nodiscard]] OpenDevice open(const std::string& name,
                                const std::shared_ptr<BinaryCache>& cache) const override {
    const std::vector<cl_device_id> devices = opencl::list_devices();
    const std::vector<FoundDevice> all = describe_all(devices);
    for (size_t index = 0; index < all.size(); ++index) {
      if (name == all[index].stable_name || name == std::to_string(index))
        return {all[index], open_accelerator(devices[index], cache)};
    }
    throw std::runtime_error(fmt::format("OpenCL has no device {}", name));
  }

  [[nodiscard]] std::optional<std::filesystem::path> binary_folder(
      const std::filesystem::path& caches) const override {
    return caches / "binaries/opencl";
  }

  // PoCL writes in the scratch folder where it has no lasting cache. The user's own setting comes first.
  [[nodiscard]] std::vector<std::string> prepare_driver_folders(
      const std::filesystem::path& scratch,
      const std::optional<std::filesystem::path>& caches) const override {
    std::filesystem::path folder = scratch;
    if (caches) {
      const std::filesystem::path lasting = *caches / kPoclCache;
      trim_pocl_cache(lasting);
      if (access(lasting.c_str(), W_OK) == 0) folder = lasting;
    }
    if (std::getenv(kPoclCacheVariable) != nullptr) return {};
    return {fmt::format("{}={}", kPoclCacheVariable, folder.string())};
  }

  // PoCL aborts on a damaged file in its cache, and prints that file's path.
  [[nodiscard]] bool drop_damaged_cache(const std::filesystem::path& caches,
                                        const std::string& last_words) const override {
    const std::filesystem::path folder = caches / kPoclCache;
    if (last_words.find(folder.string()) == std::string::npos) return false;
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    return true;
  }

  [[nodiscard]] std::optional<ReproductionKit> reproduction_kit() const override {
    return ReproductionKit{.subject = "An OpenCL kernel",
                           .usage = kUsage,
                           .driver_calls = kDriverCalls,
                           .makefile = kMakefile,
                           .standalone_source = standalone_source};
  }
};

}  // namespace

std::unique_ptr<Backend> make_backend() { return std::make_unique<OpenClBackend>(); }

}  // namespace tunefarm::opencl
