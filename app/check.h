#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/problem_argument.h"
#include "app/store_options.h"
#include "worker/supervisor/compile_check.h"

namespace tunefarm::app {

struct CheckOptions {
  ProblemArgument problem;
  std::vector<std::string> sizes;
  std::vector<std::string> architectures;
  std::vector<std::string> devices;
  uint64_t sample = 20;
  bool all = false;
  uint64_t seed = 0;
  std::optional<uint32_t> compilers;
  std::string compile_timeout = "60s";
  StoreOptions store;
};

// What compiling a problem for one device or architecture has shown.
struct CheckedTarget {
  std::string problem;
  Sizes sizes;
  Descriptor device;
  std::optional<Outcome> reference;
  std::vector<CompileCheck::Finding> variants;

  // Returns whether the reference and at least one variant compile and fit, and no variant fails except by
  // exceeding the device's limits, which a space may legitimately do.
  [[nodiscard]] bool is_sound() const;
};

struct CheckResult {
  std::string problem;
  std::vector<CheckedTarget> targets;

  [[nodiscard]] bool is_sound() const;
};

// Receives the progress of a check, which may take minutes for each target.
struct CheckListener {
  std::function<void(size_t done, size_t planned)> on_progress = [](size_t, size_t) {};
  std::function<void(const CheckedTarget&)> on_checked = [](const CheckedTarget&) {};
};

// Compiles a problem's configurations without running them.
CheckResult check(const CheckOptions& options, const Reporter& reporter, const CheckListener& listener);

}  // namespace tunefarm::app
