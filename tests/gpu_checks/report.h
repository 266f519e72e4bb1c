#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <functional>

#include "common/system.h"

namespace tunefarm::bench {

// Fails the current check, with `what` as its finding, unless the condition holds.
inline void require(bool holds, const std::string& what) {
  if (!holds) throw std::runtime_error(what);
}

// Runs checks, prints a line for each, and counts those that fail.
class Report {
 public:
  // Only the checks whose names contain `part` are run.
  explicit Report(std::string part) : part_(std::move(part)) {}

  // The action returns its finding, or throws to fail.
  void check(const std::string& name, const std::function<std::string()>& action) {
    if (name.find(part_) == std::string::npos) return;
    const double began = steady_seconds();
    std::string verdict = "ok";
    std::string finding;
    try {
      finding = action();
    } catch (const std::exception& error) {
      ++failures_;
      verdict = "FAILED";
      finding = error.what();
    }
    fmt::print("{:<7}{} ({:.0f} s): {}\n", verdict, name, steady_seconds() - began, finding);
    std::fflush(stdout);
  }

  [[nodiscard]] int failures() const { return failures_; }

 private:
  std::string part_;
  int failures_ = 0;
};

}  // namespace tunefarm::bench
