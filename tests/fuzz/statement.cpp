// Any statements, with their shapes after a "$", are refused or give a problem. The first byte has the flags.
#include "kernels/generator/generator.h"
#include "problem/problem.h"
#include "tests/fuzz/fuzzing.h"

void tunefarm::exercise(const std::string& text) {
  if (text.empty()) return;
  const size_t end = std::min(text.find('$', 1), text.size());
  const ProblemFiles files = kernels::generate({.statements = text.substr(1, end - 1),
                                                .shapes = text.substr(std::min(end + 1, text.size())),
                                                .is_cuda = (text[0] & 1) != 0,
                                                .is_float64 = (text[0] & 2) != 0,
                                                .is_padded = (text[0] & 4) != 0});
  try {
    load_problem(files);
  } catch (const InputError& error) {
    require(false, std::string("the generated problem is refused: ") + error.what());
  }
}
