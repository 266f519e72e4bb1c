#pragma once

#include <string>
#include <vector>

#include "tests/cuda/cubin.h"

namespace standin {

struct NameExpression {
  std::string expression;
  std::string lowered;
};

// Rewrites the few things in CUDA source that emulation.h cannot reach with macros. Lines keep their numbers.
std::string for_host(std::string source);

// The tables standin_kernels and standin_variables, in the cubin's order.
std::string export_tables(const Cubin& cubin, const std::vector<NameExpression>& names);

// Whether the host has a real header of this name, to be used in place of one that was given in memory.
bool host_has_header(const std::string& name);

}  // namespace standin
