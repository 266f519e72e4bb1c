#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/axis.h"
#include "problem/device_need.h"

namespace tunefarm {

struct Problem;

// A Triton kernel or a PyTorch callable, as a problem file's [tensors] gives it. The Python package writes
// that table, and its adapter holds the tensors on the device; docs/architecture.md has the requests between
// them.
struct TensorProgram {
  // How the program is called at one size.
  struct Call {
    Sizes sizes;
    std::string file;                          // describes its arguments and launches
    std::optional<std::string> contents_file;  // has the tensors that travel by value
    // Calls that have the same text here compile a configuration to the same program.
    std::string specialization;
    std::shared_ptr<const Table> configurations;  // those that may be tried; null where all may
    // Without a reference, these run in this order until most of them agree on the outputs.
    std::vector<Config> voters;
    std::map<std::string, std::string> inputs;  // what each tensor holds, in words
  };

  DeviceNeed device;
  std::string python;
  std::string adapter_file;                     // a zip file that Python runs
  std::string subject_file;                     // the kernel or the callable, for the adapter
  std::map<std::string, std::string> packages;  // the versions of Triton and PyTorch where it was written
  bool is_kernel = false;                       // it is one Triton kernel, and not any callable
  bool is_interpreted = false;                  // it runs in Triton's interpreter
  // An interpreted kernel is also compiled for this architecture, if one is named.
  std::optional<std::string> architecture;
  bool has_reference_function = false;
  std::vector<Call> calls;

  [[nodiscard]] bool is_compiled_ahead() const { return is_kernel && (!is_interpreted || architecture); }
  // Both return the call at these sizes. If there is none, the first returns null and the second throws
  // InputError.
  [[nodiscard]] const Call* find_call(const Sizes& sizes) const;
  [[nodiscard]] const Call& call_at(const Sizes& sizes) const;
  // Returns the paths of the files that decide a trial at these sizes.
  [[nodiscard]] std::vector<std::string> files_at(const Sizes& sizes) const;
};

// Sets the problem's kind, source hash and verification from [tensors]. Its sizes and parameters must have
// been read. Throws InputError.
void read_tensor_program(const Field& table, Problem& problem);

}  // namespace tunefarm
