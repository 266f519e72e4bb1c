// Forwards to the real NVRTC, and records what the stand-in driver needs to run each cubin on the host.
#include <dlfcn.h>
#include <nvrtc.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

#include "tests/cuda/cubin.h"
#include "tests/cuda/folder.h"
#include "tests/cuda/host_source.h"

#define STANDIN_REAL(call) reinterpret_cast<decltype(&(call))>(standin::real_nvrtc_call(#call))

namespace standin {
namespace {

void* real_nvrtc_call(const char* name) {
  static void* const library = [] {
    const std::string path = text(STANDIN_NVRTC);
    void* real = dlopen(path.c_str(), RTLD_NOW);
    if (!real) {
      std::fprintf(stderr, "%s\n", dlerror());
      std::abort();
    }
    int major = 0;
    int minor = 0;
    reinterpret_cast<decltype(&nvrtcVersion)>(dlsym(real, "nvrtcVersion"))(&major, &minor);
    dlopen(text(path.substr(0, path.rfind('/')), "/libnvrtc-builtins.so.", major, ".", minor).c_str(),
           RTLD_NOW);
    return real;
  }();
  return dlsym(library, name);
}

struct SpiedProgram {
  std::string source;
  std::map<std::string, std::string> headers;
  std::vector<NameExpression> names;
};

struct SpiedPrograms {
  std::mutex mutex;
  std::map<nvrtcProgram, SpiedProgram> by_handle;
};
SpiedPrograms& spied_programs = *new SpiedPrograms;

// NVRTC wants a program used by one thread at a time, so only the map needs the lock.
SpiedProgram& spied(nvrtcProgram program) {
  const std::lock_guard lock(spied_programs.mutex);
  return spied_programs.by_handle[program];
}

// The values of an option, in any of the forms -Dx, -D=x, -D x, --define-macro=x and --define-macro x.
std::vector<std::string> option_values(const std::vector<std::string>& options, const std::string& short_name,
                                       const std::string& long_name) {
  std::vector<std::string> values;
  for (size_t index = 0; index < options.size(); ++index) {
    const std::string& name = options[index].starts_with("--") ? long_name : short_name;
    if (!options[index].starts_with(name)) continue;
    const size_t value = options[index].find_first_not_of("= ", name.size());
    if (value != std::string::npos) {
      values.push_back(options[index].substr(value));
    } else if (++index < options.size()) {
      values.push_back(options[index]);
    }
  }
  return values;
}

std::string host_options(const std::vector<std::string>& options) {
  std::string lines;
  for (const std::string& folder : option_values(options, "-I", "--include-path"))
    lines += text("-I", folder, "\n");
  for (const std::string& dialect : option_values(options, "-std", "--std")) {
    if (dialect == "c++20") lines += "-std=c++20\n";
  }
  return lines;
}

// In the source, after emulation.h, where a macro such as T does no harm.
std::string host_preamble(const std::vector<std::string>& options) {
  std::string lines;
  for (std::string macro : option_values(options, "-D", "--define-macro")) {
    const size_t equals = macro.find('=');
    lines +=
        text("#define ", equals == std::string::npos ? macro + " 1" : macro.replace(equals, 1, " "), "\n");
  }
  for (const std::string& macro : option_values(options, "-U", "--undefine-macro"))
    lines += text("#undef ", macro, "\n");
  for (const std::string& header : option_values(options, "-include", "--pre-include"))
    lines += text("#include \"", header, "\"\n");
  return lines + "#line 1\n";
}

void record_program(nvrtcProgram handle, const std::vector<std::string>& options) {
  size_t bytes = 0;
  if (STANDIN_REAL(nvrtcGetCUBINSize)(handle, &bytes) != NVRTC_SUCCESS || bytes == 0) return;
  std::string image(bytes, '\0');
  STANDIN_REAL(nvrtcGetCUBIN)(handle, image.data());
  const Cubin cubin = read_cubin(image.data());
  append_line("compiles", text("compile ", getpid(), " ", cubin.hash));
  for (const std::string& option : options) append_line("options", option);
  if (exists(cubin.record())) return;

  SpiedProgram& program = spied(handle);
  for (NameExpression& name : program.names) {
    const char* lowered = "";
    STANDIN_REAL(nvrtcGetLoweredName)(handle, name.expression.c_str(), &lowered);
    name.lowered = lowered;
  }
  const std::string draft = draft_of(cubin.record());
  write_file(draft + "/target", option_values(options, "-arch", "--gpu-architecture").back());
  write_file(draft + "/options", host_options(options));
  write_file(draft + "/kernels.cpp",
             host_preamble(options) + for_host(program.source) + export_tables(cubin, program.names));
  for (const auto& [name, content] : program.headers) {
    if (!host_has_header(name)) write_file(text(draft, "/include/", name), for_host(content));
  }
  // It fails if another process was first, whose record is as good.
  std::rename(draft.c_str(), cubin.record().c_str());
}

}  // namespace
}  // namespace standin

nvrtcResult nvrtcCreateProgram(nvrtcProgram* prog, const char* src, const char* name, int numHeaders,
                               const char* const* headers, const char* const* includeNames) {
  const nvrtcResult result =
      STANDIN_REAL(nvrtcCreateProgram)(prog, src, name, numHeaders, headers, includeNames);
  if (result != NVRTC_SUCCESS) return result;
  standin::SpiedProgram& program = standin::spied(*prog);
  program.source = src;
  for (int index = 0; index < numHeaders; ++index)
    program.headers.emplace(includeNames[index], headers[index]);
  return result;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* prog) {
  if (prog) {
    const std::lock_guard lock(standin::spied_programs.mutex);
    standin::spied_programs.by_handle.erase(*prog);
  }
  return STANDIN_REAL(nvrtcDestroyProgram)(prog);
}

nvrtcResult nvrtcAddNameExpression(nvrtcProgram prog, const char* const name_expression) {
  const nvrtcResult result = STANDIN_REAL(nvrtcAddNameExpression)(prog, name_expression);
  if (result == NVRTC_SUCCESS) standin::spied(prog).names.push_back({name_expression});
  return result;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char* const* options) {
  const nvrtcResult result = STANDIN_REAL(nvrtcCompileProgram)(prog, numOptions, options);
  if (result == NVRTC_SUCCESS) standin::record_program(prog, {options, options + numOptions});
  return result;
}

nvrtcResult nvrtcVersion(int* major, int* minor) { return STANDIN_REAL(nvrtcVersion)(major, minor); }
const char* nvrtcGetErrorString(nvrtcResult result) { return STANDIN_REAL(nvrtcGetErrorString)(result); }
nvrtcResult nvrtcGetNumSupportedArchs(int* numArchs) {
  return STANDIN_REAL(nvrtcGetNumSupportedArchs)(numArchs);
}
nvrtcResult nvrtcGetSupportedArchs(int* supportedArchs) {
  return STANDIN_REAL(nvrtcGetSupportedArchs)(supportedArchs);
}
nvrtcResult nvrtcGetLoweredName(nvrtcProgram prog, const char* const name_expression,
                                const char** lowered_name) {
  return STANDIN_REAL(nvrtcGetLoweredName)(prog, name_expression, lowered_name);
}
nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t* logSizeRet) {
  return STANDIN_REAL(nvrtcGetProgramLogSize)(prog, logSizeRet);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char* log) {
  return STANDIN_REAL(nvrtcGetProgramLog)(prog, log);
}
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t* cubinSizeRet) {
  return STANDIN_REAL(nvrtcGetCUBINSize)(prog, cubinSizeRet);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char* cubin) { return STANDIN_REAL(nvrtcGetCUBIN)(prog, cubin); }
nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t* ptxSizeRet) {
  return STANDIN_REAL(nvrtcGetPTXSize)(prog, ptxSizeRet);
}
nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char* ptx) { return STANDIN_REAL(nvrtcGetPTX)(prog, ptx); }
