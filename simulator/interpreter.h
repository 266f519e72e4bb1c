#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>

#include "simulator/trace.h"

// Oclgrind, as the plugin offers it. That is a library of its own, so that tunefarm starts without Oclgrind.
namespace tunefarm::sim {

class Fault : public std::runtime_error {
 public:
  enum class Kind : uint8_t { kCompiling, kMisuse, kUnsupported, kTooLong };
  Fault(Kind of_kind, const std::string& cause, uint64_t of_one_item = 0)
      : std::runtime_error(cause), kind(of_kind), longest_item(of_one_item) {}

  Kind kind;
  uint64_t longest_item;  // of kTooLong: the instructions of the item that was running
};

using Extent = std::array<size_t, 3>;
inline size_t volume_of(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

struct Call {
  struct Buffer {
    std::string name;
    std::span<char> bytes;
    size_t element_bytes;
    bool is_read_only;
  };
  // By the kernel's parameter: a scalar's bytes, the index of a buffer, or the bytes of local memory.
  struct Argument {
    std::string scalar;
    size_t number = 0;
  };

  std::vector<Buffer> buffers;
  std::vector<Argument> arguments;
  unsigned dimensions = 1;
  Extent groups{1, 1, 1};
  Extent items{1, 1, 1};  // of a group
};

// Runs single groups of a launch, in warps, and skips through long loops. Groups are numbered in the order in
// which a GPU starts them.
class Tracer {
 public:
  virtual ~Tracer() = default;
  // Throws a Fault beyond the limit of instructions.
  virtual GroupTrace whole(size_t group, uint64_t limit) = 0;
  // Its first item alone, and of that only the start where the limit is reached.
  virtual GroupTrace first_item(size_t group, uint64_t limit) = 0;
};

class Kernel {
 public:
  struct Parameter {
    std::string name;
    std::string type;
    Region region;
    size_t bytes;  // of a scalar
  };
  struct Facts {
    std::vector<Parameter> parameters;
    size_t local_bytes = 0;  // without its arguments'
    Extent required_items{};
    Code code;
  };

  virtual ~Kernel() = default;
  [[nodiscard]] virtual const Facts& facts() const = 0;
  // Runs every item, and returns the instructions. Throws a Fault for a stray access, a barrier that not all
  // reach, or a race; and as soon as it is clear that the limit will not do.
  virtual uint64_t run(const Call& call, uint64_t limit, bool heeds_races) = 0;
  // The buffers are as before when it returns. With `has_real_inputs`, a stray access is a Fault.
  virtual void trace(const Call& call, size_t warp, bool has_real_inputs,
                     const std::function<void(Tracer&)>& job) = 0;
};

class Program {
 public:
  virtual ~Program() = default;
  [[nodiscard]] virtual std::vector<std::string> kernel_names() const = 0;
  // It lives as long as the program. Throws a Fault.
  virtual Kernel& kernel(const std::string& name) = 0;
};

}  // namespace tunefarm::sim

// The caller owns the program. Throws a Fault.
extern "C" tunefarm::sim::Program* tunefarm_sim_compile(const char* source, const char* options);
