#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "problem/plan.h"

namespace tunefarm::opencl {

// Returns the element type of a built-in name such as "float4*" or "unsigned int", or null for any other.
const ElementTraits* element_of(std::string name);

// Finds the element types behind the typedefs of a plan's source. A driver reports a parameter's type only as
// it is written, and asking its compiler for more would take a second build.
class Typedefs {
 public:
  using Elements = std::vector<const ElementTraits*>;

  // The plan must outlive it. The source is read only at the first question.
  explicit Typedefs(const Plan& plan) : plan_(plan) {}

  // Returns what a parameter's type, such as "real*", stands for. There are several where that depends on the
  // compiler's own macros, and none where it may be a struct or is unknown.
  Elements elements_of(const std::string& type);

 private:
  const Plan& plan_;
  std::optional<std::map<std::string, Elements>> elements_;
};

}  // namespace tunefarm::opencl
