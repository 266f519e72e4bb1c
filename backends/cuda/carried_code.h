#pragma once

#include <memory>
#include <span>

#include "backends/cuda/architecture.h"
#include "backends/cuda/cubin.h"
#include "common/compiled_program.h"

// The cubins that a bundle carries.
namespace tunefarm::cuda {

// Returns what NVRTC has made of a plan, as a bundle carries it. `compiler` is the label of a Compiler.
CompiledProgram to_carry(const Plan& plan, const Compilation& made, const std::string& compiler);

// The programs of one bundle's problem that a GPU can load. They must outlive it.
class CarriedCode {
 public:
  CarriedCode(std::span<const CompiledProgram> programs, const Target& target);

  // Returns the label of the compiler that has made code for this very GPU, if there is such code.
  [[nodiscard]] std::optional<std::string> compiler_label() const;
  // Returns a plan's program for the latest architecture that has one, or null.
  [[nodiscard]] const CompiledProgram* find(const Plan& plan) const;
  // Returns whether a program is for this very GPU, and not for an earlier one of its major version.
  [[nodiscard]] bool is_native(const CompiledProgram& program) const;

 private:
  int capability_;
  std::vector<const CompiledProgram*> programs_;  // the latest architecture first
};

// Unpacks the program that CarriedCode has found for a plan. Throws InputError if it is damaged.
std::shared_ptr<const Cubin> unpacked(const CompiledProgram& program, const Plan& plan);

}  // namespace tunefarm::cuda
