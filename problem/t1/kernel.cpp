#include "problem/t1/kernel.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <utility>

#include "common/backend_traits.h"
#include "common/text.h"
#include "problem/t1/arguments.h"

namespace tunefarm::t1 {
namespace {

constexpr std::string_view kAxes = "XYZ";

// A launch's lengths along each of the three axes, as expressions.
struct Geometry {
  std::vector<std::string> local;
  std::vector<std::string> extent;
  bool is_in_groups;
};

struct CompilerSettings {
  std::vector<std::string> options;
  std::vector<std::string> include_dirs;
};

std::string language_in(const Json& kernel) {
  std::string language = word_in(kernel, "Language");
  if (std::ranges::count(kernel_languages(), language) == 0)
    throw InputError("its kernel's Language is neither OpenCL nor CUDA");
  return language;
}

// Kernel Tuner looks beside the T1 file, and then in the folder above.
std::string source_path_in(const File& file, ProblemFiles& files) {
  const std::string path = text_member(file.kernel(), "KernelFile");
  for (const std::string& candidate : {path, "../" + path}) {
    if (files.find(candidate, file.place_of(path), kMaxTextFileBytes) != nullptr) return candidate;
  }
  throw InputError(fmt::format("there is no kernel file '{}'", files.shown(path)));
}

// Folders of headers are no option of the compiler's here, since includes travel with the problem.
CompilerSettings compiler_settings_in(File& file, const std::string& backend) {
  CompilerSettings settings;
  bool folder_follows = false;
  for (const Json& given : member(file.kernel(), "CompilerOptions")) {
    const std::string option = value_from(given).macro();
    if (std::exchange(folder_follows, option == "-I")) {
      settings.include_dirs.push_back(option);
    } else if (folder_follows) {
      continue;
    } else if (option.starts_with("-I") && option.find(" -") == std::string::npos) {
      settings.include_dirs.emplace_back(trimmed(std::string_view(option).substr(2)));
    } else if (option.starts_with("-std=c++") && !backend_has(backend, Capability::kCppKernels)) {
      file.warn(given, fmt::format("{} is left out, as the kernel is no C++", option));
    } else {
      settings.options.push_back(option);
    }
  }
  return settings;
}

std::string length_in(const File& file, const std::string& key, char axis) {
  const Json& lengths = member(file.kernel(), key);
  const auto is_axis = [&](const char* name) { return lengths.contains(name); };
  if (!lengths.is_null() &&
      (!is_axis("X") || std::ranges::count_if(std::array{"X", "Y", "Z"}, is_axis) != std::ssize(lengths)))
    throw InputError(file.place_of(key),
                     fmt::format(R"({} must be an object with "X", and perhaps "Y" and "Z")", key));
  const Json& given = member(lengths, {axis});
  return given.is_null() ? "1" : file.checked(given, fmt::format("{} {}", key, axis), Sees::kParameters);
}

// Returns Kernel Tuner's number of work-groups: the problem's size over its divisors, or over the work-group.
std::string groups_along(const File& file, size_t axis, const std::string& local) {
  const std::string side = file.checked(file.problem_side(axis), "ProblemSize", Sees::kParameters);
  if (side == "1") return "1";
  const std::string key = fmt::format("GridDiv{}", kAxes[axis]);
  std::vector<std::string> divisors;
  for (const Json& divisor : member(file.kernel(), key))
    divisors.push_back("(" + file.checked(divisor, key, Sees::kParameters) + ")");
  if (divisors.empty()) divisors.push_back(local);
  return fmt::format("ceil_div({}, {})", side, fmt::join(divisors, " * "));
}

// Kernel Tuner divides the ProblemSize. KTT takes the GlobalSize, which is by default in the language's unit.
Geometry geometry_in(const File& file, const std::string& backend) {
  const Json& kernel = file.kernel();
  const bool has_divisors =
      kernel.contains("GridDivX") || kernel.contains("GridDivY") || kernel.contains("GridDivZ");
  const bool is_divided = kernel.contains("ProblemSize") && (has_divisors || !kernel.contains("GlobalSize"));
  if (!is_divided && !kernel.contains("GlobalSize"))
    throw InputError("it has no GlobalSize and no ProblemSize");
  const std::string unit = kernel.contains("GlobalSizeType") ? word_in(kernel, "GlobalSizeType") : backend;

  Geometry geometry{.is_in_groups = is_divided || unit != "opencl"};
  for (size_t axis = 0; axis < kAxes.size(); ++axis) {
    const std::string& local = geometry.local.emplace_back(length_in(file, "LocalSize", kAxes[axis]));
    geometry.extent.push_back(is_divided ? groups_along(file, axis, local)
                                         : length_in(file, "GlobalSize", kAxes[axis]));
  }
  return geometry;
}

// KTT defines only the parameters, and Kernel Tuner these too. One that the source never names is left out,
// so that a program serves all sizes.
Field defines_for(const File& file, const Geometry& geometry, const Source& source) {
  std::vector<Field> defines;
  const auto define = [&](const std::string& name, const Json& value) {
    if (!file.has_parameter(name) && source.text.find(name) != std::string::npos)
      defines.push_back(file.scalar(name, value));
  };
  define("kernel_tuner", 1);
  for (size_t axis = 0; axis < kAxes.size() && file.kernel().contains("ProblemSize"); ++axis) {
    const std::string& extent = geometry.extent[axis];
    const std::string& local = geometry.local[axis];
    define(fmt::format("block_size_{}", "xyz"[axis]), local);
    define(fmt::format("grid_size_{}", "xyz"[axis]),
           geometry.is_in_groups ? extent : fmt::format("ceil_div({}, {})", extent, local));
  }
  return file.table("defines", std::move(defines));
}

std::string kernel_name_in(const Json& kernel) {
  std::vector<std::string> types;
  for (const Json& type : member(kernel, "KernelTypeNames")) types.push_back(value_from(type).macro());
  const std::string name = text_member(kernel, "KernelName");
  if (name.empty()) throw InputError("it has no KernelName");
  return types.empty() ? name : fmt::format("{}<{}>", name, fmt::join(types, ", "));
}

// CUDA takes an argument of local memory as its dynamic shared memory.
void add_shared_memory(File& file, const std::string& backend, Arguments& arguments) {
  const Json& bytes = member(file.kernel(), "SharedMemory");
  if (bytes.is_null() || bytes == 0) return;
  if (!backend_has(backend, Capability::kSharedMemoryAtLaunch))
    return file.warn("SharedMemory", "OpenCL has no SharedMemory; add an argument whose MemoryType is Local");
  arguments.declared.push_back(file.table(
      "SharedMemory", {file.scalar("type", "uint8"), file.scalar("access", "local"),
                       file.scalar("count", file.checked(bytes, "SharedMemory", Sees::kParameters))}));
  arguments.passed.push_back("SharedMemory");
}

}  // namespace

KernelFields kernel_fields(File& file, Problem& problem) {
  const Json& kernel = file.kernel();
  if (kernel.is_null()) throw InputError("it has no KernelSpecification");
  const std::string backend = language_in(kernel);
  const std::string path = source_path_in(file, problem.files);
  if (kernel.contains("Modifiers"))
    throw InputError(file.place_of("Modifiers"),
                     "Modifiers are not read; write them into GlobalSize and LocalSize");
  const CompilerSettings settings = compiler_settings_in(file, backend);
  const Source source = read_source(problem.files, path, settings.include_dirs, file.place_of(path));
  const Geometry geometry = geometry_in(file, backend);
  Arguments arguments(file, problem, backend, source);
  add_shared_memory(file, backend, arguments);

  std::vector launch{file.scalar("kernel", kernel_name_in(kernel)), file.list("arguments", arguments.passed),
                     file.list("local", geometry.local),
                     file.list(geometry.is_in_groups ? "groups" : "global", geometry.extent)};
  if (!arguments.constants.empty()) launch.push_back(file.table("constants", std::move(arguments.constants)));

  std::vector members{file.scalar("source", path),
                      file.scalar("language", backend),
                      file.list("include_dirs", settings.include_dirs),
                      file.list("options", settings.options),
                      defines_for(file, geometry, source),
                      file.table("arguments", std::move(arguments.declared)),
                      file.table("launch", std::move(launch))};
  if (!arguments.verification.empty())
    members.push_back(file.table("verify", std::move(arguments.verification)));
  file.note_unused(
      kernel, {"Language", "KernelName", "KernelTypeNames", "KernelFile", "BenchmarkName", "CompilerOptions",
               "ProblemSize", "GridDivX", "GridDivY", "GridDivZ", "GlobalSize", "GlobalSizeType", "LocalSize",
               "SharedMemory", "Arguments", "ReferenceArguments", "Device", "SimulationInput"});
  return {std::move(members), std::move(arguments.why_no_data)};
}

}  // namespace tunefarm::t1
