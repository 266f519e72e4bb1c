#include "backends/cuda/compiler.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "backends/accelerator.h"
#include "backends/cuda/host_code.h"
#include "common/hash.h"
#include "common/system.h"

namespace tunefarm::cuda {
namespace {

constexpr std::string_view kCubinFormat = "tunefarm cubin 1";
// This template is appended to each unit to reveal parameter types. The mangled name of an instance spells
// out a kernel's type, which the symbol of an extern "C" kernel does not.
constexpr const char* kSignatureTemplate = "\n\ntemplate <class> __device__ char tunefarm_signature;\n";

constexpr const char* kHostCode =
    "\nNVRTC takes no host code; put any, and its headers, under #ifndef __CUDACC_RTC__.";

// From this release on, CUB needs nothing of the host, and libcu++ includes its files by their whole paths.
constexpr ToolkitRelease kFirstWithModernCccl{12, 6};

// Returns what to install where a log tells of a toolkit's header that this NVRTC lacks, or nothing.
std::optional<std::string> advice_on_toolkit(const Nvrtc& nvrtc, const std::string& log) {
  const auto says = [&](const std::string& words) { return log.find(words) != std::string::npos; };
  const std::string release = fmt::format("{}.{}", nvrtc.release.major, nvrtc.release.minor);
  if (says("cub/") && nvrtc.release < kFirstWithModernCccl) {
    return fmt::format("CUB needs NVRTC {}.{} or later, and this is {}.", kFirstWithModernCccl.major,
                       kFirstWithModernCccl.minor, release);
  }

  const auto lacks = [&](const std::string& start) { return says("source file \"" + start); };
  const bool lacks_header = std::ranges::any_of(
      std::array{"cuda", "crt/", "nv/", "cub/", "mma.h", "cooperative_groups", "vector_", "math_constants.h"},
      lacks);
  if (!lacks_header || nvrtc.headers.missing_wheels.empty()) return std::nullopt;
  // The earlier wheels of CCCL were packed without the headers that have no suffix.
  if ((lacks("cuda/") || lacks("nv/")) && nvrtc.release < ToolkitRelease{12, 3}) {
    return fmt::format(
        "From pip, libcu++ needs NVRTC 12.3 or later, and this is {0}. Or name a whole toolkit of CUDA {0} "
        "in CUDA_HOME.",
        release);
  }
  return fmt::format(
      "NVRTC {0} ({1}) lacks some of its headers. Name a toolkit of CUDA {0} in CUDA_HOME or, beside pip's "
      "NVRTC: pip install '{2}=={0}.*'",
      release, nvrtc.file.string(),
      fmt::join(nvrtc.headers.missing_wheels, fmt::format("=={}.*' '", release)));
}

// Returns the expressions whose mangled names NVRTC is asked for, in the order of Compilation::lowered_names.
std::vector<std::string> name_expressions(const Unit& unit) {
  std::vector<std::string> names;
  for (const auto& kernel : unit.kernels) {
    names.push_back("&" + kernel.first);
    names.push_back(fmt::format("&tunefarm_signature<decltype(&{})>", kernel.first));
  }
  for (const auto& constant : unit.constants) names.push_back("&" + constant.first);
  return names;
}

std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

bool sets_option(const Unit& unit, std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(unit.options, [&](std::string_view option) {
    option.remove_prefix(std::min(option.find_first_not_of('-'), option.size()));
    return std::ranges::count(names, option.substr(0, option.find('='))) > 0;
  });
}

}  // namespace

std::vector<std::string> portable_options(const Unit& unit) {
  std::vector<std::string> options{fmt::format("--pre-include={}", kPrelude)};
  if (!sets_option(unit, {"std"})) options.emplace_back("--std=c++17");
  if (!sets_option(unit, {"default-device", "device-as-default-execution-space"}))
    options.emplace_back("-default-device");
  for (const std::string& option : unit.options) {
    // A register cap of 0 is dropped, so that one space can try both a cap and none. The others are options
    // of nvcc whose effect is NVRTC's default.
    const bool is_needless = option.ends_with("-maxrregcount=0") || option == "-O2" || option == "-O3" ||
                             option.starts_with("--expt-");
    // The toolkit's headers need a later standard than much code asks for.
    const bool is_old = option.ends_with("-std=c++11") || option.ends_with("-std=c++03");
    if (!is_needless) options.push_back(is_old ? "--std=c++14" : option);
  }
  return options;
}

Compiler::Compiler(const Target& target, std::shared_ptr<BinaryCache> cache)
    : nvrtc_(Nvrtc::find(target)), cache_(std::move(cache)) {}

std::string Compiler::label() const {
  return fmt::format("NVRTC {}.{} for {}", nvrtc_.release.major, nvrtc_.release.minor, nvrtc_.architecture);
}

std::vector<std::string> Compiler::options_for(const Unit& unit) const {
  std::vector<std::string> options{"--gpu-architecture=" + nvrtc_.architecture};
  // NVRTC's own cache would hide the report of resources.
  if (nvrtc_.release >= ToolkitRelease{12, 9}) options.emplace_back("--no-cache");
  for (const std::filesystem::path& folder : nvrtc_.headers.folders)
    options.push_back("-I" + folder.string());
  std::ranges::copy(portable_options(unit), std::back_inserter(options));
  return options;
}

std::string Compiler::key_of(const Unit& unit) const {
  Hasher hasher;
  hasher.add(kCubinFormat).add(label()).add(unit.text);
  for (const auto& [name, text] : host_headers()) hasher.add(name).add(text);
  for (const std::string& option : options_for(unit)) hasher.add(option);
  for (const std::string& name : name_expressions(unit)) hasher.add(name);
  return hasher.hex();
}

// Runs NVRTC once. An error in the source or options gives a log and no image; any other failure throws
// a machine-bound VariantFailure.
Compilation Compiler::run(const Unit& unit, bool reports_resources) const {
  using enum Nvrtc::Result;
  Compilation made;
  const auto must = [&](Nvrtc::Result result) {
    if (result == kSuccess) return;
    throw VariantFailure(failure(Status::kCompileError, fmt::format("NVRTC failed with {}\n{}",
                                                                    nvrtc_.GetErrorString(result), made.log)),
                         /*is_machine_bound=*/true);
  };

  const bool must_rename = nvrtc_.release < kFirstWithModernCccl;
  const std::string source =
      (must_rename ? with_renamed_includes(unit.text) : unit.text) + kSignatureTemplate;
  std::vector<const char*> header_names;
  std::vector<const char*> headers;
  for (const auto& [name, text] : must_rename ? renamed_host_headers() : host_headers()) {
    header_names.push_back(name.c_str());
    headers.push_back(text.c_str());
  }
  Nvrtc::Program program = nullptr;
  must(nvrtc_.CreateProgram(&program, source.c_str(), "tunefarm.cu", static_cast<int>(headers.size()),
                            headers.data(), header_names.data()));
  const std::unique_ptr<Nvrtc::Program, decltype(nvrtc_.DestroyProgram)> owner(&program,
                                                                               nvrtc_.DestroyProgram);
  const auto read = [&](const Nvrtc::Output& output) {
    size_t bytes = 0;
    must(output.size(program, &bytes));
    std::string contents(bytes, '\0');
    if (bytes > 0) must(output.get(program, contents.data()));
    return contents;
  };

  const std::vector<std::string> names = name_expressions(unit);
  for (const std::string& name : names) must(nvrtc_.AddNameExpression(program, name.c_str()));
  std::vector<std::string> options = options_for(unit);
  if (reports_resources) options.emplace_back("--ptxas-options=-v");
  const double start = steady_seconds();
  const Nvrtc::Result result =
      nvrtc_.CompileProgram(program, static_cast<int>(options.size()), c_strings(options).data());
  made.milliseconds = 1000 * (steady_seconds() - start);

  made.log = read(nvrtc_.log);
  std::erase(made.log, '\0');
  if (result == kCompilation || result == kInvalidOption) return made;
  must(result);

  made.ptx = read(nvrtc_.ptx);
  std::erase(made.ptx, '\0');
  made.image = unless_empty(read(nvrtc_.cubin));
  if (!made.image) made.log = "error: with these options NVRTC makes no cubin\n" + made.log;
  for (const std::string& name : made.image ? names : std::vector<std::string>()) {
    const char* lowered = "";
    must(nvrtc_.GetLoweredName(program, name.c_str(), &lowered));
    made.lowered_names.emplace_back(lowered);
  }
  return made;
}

// Runs NVRTC, and adds advice on the usual mistakes to the log of a failure.
Compilation Compiler::run_with_advice(const Unit& unit) const {
  Compilation made = run(unit, true);
  // With the report of resources on, the assembler's own errors are lost, so compile again without it.
  if (!made.image && made.log.find("error") == std::string::npos) made.log = run(unit, false).log;

  const auto says = [&](const char* words) {
    return !made.image && made.log.find(words) != std::string::npos;
  };
  // Throwing keeps these failures out of the cache, since what is missing may yet be installed.
  const std::optional<std::string> advice = made.image ? std::nullopt : advice_on_toolkit(nvrtc_, made.log);
  if (advice || says("open source file")) {
    made.log += advice ? "\n" + *advice : kHostCode;
    throw VariantFailure(failure(Status::kCompileError, made.log), /*is_machine_bound=*/true);
  }
  const bool may_use_host_header = unit.text.find(kInPlaceOfHostHeader) != std::string::npos &&
                                   (says("is undefined") || says("std") || says("thrust"));
  if (may_use_host_header || says("cudaMalloc") || says("cudaMemcpy") || says("<<<")) made.log += kHostCode;
  if (says("template <") || says("template<"))
    made.log += "\nParameters are macros, so a template's own parameters need other names.";
  return made;
}

std::shared_ptr<const Cubin> Compiler::compile(const Unit& unit) const {
  return std::make_shared<const Cubin>(unit, output_for(unit));
}

Compilation Compiler::output_for(const Unit& unit) const {
  if (sets_option(unit, {"arch", "gpu-architecture"}))
    throw VariantFailure(Status::kCompileError, "leave the option -arch out: it is always the device's own");

  const auto make = [&] { return run_with_advice(unit).packed(); };
  const std::string packed = cache_ ? cache_->find_or_make(key_of(unit), make) : make();
  return Compilation::unpack(packed);
}

}  // namespace tunefarm::cuda
