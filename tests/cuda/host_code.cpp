#include "tests/cuda/host_code.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "tests/cuda/inline_asm.h"
#include "tests/cuda/state.h"

// The x86-64 ABI's way to a library's thread-local segment, which it allocates on first use.
extern "C" void* __tls_get_addr(const std::array<size_t, 2>* library_and_offset);

namespace standin {
namespace {

void run_to_log(std::vector<std::string> command, const std::string& log) {
  std::vector<char*> words(command.size() + 1);
  for (size_t index = 0; index < command.size(); ++index) words[index] = command[index].data();
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0], &files, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  require(error == 0, CUDA_ERROR_INVALID_IMAGE, "cannot start ", command[0]);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
}

// Runs the host's compiler with the record's options and the given words, and lets it write `output`.
void run_compiler(const std::string& record, const std::vector<std::string>& words,
                  const std::string& output) {
  const std::string draft = draft_of(output);
  // Stray accesses and endless loops must survive the optimiser.
  std::vector<std::string> command = split(
      "-std=c++17 -O1 -w -pipe -shared -fPIC -fvisibility=hidden -fno-threadsafe-statics "
      "-fno-strict-aliasing "
      "-fwrapv -fno-delete-null-pointer-checks -fno-finite-loops -fno-math-errno -Wl,-z,defs",
      ' ');
  command.insert(command.begin(), STANDIN_COMPILER);
  command.insert(command.end(), {"-I", record + "/include", "-I", STANDIN_SOURCE "/tests/cuda/include"});
  for (const std::string& option : split(read_file(record + "/options"), '\n')) command.push_back(option);
  command.insert(command.end(), {"-I", STANDIN_CUDA_INCLUDE, "-o", draft});
  command.insert(command.end(), words.begin(), words.end());
  run_to_log(command, draft + ".log");
  require(std::rename(draft.c_str(), output.c_str()) == 0, CUDA_ERROR_INVALID_IMAGE,
          "the kernel does not compile for the host:\n", read_file(draft + ".log"));
}

bool may_have_asm(const std::string& source) {
  return source.find("asm") != std::string::npos || source.find("#include \"") != std::string::npos;
}

void compile_for_host(const std::string& record, const std::string& library) {
  const std::string source = record + "/kernels.cpp";
  std::vector<std::string> words{"-include", STANDIN_SOURCE "/tests/cuda/emulation.h", source};
  if (may_have_asm(read_file(source))) {
    // Macros may make any part of an asm statement, so they are expanded first.
    const std::string expanded = draft_of(source) + ".ii";
    words.emplace_back("-E");
    run_compiler(record, words, expanded);
    write_file(expanded, with_asm_as_calls(read_file(expanded)));
    words = {expanded};
  }
  Dl_info driver{};
  dladdr(reinterpret_cast<void*>(&run_to_log), &driver);
  words.emplace_back(driver.dli_fname);
  run_compiler(record, words, library);
}

}  // namespace

HostCode::HostCode(const Cubin& cubin) {
  const std::string path = cubin.record() + "/kernels.so";
  if (!exists(path)) compile_for_host(cubin.record(), path);
  library_ = dlopen(path.c_str(), RTLD_NOW);
  if (!library_) throw Failure{CUDA_ERROR_INVALID_IMAGE, dlerror()};
}

HostCode::~HostCode() { dlclose(library_); }

KernelEntry HostCode::kernel(size_t index) const {
  return static_cast<KernelEntry*>(dlsym(library_, "standin_kernels"))[index];
}

void* HostCode::variable(size_t index) const {
  return static_cast<void**>(dlsym(library_, "standin_variables"))[index];
}

std::span<char> HostCode::static_shared() const {
  struct Segment {
    size_t library = 0;
    size_t bytes = 0;
  } segment;
  dlinfo(library_, RTLD_DI_TLS_MODID, &segment.library);
  if (segment.library == 0) return {};
  dl_iterate_phdr(
      [](dl_phdr_info* loaded, size_t, void* data) {
        auto& wanted = *static_cast<Segment*>(data);
        if (loaded->dlpi_tls_modid != wanted.library) return 0;
        for (const Elf64_Phdr& header : std::span(loaded->dlpi_phdr, loaded->dlpi_phnum)) {
          if (header.p_type == PT_TLS) wanted.bytes = header.p_memsz;
        }
        return 1;
      },
      &segment);
  const std::array<size_t, 2> start{segment.library, 0};
  return {static_cast<char*>(__tls_get_addr(&start)), segment.bytes};
}

}  // namespace standin
