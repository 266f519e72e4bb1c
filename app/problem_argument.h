#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/reporter.h"
#include "problem/problem.h"

namespace tunefarm::app {

// The problem that a command works on: either PROBLEM, or a statement from which one is generated.
struct ProblemArgument {
  std::optional<std::string> name_or_path;
  std::optional<std::string> statement;
  // These apply to a statement.
  std::vector<std::string> shapes;
  std::optional<std::string> precision;
  std::optional<std::string> name;
  bool padded = false;

  // Returns the place to which an error in the problem is attributed.
  [[nodiscard]] Place place() const { return {name_or_path.value_or("")}; }
};

// Returns the back end of the first device, or the default back end if there is none.
std::string backend_named(const std::vector<std::string>& devices);

// Returns the problem's files. A generated problem is for `backend`. Throws InputError.
ProblemFiles files_named(const ProblemArgument& argument, const std::string& backend,
                         const std::vector<std::string>& sizes, bool as_main_size = false);

// Loads the problem for a command that takes at most one size.
Problem load_at_one_size(const ProblemArgument& argument, const std::string& backend,
                         const std::vector<std::string>& sizes);

// Passes on the warnings of a problem's file, and warns of parameters that have no effect because the source
// defines them.
void warn_of_source(const Problem& problem, const Reporter& reporter);

// Returns the error for a problem that would run a user's programs without their consent.
InputError commands_not_allowed(const Place& place);

}  // namespace tunefarm::app
