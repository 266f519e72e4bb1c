#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "common/axis.h"
#include "common/element.h"
#include "common/expression/expression.h"
#include "common/objective.h"
#include "common/profile.h"
#include "problem/commands.h"
#include "problem/files.h"
#include "problem/source.h"
#include "problem/tensor_program.h"

namespace tunefarm {

namespace hlo {
struct Graph;
}

constexpr size_t kLongestProblemName = 200;
constexpr size_t kMaxParameters = 256;
constexpr size_t kMaxValues = 10'000;  // of one parameter
constexpr size_t kMaxSizes = 1'000;    // to tune at, and to verify at
constexpr int64_t kMaxLanes = 16;      // of a vector that is passed by value

// What kind of argument it is and, for a buffer, how kernels use it.
enum class Access : uint8_t { kScalar, kRead, kWrite, kReadWrite, kScratch, kLocal, kStruct, kTensorMap };
// How a buffer's contents are set before a run.
enum class Fill : uint8_t { kPoison, kConstant, kRandom, kPermutation, kFile };

struct NamedExpression {
  std::string name;
  Expression expression;
};

// A scalar, buffer, local array, struct or tensor map, as the problem file declares it.
struct Argument {
  struct Part {
    size_t argument;    // its index in Problem::arguments
    size_t offset = 0;  // in a struct
  };
  // Describes a tensor map. In each list, the fastest-varying dimension comes first.
  struct TensorMap {
    std::vector<Expression> shape;
    std::vector<Expression> strides;  // in bytes, from the second dimension on; none for a dense tensor
    std::vector<Expression> box;
    Expression swizzle;
    Expression l2_promotion;
    std::optional<Expression> offset;  // in bytes from the buffer's start
    std::optional<Expression> when;    // where this fails, the kernel gets zeros in place of a map
  };

  std::string name;
  Place place;
  ElementType type = ElementType::kFloat32;
  Access access = Access::kScalar;
  Expression count;  // of elements; for a scalar, its lanes if it is a vector
  Fill fill = Fill::kPoison;
  // `low` is a scalar's value or a constant fill. A random fill lies between `low` and `high`.
  Expression low;
  Expression high;
  std::optional<Expression> step;  // a random fill's values are `low` plus whole multiples of this
  bool has_either_sign = false;    // each value of a random fill is negated at random
  bool is_required = false;        // a scalar's value is only for tuning; an application gives its own
  std::optional<TextTemplate> file;
  std::optional<TextTemplate> second_file;  // other contents, which go with the second expected files
  bool has_default_range = false;           // its fill is random, and the problem states no range
  bool is_kept = false;                     // its contents are never varied

  // These say how an output is verified.
  std::optional<TextTemplate> expected_file;
  std::optional<TextTemplate> second_expected_file;
  std::optional<Expression> rtol;
  std::optional<Expression> atol;
  bool is_unchecked = false;
  bool is_constant = false;  // it is meant not to depend on the inputs, or not to change

  // A struct or a tensor map is `count` bytes that are made of other arguments: its members, or its buffer.
  std::vector<Part> parts;
  size_t alignment = 1;  // of a struct
  size_t depth = 0;      // how many levels of structs are nested in it
  std::optional<TensorMap> map;

  [[nodiscard]] size_t lanes() const {
    return access == Access::kScalar ? static_cast<size_t>(std::max<int64_t>(count.whole_number({}, 0), 1))
                                     : 1;
  }
  [[nodiscard]] bool is_output() const { return access == Access::kWrite || access == Access::kReadWrite; }
  [[nodiscard]] bool is_checked() const { return is_output() && !is_unchecked; }
  [[nodiscard]] bool is_buffer() const { return Access::kRead <= access && access <= Access::kScratch; }
  [[nodiscard]] bool is_input() const { return access == Access::kRead || access == Access::kReadWrite; }
  // Returns whether it is an input whose contents may be replaced by others of their kind. Integers from a
  // file may be indices or counts, and so stay as they are.
  [[nodiscard]] bool may_vary() const {
    const bool is_drawn = fill == Fill::kRandom || fill == Fill::kPermutation;
    return is_input() && !is_kept && (is_drawn || (fill == Fill::kFile && traits_of(type).is_floating_point));
  }
  // Returns whether it is an input or an output: a buffer that is the same for every configuration.
  [[nodiscard]] bool is_shared() const { return is_buffer() && access != Access::kScratch; }
};

// One launch of a kernel, as the problem file declares it.
struct Launch {
  std::string kernel;
  Place place;                     // of its argument list
  std::vector<size_t> arguments;   // indices in Problem::arguments
  std::vector<Expression> local;   // empty: the driver chooses
  std::vector<Expression> extent;  // work-groups, or work-items that are rounded up to whole groups
  bool extent_in_groups = true;
  std::optional<Expression> when;
  std::vector<Expression> cluster;                        // in work-groups; empty for none
  std::vector<std::pair<std::string, size_t>> constants;  // symbols, and the arguments that they are set to
  std::vector<size_t> uses;  // each argument that it takes, also as a constant or a part of another, once
};

// A configuration that the problem file spells out, perhaps only in part.
struct Preset {
  Place place;
  std::vector<NamedExpression> values;
  std::optional<Expression> when;
  bool is_hint = false;  // values that do not fit the space are dropped without an error
};

// What the command line changes in a problem.
struct ProblemOverrides {
  std::vector<Sizes> sizes;  // each replaces values of the main size
  bool verify = true;
  bool reads_data = true;  // if false, .npy files are skipped: it can be launched, but not tuned
  Method method;
};

// Functions that stay in the process which started the campaign, and which its runners call.
struct Callbacks {
  std::string identity;       // It changes whenever the functions might answer otherwise.
  std::vector<size_t> shown;  // the indices of the buffers that the process sees after each checked run
  bool verifies = false;      // What it says of those buffers is the check of the outputs.
  bool scores = false;        // It gives the objective's value.
};

// Kernels in one back end's language, and how they are built and launched.
struct KernelSpec {
  std::string backend;
  Source source;
  std::vector<TextTemplate> options;
  std::vector<NamedExpression> defines;
  std::vector<Launch> launches;  // at least one
  Source reference_source;
  std::vector<Launch> reference_launches;  // none where there is no reference
  std::optional<size_t> samples;           // of each trial; without it, as many as the noise calls for
  bool measures_energy = false;            // whatever the objective
  std::optional<Callbacks> callbacks;
  // This is set where an argument's contents cannot be made. The kernels then compile, but cannot run.
  std::optional<std::string> why_no_data;
};

// An HLO module whose layouts are tuned. Its parameters depend on the device.
struct ModuleSpec {
  std::shared_ptr<const hlo::Graph> graph;
};

// A space with nothing to run, which can only be counted and replayed.
struct SpaceSpec {
  std::string why_no_source;
  std::shared_ptr<const Table> recorded;  // where set, no other configurations are valid
};

// Makes one visitor of a lambda for each kind of problem, so that the compiler names a missing kind.
template <class... Cases>
struct ByKind : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
ByKind(Cases...) -> ByKind<Cases...>;

// What is tuned, with its parameters and sizes.
struct Problem {
  std::variant<SpaceSpec, KernelSpec, Commands, TensorProgram, ModuleSpec> kind;
  std::string name;  // with its method's suffix
  std::string hash;  // of its files and overrides
  ProblemFiles files;
  ProblemOverrides overrides;
  Objective objective = Objective::time();
  std::vector<std::string> warnings;  // about what its file says and has no effect

  std::vector<Argument> arguments;
  SourceHash source_hash;   // of the kernels' source, the commands and their files, or the module
  std::string recipe_hash;  // of how the source is built and launched
  std::string rules_hash;   // as in a Verification

  Sizes main_size;
  std::vector<Sizes> sizes;  // to tune at
  std::vector<NamedExpression> parameters;
  std::vector<Expression> constraints;
  // For some sizes, what a variant needs them to be a multiple of. Each is among the constraints too.
  std::vector<NamedExpression> multiples;
  std::optional<Preset> default_config;
  std::vector<Preset> starts;
  std::optional<Expression> flops;
  std::optional<Expression> bytes;

  bool verified = false;             // whether outputs are compared with anything
  std::vector<Sizes> verify_sizes;   // each replaces values of the tuned size
  std::set<Hazard> allowed_hazards;  // a sanitizer's findings that do not count

  // Each of these five returns null for a problem of another kind.
  [[nodiscard]] const KernelSpec* kernel() const { return std::get_if<KernelSpec>(&kind); }
  [[nodiscard]] const Commands* commands() const { return std::get_if<Commands>(&kind); }
  [[nodiscard]] const TensorProgram* tensors() const { return std::get_if<TensorProgram>(&kind); }
  [[nodiscard]] const ModuleSpec* module() const { return std::get_if<ModuleSpec>(&kind); }
  [[nodiscard]] const SpaceSpec* space_only() const { return std::get_if<SpaceSpec>(&kind); }

  // Returns null unless it is a kernel's problem that has callbacks.
  [[nodiscard]] const Callbacks* callbacks() const {
    return kernel() != nullptr && kernel()->callbacks ? &*kernel()->callbacks : nullptr;
  }
  // Returns whether it can be checked only at the sizes that it names, as files and callbacks know no others.
  [[nodiscard]] bool is_tied_to_named_sizes() const;

  // Returns the hardware that it needs if it runs a user's programs, and null otherwise.
  [[nodiscard]] const DeviceNeed* device_need() const;
  [[nodiscard]] bool runs_programs() const { return device_need() != nullptr; }
  // Returns whether a worker's compilers, if it has any, can build its variants ahead of their trials.
  [[nodiscard]] bool is_compiled_ahead() const;
  // Returns the back end of the devices that can tune it.
  [[nodiscard]] std::string backend() const;
  // Returns why the device cannot tune it, if it cannot. A replay must also have recorded its parameters.
  [[nodiscard]] std::optional<std::string> why_not_on(const Descriptor& device) const;
  // Returns the launches of its kernels, or of their reference. Other kinds have none.
  [[nodiscard]] std::span<const Launch> launches() const;
  [[nodiscard]] std::span<const Launch> reference_launches() const;
  // Returns whether it has a reference to run, even if it was loaded without verification.
  [[nodiscard]] bool has_reference() const;
  // Returns whether the reference is the tuned code itself, with the default configuration's values.
  [[nodiscard]] bool is_own_reference() const;
  // Returns what a stored hash takes from the reference's source, if it takes anything.
  [[nodiscard]] std::optional<std::string> reference_hash() const;

  [[nodiscard]] bool ranks_by_time() const { return objective.is_time(); }
  // Throws InputError unless a parameter can have this value: as a macro, or as a command's argument.
  void check_parameter_value(const Value& value, const Place& place) const;
  // Returns the tuned size, then each other size at which a finalist is checked.
  [[nodiscard]] std::vector<Sizes> sizes_to_check(const Sizes& tuned) const;
  // Returns what the variant needs each size to be a multiple of. Throws InputError.
  [[nodiscard]] Sizes multiples_of(const Config& config, const Scope& device) const;
};

// Reads a problem file, a T1 file, a recording or an HLO module, and every file that it needs. Throws
// InputError.
Problem load_problem(ProblemFiles files, const ProblemOverrides& overrides = {});

// Returns `base` with the values of `changes`. Throws InputError, at `place`, for a name that `base` lacks.
Sizes with_changes(Sizes base, const Sizes& changes, const Place& place);

// Returns each size rounded up to its multiple, where it has one. Throws InputError on overflow.
Sizes padded_to(Sizes sizes, const Sizes& multiples);

// Returns the Manhattan distance between the natural logarithms of 1 + size, over the names in `from`. A name
// that `to` lacks counts as 1.
double distance_between(const Sizes& from, const Sizes& to);

// Returns the names that expressions see: the device's properties, the sizes and the parameters.
Scope scope_of(const Sizes& sizes, const Config& config = {}, Scope device = {});

// Throws InputError unless the value can stand in a #define as it is.
void check_macro_value(const Value& value, const Place& place);

}  // namespace tunefarm
