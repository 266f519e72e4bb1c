#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/descriptor.h"
#include "common/trial.h"

// A program of the user's in place of a kernel; see docs/programs.md. Mistakes throw InputError.
namespace tunefarm {

class Field;
class Vocabulary;
struct Problem;

struct UserProgram {
  std::vector<TextTemplate> build;  // may be empty
  std::vector<TextTemplate> run;
  bool serves = false;  // one process answers request after request
};

// A problem file's [command].
struct Commands {
  std::vector<std::string> files;
  UserProgram variant;
  std::optional<UserProgram> reference;
  bool needs_gpu = false;
  std::optional<std::string> gpu_backend;  // where the GPU must be one of a vendor's own back end
  bool uses_wall_clock = false;
  // These see the metrics, time_ms, sizes, parameters and the device.
  std::optional<Expression> objective;
  bool maximizes = false;
  std::vector<Expression> bounds;

  // Empty where it suits the device.
  [[nodiscard]] std::string why_not_on(const Descriptor& device) const;
};

// Sets the problem's commands, back end and source hash.
void read_commands(const Field& table, const Vocabulary& names, Problem& problem);
void read_reference_commands(const Field& field, const Vocabulary& names, Problem& problem);
// Each buffer becomes a file beside those of the problem.
void check_arguments_of_commands(const Problem& problem);
inline std::string file_of_buffer(const std::string& name) { return name + ".bin"; }

// One argument for each template; but one that is a lone {expression} may give a list of them, or none.
std::vector<std::string> expand_words(const std::vector<TextTemplate>& words, const Scope& scope);

// What variants are ranked by: above 0, and in proportion to the objective wherever that is away from 0.
double cost_of_objective(double value, bool maximizes);

}  // namespace tunefarm
