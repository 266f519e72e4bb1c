#pragma once

#include <Eigen/Core>
#include <functional>

#include "kernels/generator/generator.h"

namespace tunefarm::test {

// Operands on the host, whatever their layout on the device. A vector is a column, a scalar has one element,
// and a batch's matrices lie below each other.
struct Host {
  Sizes sizes;
  std::map<std::string, Eigen::ArrayXXd> values;

  Eigen::ArrayXXd& operator[](const std::string& name) { return values[name]; }
  double operator()(const std::string& name) const { return values.at(name)(0, 0); }
  void set(const std::string& name, double value) { values[name].setConstant(1, 1, value); }
};

// Statements, and what they mean by Eigen and OpenBLAS.
struct Case {
  kernels::Request request;
  std::function<void(Host&)> work_out;
};

// Returns `all`, followed by the built-in problems of these names.
std::vector<Case> builtins(const std::vector<std::string>& names, std::vector<Case> all = {});
// Between them they have every operation, and every way in which statements are packed and split.
std::vector<Case> language_cases();
// Each built-in problem, and each word of their names.
std::vector<Case> builtin_cases();

struct Template {
  std::string name;
  std::string backend;  // where only one has it
  Config choice;        // that selects it in its family
  // The first has the whole space, and the others take turns with it.
  std::vector<Case> forms;
  std::map<std::string, std::string> blocks;  // for each size, as a product of parameters and numbers
  std::string device_type = "gpu";            // whose space is checked, on whatever device is here
};
std::vector<Template> templates();

}  // namespace tunefarm::test
