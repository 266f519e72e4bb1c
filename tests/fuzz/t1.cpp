// Any JSON is refused, or is a problem that is the same when it is loaded from the files that it collected.
#include "problem/problem.h"
#include "tests/fuzz/fuzzing.h"

void tunefarm::exercise(const std::string& text) {
  ProblemFiles files("", "p.json");
  files.add("p.json", text);
  files.add("k.cl", "#ifndef kernel_tuner\n#endif\n__constant__ float c[grid_size_x], block_size_y;\n");
  files.add("x.bin", std::string(16, '\1'));
  const Problem problem = load_problem(files);
  require(load_problem(problem.files).hash == problem.hash, "a coordinator would load another problem");
}
