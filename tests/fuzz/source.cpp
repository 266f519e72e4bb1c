// Any C source, with a header "h" after a "$", is refused or passes through all that read source.
#include "problem/source.h"

#include <algorithm>

#include "backends/cuda/host_code.h"
#include "kernels/starter/starter.h"
#include "problem/c_preprocessor.h"
#include "tests/fuzz/fuzzing.h"

void tunefarm::exercise(const std::string& text) {
  const size_t end = std::min(text.find('$'), text.size());
  ProblemFiles files("", "k.cu");
  files.add("k.cu", text.substr(0, end));
  files.add("h", text.substr(std::min(end + 1, text.size())));
  const Source source = read_source(files, "k.cu", {}, {"k.cu"});

  macros_forced_by(source);
  preprocessed(source.text, [](const std::string& name) { return name.starts_with("__"); });
  require(std::ranges::count(cuda::without_host_code(source.text, "k"), '\n') ==
              std::ranges::count(source.text, '\n'),
          "without its host code, it has other line numbers");
  const std::string file = text.find("__global__") == std::string::npos ? "k.cl" : "k.cu";
  starter::problem_file_of(starter::guess_from(source.text, std::nullopt, {file}), file);
}
