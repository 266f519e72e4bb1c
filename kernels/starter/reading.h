#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/element.h"
#include "problem/source.h"

// What a kernel's source tells about the problem that would tune it. It is read by its tokens, with no
// compiler, so this is a good guess and no more.
namespace tunefarm::starter {

struct Formal {
  std::string name;
  std::string type_name;
  std::optional<ElementType> type;  // nothing for one that is not known, such as a struct
  size_t lanes = 1;                 // of a vector type
  bool is_pointer = false;
  bool is_constant = false;
  bool is_local = false;
};

struct Signature {
  std::string name;
  std::vector<std::string> template_parameters;
  std::vector<Formal> formals;
  size_t dimensions = 1;
  std::vector<std::string> required_group;  // its sides, as expressions
  std::vector<std::string> tokens;
};

// A name that the source uses, and leaves to others to define.
struct Knob {
  enum class Kind : uint8_t { kNumber, kSwitch, kType };

  std::string name;
  Kind kind = Kind::kNumber;
  std::string fallback;  // that an #ifndef gives it
};

struct Reading {
  std::vector<Signature> kernels;
  std::vector<Knob> knobs;
  std::vector<std::string> only_tested;  // by #ifdef, so that no value turns them off
  bool has_dynamic_shared_memory = false;
};

Reading read_kernels(const Source& source);

}  // namespace tunefarm::starter
