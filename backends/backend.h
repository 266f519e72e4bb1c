#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "backends/accelerator.h"
#include "backends/binary_cache.h"
#include "backends/sanitizing.h"
#include "common/backend_traits.h"
#include "common/compiled_program.h"

namespace tunefarm {

// Whether other processes can compile a device's next variants while it measures.
enum class CompileAhead : uint8_t {
  kNever,
  kWithDevice,     // each opens the device for itself
  kWithoutDevice,  // each opens a Compiler for the device's compile target
};

// How a card's driver lets processes use it.
enum class CardMode : uint8_t {
  kDefault,    // each may have a context of its own
  kExclusive,  // only one may have a context
  kMps,        // a server runs their kernels in its context, so a fault of one can end them all
};

// A device as its back end lists it.
struct FoundDevice {
  std::string id;         // "opencl:0"
  Descriptor descriptor;  // Its back end is "command" if no kernel can be built for the device.
  std::optional<std::string> uuid;
  CompileAhead compile_ahead = CompileAhead::kNever;
  std::optional<std::string> compile_target;  // for Backend::open_compiler(), with kWithoutDevice
  // Names the physical device's own lock. A device without one computes on the host's CPU.
  std::optional<std::string> lock_name;
  std::optional<std::string> architecture;  // as its vendor's compilers name it, such as "sm_90" or "gfx942"
  CardMode mode = CardMode::kDefault;
  // Identifies a device that has no UUID. Its number cannot, as that changes where a sandbox hides others.
  std::optional<std::string> stable_name;

  [[nodiscard]] bool runs_only_programs() const { return descriptor.backend == kCommandBackend; }
  // Returns an id that means this device to any process of this machine, whichever devices come and go.
  [[nodiscard]] std::string lasting_id() const {
    return uuid ? id.substr(0, id.find(':')) + ":" + *uuid : id;
  }
};

// The devices of one back end.
struct Inventory {
  std::vector<FoundDevice> devices;
  std::optional<std::string> trouble;  // why there are none, or one is left out or runs only programs
};

struct OpenDevice {
  FoundDevice identity;
  std::unique_ptr<Accelerator> accelerator;
};

// Compiles for a kind of device without having one, and leaves the result in the cache of binaries.
class Compiler {
 public:
  virtual ~Compiler() = default;
  // Throws VariantFailure where the plan does not compile, or does not fit a device of these limits.
  virtual Accelerator::Compiled compile(const Plan& plan, const DeviceLimits& limits) = 0;
  // Does the same, and returns the code as a bundle carries it.
  virtual CompiledProgram compile_to_carry(const Plan& plan, const DeviceLimits& limits) = 0;
};

// What a back end gives to a folder that reproduces a trial with a C compiler alone.
struct ReproductionKit {
  struct Source {
    std::string text;
    std::vector<std::string> options;
  };

  std::string subject;       // begins the README's heading: "An OpenCL kernel"
  std::string usage;         // the README's section on running it
  std::string driver_calls;  // C that implements worker/reproduce/folder/host.h
  std::string makefile;
  std::string tables;  // C that ends trial.c
  // Returns a plan's source as one file, with the options for the driver's compiler.
  Source (*standalone_source)(const Plan& plan);
};

// A way of driving devices. A driver takes over signals and may crash, so only a runner calls the methods
// that load one; they throw std::runtime_error with the reason where it is missing or fails.
class Backend {
 public:
  virtual ~Backend() = default;

  // Loads the driver and lists its devices.
  [[nodiscard]] virtual Inventory list_devices() const = 0;
  // Loads the driver and opens a device. `name` is its stable name, or what follows the colon in its lasting
  // id. If `cache` is null, no binary outlives the process.
  [[nodiscard]] virtual OpenDevice open(const std::string& name,
                                        const std::shared_ptr<BinaryCache>& cache) const = 0;
  // Makes a context on a device, and throws if the driver refuses one. `name` is as for open(). The context
  // lasts as long as the process.
  virtual void try_context(const std::string& name) const;
  // Loads the compiler. A back end that gives its devices a compile target must have one.
  [[nodiscard]] virtual std::unique_ptr<Compiler> open_compiler(
      const std::string& target, const std::shared_ptr<BinaryCache>& cache) const;
  // Returns a device to compile for that need not be at hand, or nothing where the name is not one of this
  // back end's architectures.
  [[nodiscard]] virtual std::optional<FoundDevice> find_architecture(const std::string& name) const;
  // Returns the same for the architecture that a device's kernels were compiled for, if this back end has
  // such.
  [[nodiscard]] virtual std::optional<FoundDevice> tuned_architecture(const Descriptor& tuned) const;
  // Returns the tool that watches variants on this back end's devices, or null if there is none.
  [[nodiscard]] virtual std::unique_ptr<DeviceSanitizer> make_sanitizer() const;
  // Returns the value of the traits' `visible_devices_variable` that shows a program only this device, which
  // was listed under this process's environment. It loads no driver, and by default is the UUID.
  [[nodiscard]] virtual std::optional<std::string> visible_name_of(const FoundDevice& device) const;
  // Returns how the UUIDs of its cards' partitions begin, if they differ from cards'. It loads no driver.
  [[nodiscard]] virtual std::optional<std::string> partition_prefix() const;

  // The next three methods are for the supervisor, and load no driver. `caches` is the folder under which all
  // back ends keep compiled code.

  // Returns the folder of this back end's BinaryCache, or nothing if it caches no binaries.
  [[nodiscard]] virtual std::optional<std::filesystem::path> binary_folder(
      const std::filesystem::path& caches) const;
  // Prepares the folders in which the driver itself writes, and returns the NAME=VALUE settings that tell it.
  // Every runner gets those of every back end, since a user's program may load any driver; only the back end
  // of the runner's own device is given `caches`.
  [[nodiscard]] virtual std::vector<std::string> prepare_driver_folders(
      const std::filesystem::path& scratch, const std::optional<std::filesystem::path>& caches) const;
  // Deletes the driver's cache and returns true if a dead runner's last output shows that damage in that
  // cache killed it.
  [[nodiscard]] virtual bool drop_damaged_cache(const std::filesystem::path& caches,
                                                const std::string& last_words) const;

  // Returns what `reproduce` needs, or nothing if it cannot write this back end's trials.
  [[nodiscard]] virtual std::optional<ReproductionKit> reproduction_kit() const;
};

}  // namespace tunefarm
