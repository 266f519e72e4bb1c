#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/element.h"
#include "problem/source.h"

// Extracts from a kernel's source what a problem file needs to tune it. It works on tokens, with no compiler,
// so the results are heuristic.
namespace tunefarm::starter {

// A formal parameter of a kernel.
struct Formal {
  std::string name;
  std::string type_name;
  std::optional<ElementType> type;  // nullopt for an unknown type, such as a struct
  size_t lanes = 1;                 // the width of a vector type
  bool is_pointer = false;
  bool is_constant = false;
  bool is_local = false;
};

// A kernel that the source defines.
struct Signature {
  std::string name;
  std::vector<std::string> template_parameters;  // the arguments to instantiate it with
  std::vector<Formal> formals;
  size_t dimensions = 1;                    // of the grid, judging by the indices that it uses
  std::vector<std::string> required_group;  // the dimensions of reqd_work_group_size, as expressions
  std::vector<std::string> tokens;          // its declaration and body
};

// A candidate tuning parameter: a name that the source uses, but leaves undefined or only gives a default.
struct Knob {
  enum class Kind : uint8_t { kNumber, kSwitch, kType };

  std::string name;
  Kind kind = Kind::kNumber;
  std::optional<std::string> fallback;  // the default from an #ifndef block
};

// All that was found in one source.
struct Reading {
  std::vector<Signature> kernels;
  std::vector<Knob> knobs;
  // These macros are only tested for being defined, as by #ifdef, so no value turns them off.
  std::vector<std::string> only_tested;
  bool has_dynamic_shared_memory = false;
};

Reading read_kernels(const Source& source);

}  // namespace tunefarm::starter
