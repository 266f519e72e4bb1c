#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "backends/cuda/architecture.h"

namespace tunefarm::cuda {

// Returns the folders in which a CUDA toolkit may be installed.
std::vector<std::filesystem::path> toolkit_folders();
// Returns the names under which to try loading a library of the toolkit, such as "libnvrtc.so", with the
// newest release first.
std::vector<std::string> toolkit_libraries(const std::string& stem);

// NVIDIA's compiler library, loaded at run time.
struct Nvrtc {
  using Program = struct OpaqueProgram*;
  enum class Result : int { kSuccess = 0, kInvalidOption = 5, kCompilation = 6 };

  // Loads the first installed NVRTC that can compile for the target; docs/cuda.md gives the order. Throws
  // std::runtime_error if there is none.
  static Nvrtc find(const Target& target);

  const char* (*GetErrorString)(Result);
  Result (*CreateProgram)(Program*, const char*, const char*, int, const char* const*, const char* const*);
  Result (*DestroyProgram)(Program*);
  Result (*AddNameExpression)(Program, const char*);
  Result (*GetLoweredName)(Program, const char*, const char**);
  Result (*CompileProgram)(Program, int, const char* const*);
  struct Output {
    Result (*size)(Program, size_t*);
    Result (*get)(Program, char*);
  };
  Output log;
  Output ptx;
  Output cubin;

  int major = 0;
  int minor = 0;
  std::string architecture;            // "sm_90a"
  std::optional<std::string> headers;  // its toolkit's include folder
};

}  // namespace tunefarm::cuda
