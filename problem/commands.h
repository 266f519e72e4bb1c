#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/descriptor.h"
#include "common/trial.h"
#include "problem/device_need.h"

// Reads a user's program that is tuned in place of a kernel; see docs/programs.md. Mistakes throw InputError.
namespace tunefarm {

class Field;
class Vocabulary;
struct Problem;

// The command lines that build and run a program, with one template for each word.
struct UserProgram {
  std::vector<TextTemplate> build;  // may be empty
  std::vector<TextTemplate> run;
  bool serves = false;  // one process answers request after request

  [[nodiscard]] std::string hash() const;
};

// A problem file's [command].
struct Commands {
  std::vector<std::string> files;
  UserProgram variant;
  std::optional<UserProgram> reference;
  DeviceNeed device;
  bool uses_wall_clock = false;
  std::vector<Expression> bounds;  // they may use the names that an objective may
};

// Returns the normalized path of a file that travels with the problem. Workers write such files into a
// scratch folder, so a path that leads out of it is refused.
std::string travelling_path(const Field& field);
// Sets the problem's commands, objective and source hash.
void read_commands(const Field& table, const Vocabulary& names, Problem& problem);
// Sets the reference's commands. The value "default" reuses the variant's commands.
void read_reference_commands(const Field& field, const Vocabulary& names, Problem& problem);
// Checks that each argument is a scalar, or a buffer that can become a file beside those of the problem.
void check_arguments_of_commands(const Problem& problem);
inline std::string file_of_buffer(const std::string& name) { return name + ".bin"; }

// Expands a command line, with one argument for each template. A template that is a lone {expression} may
// instead give a list of arguments, or none.
std::vector<std::string> expand_words(const std::vector<TextTemplate>& words, const Scope& scope);

}  // namespace tunefarm
