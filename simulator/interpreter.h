#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>

#include "common/assurance.h"
#include "simulator/trace.h"

// The interface to the OpenCL interpreter, Oclgrind. A plugin that is loaded on demand implements it, so that
// tunefarm starts without Oclgrind.
namespace tunefarm::sim {

// An error in compiling or interpreting a kernel.
class Fault : public std::runtime_error {
 public:
  // kMisuse is a bug in the kernel, such as a data race. kUnsupported is code that Oclgrind cannot run.
  // kTooLong means that the instruction limit does not suffice.
  enum class Kind : uint8_t { kCompiling, kMisuse, kUnsupported, kTooLong };
  Fault(Kind of_kind, const std::string& cause, uint64_t of_one_item = 0)
      : std::runtime_error(cause), kind(of_kind), longest_item(of_one_item) {}
  Fault(Hazard found, const std::string& cause) : Fault(Kind::kMisuse, cause) { hazard = found; }

  Kind kind;
  std::optional<Hazard> hazard;  // of a misuse that a problem can allow
  uint64_t longest_item;         // for kTooLong: the running item's instructions since its last barrier, or 0
};

using Extent = std::array<size_t, 3>;
inline size_t volume_of(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

// The arguments and the geometry of one kernel launch.
struct Call {
  struct Buffer {
    std::string name;
    std::span<char> bytes;
    size_t element_bytes;
    bool is_read_only;
  };
  // The value of one kernel parameter. A scalar has its bytes in `scalar`. Otherwise `number` is an index
  // into `buffers`, or a size of local memory in bytes.
  struct Argument {
    std::string scalar;
    size_t number = 0;
  };

  std::vector<Buffer> buffers;
  std::vector<Argument> arguments;
  unsigned dimensions = 1;
  Extent groups{1, 1, 1};
  Extent items{1, 1, 1};  // the size of a work-group
};

// How Kernel::run() checks a launch.
struct Checks {
  // Only the most telling work-groups run: the last, the first, its neighbours, the other corners, and so on.
  struct Excerpt {
    size_t min_groups;      // which may take a quarter of the limit; one runs in any case
    uint64_t instructions;  // within which further groups are to end
  };

  uint64_t limit;  // of interpreted instructions
  std::set<Hazard> ignored;
  std::optional<Excerpt> excerpt;
};

// How much of a launch was interpreted.
struct Interpreted {
  uint64_t instructions = 0;
  size_t groups = 0;
};

// What a program is compiled for. Only a program for timing can be traced.
enum class Purpose : uint8_t { kTiming, kSanitizing };

// Traces single work-groups of a launch, warp by warp, and skips most iterations of long loops. Groups are
// numbered in the order in which a GPU starts them.
class Tracer {
 public:
  virtual ~Tracer() = default;
  // Traces every item of a group. Throws a Fault if that takes more than `limit` instructions.
  virtual GroupTrace whole(size_t group, uint64_t limit) = 0;
  // Traces only the first item of a group. If it exceeds `limit`, returns the trace so far with is_whole
  // false.
  virtual GroupTrace first_item(size_t group, uint64_t limit) = 0;
};

// A compiled kernel that can be run or traced.
class Kernel {
 public:
  struct Parameter {
    std::string name;
    std::string type;
    Region region;
    size_t bytes;  // of a scalar
  };
  // What is known of the kernel without running it.
  struct Facts {
    std::vector<Parameter> parameters;
    size_t local_bytes = 0;   // local memory that it declares, excluding its arguments
    Extent required_items{};  // from reqd_work_group_size; zeros if it has none
    Code code;
  };

  virtual ~Kernel() = default;
  [[nodiscard]] virtual const Facts& facts() const = 0;
  // Runs the launch. Throws a Fault for an out-of-bounds access, a data race, a barrier that not all items
  // reach, or a result that depends on unset local memory. It also throws as soon as it is clear that the
  // launch would exceed the limit.
  virtual Interpreted run(const Call& call, const Checks& checks) = 0;
  // Calls `job` with a tracer for warps of `warp` lanes, and then restores the buffers. With
  // `has_real_inputs`, an out-of-bounds access is a Fault, until the tracer first skips iterations or runs an
  // item alone.
  virtual void trace(const Call& call, size_t warp, bool has_real_inputs,
                     const std::function<void(Tracer&)>& job) = 0;
};

// A compiled OpenCL program.
class Program {
 public:
  virtual ~Program() = default;
  [[nodiscard]] virtual std::vector<std::string> kernel_names() const = 0;
  // Returns the named kernel, which lives as long as the program. Throws a Fault if Oclgrind cannot run it.
  virtual Kernel& kernel(const std::string& name) = 0;
};

}  // namespace tunefarm::sim

// The plugin's entry point, which compiles OpenCL source. The caller owns the result. Throws a Fault.
extern "C" tunefarm::sim::Program* tunefarm_sim_compile(const char* source, const char* options,
                                                        tunefarm::sim::Purpose purpose);
