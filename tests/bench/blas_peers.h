#pragma once

#include <functional>
#include <map>
#include <string>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

// The OpenCL libraries' c = a*b for square, row-major matrices. Each call waits for its result.
namespace tunefarm::bench {

struct SquareProduct {
  cl_command_queue queue;
  size_t side;
  bool is_float64;
  cl_mem a;
  cl_mem b;
  cl_mem c;
};

// `tuned` has the parameters of its Xgemm kernel; without them it takes those that it ships with.
std::function<void()> by_clblast(const SquareProduct& product, const std::map<std::string, size_t>& tuned);
std::function<void()> by_viennacl(const SquareProduct& product);

}  // namespace tunefarm::bench
