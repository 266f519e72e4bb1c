#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/descriptor.h"
#include "problem/problem.h"

namespace tunefarm {

struct BoundArgument {
  struct TensorMap {
    std::vector<size_t> shape;
    std::vector<size_t> strides;
    std::vector<size_t> box;
    size_t swizzle = 0;
    size_t l2_promotion = 0;
  };

  const Argument* spec = nullptr;
  size_t count = 1;
  WideNumber low = 0;
  WideNumber high = 0;
  WideNumber step = 0;
  std::string file;
  std::string expected_file;
  double rtol = 0;
  std::optional<double> atol;
  std::optional<TensorMap> map;

  [[nodiscard]] const ElementTraits& traits() const { return traits_of(spec->type); }
  [[nodiscard]] size_t bytes() const { return count * traits().bytes; }
  // Whether the reference says what it must hold.
  [[nodiscard]] bool is_of_reference() const { return spec->is_checked() && expected_file.empty(); }
};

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
  const Source* source = nullptr;
  std::string macros;  // #define lines that precede the source
  std::string options;
  std::vector<BoundArgument> arguments;
  std::vector<BoundLaunch> launches;  // without those that have nothing to do
  Method method;
  // Of a problem that has commands.
  std::vector<std::string> build;
  std::vector<std::string> run;
};

// These functions throw InputError for an expression that fails or gives an unusable value.
Plan plan_variant(const Problem& problem, const Sizes& sizes, const Config& config, const Descriptor& device);
// The reference may share its file with the kernel, so it is compiled with the macros of `baseline`.
Plan plan_reference(const Problem& problem, const Sizes& sizes, const Config& baseline,
                    const Descriptor& device);
// The hash of all that decides a trial's result, and of nothing else.
std::string trial_key(const Problem& problem, const Sizes& sizes, const Config& config,
                      const Descriptor& device);
std::string plan_key(const Problem& problem, const Sizes& sizes, const Plan& plan, const Descriptor& device);
// The sizes at which a finalist is checked: the tuned one, and the others, padded to its multiples, at which
// the constraints allow it.
std::vector<Sizes> allowed_check_sizes(const Problem& problem, const Sizes& tuned, const Config& config,
                                       const Descriptor& device);
// Evaluates all that the baseline needs at every size, so that a mistake shows before any trial.
void check_plans(const Problem& problem, const Sizes& tuned, const Config& baseline,
                 const Descriptor& device);

}  // namespace tunefarm
