#pragma once

#include <filesystem>
#include <string>

#include "backends/cuda/architecture.h"
#include "backends/cuda/toolkit.h"

namespace tunefarm::cuda {

// NVIDIA's compiler library, loaded at run time.
struct Nvrtc {
  using Program = struct OpaqueProgram*;
  enum class Result : int { kSuccess = 0, kInvalidOption = 5, kCompilation = 6 };

  // Loads the first installed NVRTC that can compile for the target and has all its headers, or else the
  // first that can compile for it. Throws std::runtime_error if there is none.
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

  ToolkitRelease release;
  std::filesystem::path file;
  std::string architecture;  // "sm_90a"
  ToolkitHeaders headers;
};

}  // namespace tunefarm::cuda
