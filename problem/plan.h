#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/descriptor.h"
#include "problem/problem.h"

namespace tunefarm {

// A set of contents for a problem's input buffers.
enum class Inputs : uint8_t {
  kUsual,    // those on which trials are measured
  kRedrawn,  // others of the same kind and range
  // These three are only for buffers whose range the problem does not state.
  kLarger,
  kSmaller,
  kZeros,
  kFresh,  // new ones at each run, whose outputs are not known; see FreshContents
};

// An Argument with its expressions evaluated.
struct BoundArgument {
  struct TensorMap {
    std::vector<size_t> shape;
    std::vector<size_t> strides;
    std::vector<size_t> box;
    size_t swizzle = 0;
    size_t l2_promotion = 0;
    size_t offset = 0;
  };

  const Argument* spec = nullptr;
  size_t count = 1;
  WideNumber low = 0;
  WideNumber high = 0;
  WideNumber step = 0;
  std::optional<std::string> file;
  std::optional<std::string> expected_file;
  double rtol = 0;
  std::optional<double> atol;
  std::optional<TensorMap> map;
  Inputs inputs = Inputs::kUsual;     // which of its contents it holds
  Inputs judged_on = Inputs::kUsual;  // of an output: the inputs for which its tolerance was widened

  [[nodiscard]] const ElementTraits& traits() const { return traits_of(spec->type); }
  [[nodiscard]] size_t bytes() const { return count * traits().bytes; }
  // Stores a scalar's bytes(), with the number in each lane.
  void store_scalar(WideNumber number, char* to) const {
    for (size_t lane = 0; lane < count; ++lane) traits().store(number, to + lane * traits().bytes);
  }
  // Returns whether this output is wrong only where it is far off, as its inputs have another range.
  [[nodiscard]] bool is_judged_roughly() const {
    return judged_on != Inputs::kUsual && judged_on != Inputs::kRedrawn;
  }
  // Returns whether this output is checked against the reference's result, and not against a file.
  [[nodiscard]] bool is_of_reference() const { return spec->is_checked() && !expected_file; }
};

// A Launch with its expressions evaluated.
struct BoundLaunch {
  const Launch* spec = nullptr;
  size_t index = 0;            // among the problem's launches, or the reference's
  std::vector<size_t> local;   // empty: the driver chooses
  std::vector<size_t> global;  // work-items
  std::vector<size_t> cluster;
};

// A problem with every expression evaluated for one size, configuration and device. It points into the
// problem, which must outlive it.
struct Plan {
  const Source* source = nullptr;  // only of kernels
  std::string macros;              // #define lines that precede the source
  std::string options;
  std::vector<BoundArgument> arguments;
  std::vector<BoundLaunch> launches;  // without those that have nothing to do
  Method method;
  Config config;
  std::vector<std::string> metrics;  // those that the back end measures beside the time
  // These are the expanded command lines of a problem that has commands.
  std::vector<std::string> build;
  std::vector<std::string> run;
};

// Plans one configuration. This and the functions below throw InputError for an expression that fails or
// gives an unusable value.
Plan plan_variant(const Problem& problem, const Sizes& sizes, const Config& config, const Descriptor& device);
// Plans the reference. It may share its file with the kernel, so it is compiled with the macros of
// `baseline`.
Plan plan_reference(const Problem& problem, const Sizes& sizes, const Config& baseline,
                    const Descriptor& device);
// Returns the hash of all that decides a trial's result, and of nothing else.
std::string trial_key(const Problem& problem, const Sizes& sizes, const Config& config,
                      const Descriptor& device);
// Returns the trial key of a variant that is already planned.
std::string plan_key(const Problem& problem, const Sizes& sizes, const Plan& plan, const Descriptor& device);
// Returns whether the constraints exclude the configuration at these sizes.
bool is_excluded_at(const Problem& problem, const Sizes& sizes, const Config& config,
                    const Descriptor& device);
// Returns the sizes at which a finalist is checked: the tuned size and the verification sizes, less those
// that the constraints exclude. They are padded to the variant's multiples, unless buffers come from files.
std::vector<Sizes> allowed_check_sizes(const Problem& problem, const Sizes& tuned, const Config& config,
                                       const Descriptor& device);
// Evaluates all that the baseline needs at every size, so that a mistake shows before any trial.
void require_plannable(const Problem& problem, const Sizes& tuned, const Config& baseline,
                       const Descriptor& device);

}  // namespace tunefarm
