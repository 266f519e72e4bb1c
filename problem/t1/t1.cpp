#include "problem/t1/t1.h"

#include <fmt/format.h>

#include "problem/document.h"
#include "problem/t1/kernel.h"
#include "problem/t1/space.h"

namespace tunefarm {
namespace {

// Warns of the fields that say how to tune, which the command line decides here.
void warn_of_settings(t1::File& file) {
  const auto instead = [&](const Json& object, const std::string& key, const std::string& flag) {
    if (!member(object, key).empty()) file.warn(key, fmt::format("its {} has no effect; give {}", key, flag));
  };
  const Json& root = file.root();
  instead(root, "Search", "--strategy");
  instead(file.kernel(), "Device", "--device");
  instead(file.kernel(), "SimulationInput", "--device replay:FILE");
  for (const Json& budget : member(root, "Budget")) {
    const std::string type = t1::word_in(budget, "Type");
    const std::string value = value_from(member(budget, "BudgetValue")).macro();
    instead(root, "Budget",
            type == "tuningduration"       ? fmt::format("--time {:.20}s", value)
            : type == "configurationcount" ? fmt::format("--budget {:.20}", value)
                                           : "--budget, in trials");
  }
  file.note_unused(root, {"ConfigurationSpace", "KernelSpecification", "General", "Search", "Budget"});
  file.note_unused(member(root, "General"), {"BenchmarkName", "FormatVersion"});
}

// Returns the error's message without the T1 file's name, which whoever reports it gives.
std::string cause_of(const InputError& error, const std::string& path) {
  std::string message = error.what();
  if (message.starts_with(path + ": ")) return message.substr(path.size() + 2);
  return message.starts_with(path + ":") ? "line " + message.substr(path.size() + 1) : message;
}

// Returns the problem with its kernel, or with only its space and the reason.
Problem problem_in(t1::File& file, Problem bare) {
  const std::vector<Field> space = t1::space_fields(file);
  Problem whole = bare;
  try {
    t1::KernelFields kernel = t1::kernel_fields(file, whole);
    kernel.members.insert(kernel.members.end(), space.begin(), space.end());
    whole.kind = KernelSpec{.why_no_data = std::move(kernel.why_no_data)};
    read_document(file.table("", std::move(kernel.members)), whole);
    return whole;
  } catch (const InputError& error) {
    // The kernel's files travel all the same, so that a coordinator gives the same reason.
    bare.files = std::move(whole.files);
    bare.kind = SpaceSpec{cause_of(error, file.place_of({}).file)};
  }
  read_document(file.table("", space), bare);
  return bare;
}

}  // namespace

void read_t1(const std::string& text, Problem& problem) {
  t1::File file(text, problem.files.shown(problem.files.main()));
  warn_of_settings(file);
  problem = problem_in(file, problem);
  problem.default_config->is_hint = true;
  problem.warnings = file.warnings();
}

}  // namespace tunefarm
