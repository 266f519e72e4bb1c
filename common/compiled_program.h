#pragma once

#include <string>
#include <vector>

namespace tunefarm {

// A problem's source as it was compiled for one architecture. A bundle carries these, so that an application
// needs no compiler.
struct CompiledProgram {
  std::string architecture;  // such as "sm_90a"
  std::string compiler;      // such as "NVRTC 13.0"
  std::string macros;        // the #define lines of those that the source names
  std::string options;
  std::vector<std::string> names;    // of its kernels, and then of its constants
  std::vector<std::string> symbols;  // the compiler's names for those
  std::string report;                // the assembler's, of registers and memory
  // These two are gzipped, and written in hexadecimal.
  std::string image;
  std::string assembly;
  std::string hash;  // of both, before they were packed

  bool operator==(const CompiledProgram&) const = default;
};

}  // namespace tunefarm
