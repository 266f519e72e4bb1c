#include <map>

#include "tests/cuda/ptx/parser.h"
#include "tests/cuda/threads.h"

namespace standin::ptx {
namespace {

// Statements outlive their modules, which share them.
const Statement& statement_at(const AsmSite& site) {
  static auto& parsed = *new std::map<std::string, Statement>;
  const std::string key = text(site.constraints, ":", site.text);
  if (!parsed.contains(key)) parsed[key] = parse(site.text, site.constraints);
  return parsed[key];
}

void run_statement(const Statement& statement, Frame& frame) {
  for (size_t place = 0; place < statement.size();) {
    const Instruction& instruction = statement[place++];
    if ((frame.read(instruction.guard) != 0) == instruction.guard_is_negated) continue;
    running.thread->doing = instruction.name.c_str();
    if (instruction.action) {
      instruction.action(frame);
    } else {
      place = instruction.target;
    }
  }
}

}  // namespace
}  // namespace standin::ptx

void standin_run_ptx(standin::AsmSite* site, const unsigned long long* operands) {
  using namespace standin::ptx;
  if (!site->parsed) site->parsed = &statement_at(*site);
  Frame frame(operands);
  run_statement(*static_cast<const Statement*>(site->parsed), frame);
}
