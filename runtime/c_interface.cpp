#include <fmt/format.h>
#include <tunefarm/runtime_ask.h>
#include <tunefarm/runtime_binding.h>

#include <system_error>

#include "choice/bundle.h"
#include "common/hardware/host.h"
#include "common/system.h"
#include "common/text.h"
#include "runtime/asking.h"
#include "runtime/cuda_launcher.h"
#include "runtime/describing.h"
#include "runtime/launcher.h"

struct tunefarm_kernel {
  explicit tunefarm_kernel(tunefarm::runtime::Chooser& its_chooser)
      : chooser(its_chooser), opencl(its_chooser) {}

  tunefarm::runtime::Chooser& chooser;
  tunefarm::runtime::Launcher opencl;
};

namespace tunefarm::runtime {
namespace {

thread_local std::string last_error;
thread_local std::string last_json;

// Stores the message for tunefarm_last_error(), and returns `status`.
tunefarm_status failed(tunefarm_status status, const char* cause) noexcept {
  try {
    last_error = cause;
  } catch (const std::bad_alloc&) {
    last_error = "out of memory";  // short enough to need no allocation
  }
  return status;
}

// Runs `action` and turns any exception into a status, so that none crosses the C interface.
template <class Action>
tunefarm_status guarded(const Action& action) noexcept try {
  action();
  return TUNEFARM_OK;
} catch (const Error& error) {
  return failed(error.status(), error.what());
} catch (const InputError& error) {
  return failed(TUNEFARM_BAD_BUNDLE, error.what());
} catch (const VariantFailure& error) {
  return failed(TUNEFARM_DEVICE_ERROR, error.what());
} catch (const std::exception& error) {
  return failed(TUNEFARM_OTHER_ERROR, error.what());
} catch (...) {
  return failed(TUNEFARM_OTHER_ERROR, "the driver threw an exception");
}

// Dereferences a pointer from the application. Throws Error if it is null.
template <class Target>
Target& required(Target* pointer, const char* name) {
  if (pointer == nullptr) refuse(fmt::format("'{}' is null", name));
  return *pointer;
}

// Returns an application's array as a span. The pointer may be null only if the array is empty.
template <class Item>
std::span<const Item> items(const Item* first, size_t count, const char* name) {
  return {count == 0 ? nullptr : &required(first, name), count};
}

std::string bundle_at(const char* path) try {
  return read_file(path, kMaxBundleBytes + 1);
} catch (const std::system_error& error) {
  throw InputError(error.what());
}

std::optional<std::string> name_from(const char* problem) {
  return problem != nullptr ? unless_empty(std::string(problem)) : std::nullopt;
}

tunefarm_kernel* open_kernel(std::string_view bundle, const std::string& file, const char* problem) {
  return new tunefarm_kernel(Chooser::of(bundle, file, name_from(problem)));
}

tunefarm_status choose_with_cuda(tunefarm_kernel* kernel, std::optional<int> device, cuda::Stream stream,
                                 const tunefarm_size* sizes, size_t size_count,
                                 const tunefarm_choice** choice) {
  return guarded([&] {
    required(choice, "choice") = nullptr;
    *choice = &CudaLauncher(required(kernel, "kernel").chooser, stream, device)
                   .choose(items(sizes, size_count, "sizes"))
                   .public_choice;
  });
}

tunefarm_status launch_with_cuda(tunefarm_kernel* kernel, std::optional<int> device, cuda::Stream stream,
                                 const tunefarm_size* sizes, size_t size_count,
                                 const tunefarm_argument* arguments, size_t argument_count) {
  return guarded([&] {
    CudaLauncher(required(kernel, "kernel").chooser, stream, device)
        .launch(items(sizes, size_count, "sizes"), items(arguments, argument_count, "arguments"));
  });
}

CallersQuestion question_from(const tunefarm_question& given) {
  if (given.accepts == nullptr) refuse("'accepts' is null");
  CallersQuestion question{
      .source_hash = SourceHash(&required(given.source_hash, "source_hash")),
      .device = given.model != nullptr ? identify_by_name(given.model) : hardware::describe_host(),
      .accepts = [given](const std::string& answer) {
        return given.accepts(answer.c_str(), given.context) != 0;
      }};
  for (const auto& [name, value] : items(given.sizes, given.size_count, "sizes"))
    question.sizes[&required(name, "name")] = value;
  return question;
}

}  // namespace

extern "C" {

tunefarm_argument tunefarm_buffer(const char* name, cl_mem buffer) {
  return {name, TUNEFARM_BUFFER, {.buffer = buffer}};
}

tunefarm_argument tunefarm_signed(const char* name, int64_t number) {
  return {name, TUNEFARM_SIGNED, {.as_signed = number}};
}

tunefarm_argument tunefarm_unsigned(const char* name, uint64_t number) {
  return {name, TUNEFARM_UNSIGNED, {.as_unsigned = number}};
}

tunefarm_argument tunefarm_real(const char* name, double number) {
  return {name, TUNEFARM_REAL, {.as_real = number}};
}

tunefarm_status tunefarm_open(const char* path, const char* problem, tunefarm_kernel** kernel) {
  return guarded([&] {
    required(kernel, "kernel") = nullptr;
    required(path, "path");
    *kernel = open_kernel(bundle_at(path), path, problem);
  });
}

tunefarm_status tunefarm_open_memory(const void* bundle, size_t bytes, const char* problem,
                                     tunefarm_kernel** kernel) {
  return guarded([&] {
    required(kernel, "kernel") = nullptr;
    const std::span text = items(static_cast<const char*>(bundle), bytes, "bundle");
    *kernel = open_kernel({text.data(), text.size()}, "the bundle in memory", problem);
  });
}

tunefarm_status tunefarm_find(const char* path, const char* problem, tunefarm_kernel** kernel) {
  return guarded([&] {
    required(kernel, "kernel") = nullptr;
    Chooser* chooser =
        Chooser::find_in(bundle_at(&required(path, "path")), path, &required(problem, "problem"));
    if (chooser != nullptr) *kernel = new tunefarm_kernel(*chooser);
  });
}

tunefarm_status tunefarm_ask(tunefarm_kernel* kernel, const tunefarm_question* question) {
  return guarded([&] {
    offer_answers(required(kernel, "kernel").chooser.catalog(),
                  question_from(required(question, "question")));
  });
}

void tunefarm_close(tunefarm_kernel* kernel) { delete kernel; }

tunefarm_status tunefarm_choose(tunefarm_kernel* kernel, cl_command_queue queue, const tunefarm_size* sizes,
                                size_t size_count, const tunefarm_choice** choice) {
  return guarded([&] {
    required(choice, "choice") = nullptr;
    *choice =
        &required(kernel, "kernel").opencl.choose(queue, items(sizes, size_count, "sizes")).public_choice;
  });
}

tunefarm_status tunefarm_launch(tunefarm_kernel* kernel, cl_command_queue queue, const tunefarm_size* sizes,
                                size_t size_count, const tunefarm_argument* arguments, size_t argument_count,
                                const cl_event* waits, size_t wait_count, cl_event* done) {
  opencl::Owned<cl_event> last;
  const tunefarm_status status = guarded([&] {
    last = required(kernel, "kernel")
               .opencl.launch(queue, items(sizes, size_count, "sizes"),
                              items(arguments, argument_count, "arguments"),
                              items(waits, wait_count, "waits"), done != nullptr);
  });
  if (done != nullptr) *done = last.release();  // only now, as `done` may point into `waits`
  return status;
}

tunefarm_argument tunefarm_cuda_buffer(const char* name, const void* pointer) {
  tunefarm_argument argument = tunefarm_unsigned(name, reinterpret_cast<uintptr_t>(pointer));
  argument.kind = TUNEFARM_CUDA_BUFFER;
  return argument;
}

tunefarm_status tunefarm_cuda_choose(tunefarm_kernel* kernel, CUstream_st* stream, const tunefarm_size* sizes,
                                     size_t size_count, const tunefarm_choice** choice) {
  return choose_with_cuda(kernel, std::nullopt, stream, sizes, size_count, choice);
}

tunefarm_status tunefarm_cuda_choose_on(tunefarm_kernel* kernel, int device, CUstream_st* stream,
                                        const tunefarm_size* sizes, size_t size_count,
                                        const tunefarm_choice** choice) {
  return choose_with_cuda(kernel, device, stream, sizes, size_count, choice);
}

tunefarm_status tunefarm_cuda_launch(tunefarm_kernel* kernel, CUstream_st* stream, const tunefarm_size* sizes,
                                     size_t size_count, const tunefarm_argument* arguments,
                                     size_t argument_count) {
  return launch_with_cuda(kernel, std::nullopt, stream, sizes, size_count, arguments, argument_count);
}

tunefarm_status tunefarm_cuda_launch_on(tunefarm_kernel* kernel, int device, CUstream_st* stream,
                                        const tunefarm_size* sizes, size_t size_count,
                                        const tunefarm_argument* arguments, size_t argument_count) {
  return launch_with_cuda(kernel, device, stream, sizes, size_count, arguments, argument_count);
}

int64_t tunefarm_launch_packed(const tunefarm_packed_launch* launch) {
  if (launch == nullptr || launch->kernel == nullptr)
    return -failed(TUNEFARM_BAD_ARGUMENT, "the launch or its kernel is null");
  const auto& [kernel, queue, device, sizes, size_count, argument_count, wait_count] = *launch;
  const auto* arguments = reinterpret_cast<const tunefarm_argument*>(launch + 1);
  if (kernel->chooser.problem().backend() == cuda::kBackend) {
    return -launch_with_cuda(kernel, device < 0 ? std::nullopt : std::optional(static_cast<int>(device)),
                             static_cast<cuda::Stream>(queue), sizes, size_count, arguments, argument_count);
  }
  cl_event done = nullptr;
  const tunefarm_status status = tunefarm_launch(
      kernel, static_cast<cl_command_queue>(queue), sizes, size_count, arguments, argument_count,
      reinterpret_cast<const cl_event*>(arguments + argument_count), wait_count, &done);
  return status == TUNEFARM_OK ? reinterpret_cast<intptr_t>(done) : -status;
}

tunefarm_status tunefarm_describe(tunefarm_kernel* kernel, const tunefarm_size* sizes, size_t size_count,
                                  const char** json) {
  return guarded([&] {
    required(json, "json") = nullptr;
    const Chooser& chooser = required(kernel, "kernel").chooser;
    const Sizes named =
        size_count > 0 ? chooser.checked(items(sizes, size_count, "sizes")) : chooser.catalog().main_size;
    *json = (last_json = dump(interface_of(chooser.problem(), named))).c_str();
  });
}

tunefarm_status tunefarm_best(const char* path, const char* problem, const char* question,
                              const char** json) {
  return guarded([&] {
    required(json, "json") = nullptr;
    const Catalog& catalog =
        Chooser::catalog_of(bundle_at(&required(path, "path")), path, name_from(problem));
    *json =
        (last_json = dump(best_in(catalog, parse_json(&required(question, "question"), {"the question", 1}))))
            .c_str();
  });
}

const char* tunefarm_last_error() { return last_error.c_str(); }

}  // extern "C"
}  // namespace tunefarm::runtime
