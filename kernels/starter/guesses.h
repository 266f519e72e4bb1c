#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/starter/polynomial.h"
#include "kernels/starter/reading.h"
#include "problem/problem.h"

namespace tunefarm::starter {

// A problem for one kernel, as far as its source shows it.
struct Guesses {
  struct Size {
    std::string name;
    int64_t value;
    bool is_large = false;  // it has the value that all long dimensions share
    bool is_macro = false;  // it reaches the kernel through [defines]
  };
  struct Parameter {
    std::string name;
    std::vector<std::string> values;  // in TOML, with the default first
    std::string remark;
  };
  struct Argument {
    std::string name;
    Type type;
    Access access = Access::kScalar;
    std::string value;         // of a scalar, in TOML
    bool is_required = false;  // that value is only for tuning
    Polynomial count;
    bool is_unsure = false;     // not all of its indices could be followed
    bool is_corrected = false;  // a device has shown the first count to be too small
    std::string fill;           // in TOML; empty for the default
    bool is_symbol = false;     // it is a __constant__ array, and no formal parameter

    [[nodiscard]] bool is_global_buffer() const {
      return access != Access::kScalar && access != Access::kLocal;
    }
    // Random integers seldom mean anything to a kernel: as offsets or counts, they can leave it with no work.
    [[nodiscard]] bool needs_contents() const {
      return is_global_buffer() && access != Access::kWrite && type.is_integer();
    }
  };
  struct Launch {
    std::string kernel;
    std::vector<std::string> arguments;
    std::vector<std::pair<std::string, std::string>> constants;  // symbols, and their arguments
    std::vector<Polynomial> local;                               // empty where the driver chooses
    std::vector<Polynomial> global;
    std::optional<Polynomial> shared_memory;
  };

  Dialect dialect;
  std::string kernel;
  size_t kernels_in_source;
  std::vector<Size> sizes;
  std::vector<Parameter> parameters;
  std::vector<std::string> only_tested;
  std::vector<Argument> arguments;
  Launch launch;
  std::optional<Launch> reference;            // without one, the default configuration stands in
  std::vector<std::string> constant_outputs;  // these are meant not to depend on the inputs
  std::vector<Polynomial> work;               // how often the kernel reaches memory, at each place in it

  // Returns the sizes, and the defaults of the numeric parameters.
  [[nodiscard]] std::map<std::string, int64_t> values() const;
  // Gives the large sizes the greatest power of two with which a launch has about so many work-items at most,
  // and its buffers and loops are in proportion.
  void scale_to(double items);
};

Guesses guess_problem(const Reading& reading, Dialect dialect, Effort& effort);

}  // namespace tunefarm::starter
