// Runs the fixed list of generated kernels on one device. tests/statements/run explains it.
#include <fmt/format.h>

#include <filesystem>

#include "backends/registry.h"
#include "common/system.h"
#include "common/text.h"
#include "kernels/language/scanner.h"
#include "search/problem_space.h"
#include "tests/statements/pairs.h"
#include "tests/statements/subject.h"
#include "tests/statements/tensor_cases.h"
#include "worker/device.h"

namespace tunefarm::test {
namespace {

constexpr int64_t kAligned = 16;  // elements, which are 16 bytes or more

Bench open_bench(const std::string& backend) {
  const Backend& driver = backend_called(backend == "cuda" ? "cuda" : "opencl");
  OpenDevice device = driver.open(spec_of(driver.list_devices().devices.at(0)).id.name.value(), {});
  return {std::move(device.accelerator), device.identity.descriptor};
}

int64_t block_of(const std::string& factors, const Config& config) {
  int64_t block = 1;
  for (const std::string_view factor : split(factors, ' ')) {
    const auto setting = std::ranges::find(config, factor, &Config::value_type::first);
    block *= setting != config.end() ? setting->second.integer() : parse_number<int64_t>(factor).value();
  }
  return block;
}

class Checker {
 public:
  Checker(const std::string& backend, bool is_quick) : bench_(open_bench(backend)), is_quick_(is_quick) {
    fmt::print("{}\n", bench_.device.label());
    if (oclgrind_log_ != nullptr) require_that_races_show();
  }

  [[nodiscard]] int failures() const { return failures_; }

  void check_language() {
    std::set<std::string> tokens;
    for (const Case& each : language_cases()) {
      for (kernels::Scanner in(each.request.statements, ""); !in.is_at_end();) tokens.emplace(in.take().text);
    }
    for (const kernels::Operation& operation : kernels::operations()) {
      if (!tokens.contains(std::string(operation.name)))
        throw std::runtime_error(fmt::format("no case has {}", operation.usage));
    }
    check_cases(language_cases());
  }

  // The reference, the compatibility kernel and each start.
  void check_cases(const std::vector<Case>& cases) {
    for (size_t number = 0; number < cases.size(); ++number) {
      for (const bool is_float64 : {false, true}) {
        if (is_quick_ && is_float64 != (number % 3 == 2)) continue;
        Case each = cases[number];
        each.request.is_float64 = is_float64;
        const Subject subject(each, bench_);
        std::vector<Config> configs = presets_of(subject);
        attempt(subject, configs[0], subject.problem.verify_sizes, &Subject::check_reference);
        if (is_quick_) configs = {configs[number % configs.size()]};
        for (const Config& config : configs)
          attempt(subject, config, subject.problem.verify_sizes, &Subject::check_variant);
      }
    }
    fmt::print("{} cases\n", cases.size());
  }

  void check_template(const Template& tested) {
    if (!tested.backend.empty() && tested.backend != bench_.device.backend) return;
    // On a card without tensor cores, no type of factor narrows the tiled kernel's space.
    check_pairs(tested, "pascal", false);
  }

  void check_template(const TensorTemplate& each) {
    const bool is_for_hopper = each.tested.name.starts_with("wgmma");
    if (bench_.device.backend == "cuda" && (!is_for_hopper || bench_.device.generation == "hopper"))
      check_pairs(each.tested, each.generation, true);
  }

 private:
  // Checks each pair of parameters' values, on the device as if it were of another generation. With few
  // compute units, a block that persists gets several tiles.
  void check_pairs(const Template& tested, const std::string& generation, bool has_tensor_cores) {
    const Descriptor real_device = bench_.device;
    bench_.device.generation = generation;
    bench_.device.type = tested.device_type;
    if (has_tensor_cores) bench_.device.limits.compute_units = 2;

    std::vector<Subject> forms;
    for (const Case& each : tested.forms) forms.emplace_back(each, bench_);
    const Problem& whole = forms[0].problem;
    const Covering covering = cover_pairs(space_of(whole, whole.main_size, &bench_.device), tested.choice);
    const size_t count = covering.configs.size();
    // The quick list has two configurations of a family, or one of each width on tensor cores.
    const size_t step = !is_quick_ ? 1 : has_tensor_cores ? count : count / 2 + 1;
    for (size_t number = is_quick_ ? count / 4 : 0; number < count; number += step) {
      const Subject* form = &forms[number % forms.size()];
      Config config = completed(covering.configs[number], *form);
      if (!Fit(form->problem, form->sizes_with({}, config), bench_.device).allows(config)) {
        form = forms.data();
        config = covering.configs[number];
      }
      attempt(*form, config, sizes_for(tested, *form, config), &Subject::check_variant);
      if (has_tensor_cores)
        attempt(*form, config, aligned_sizes_for(tested, config), &Subject::check_variant, kAligned);
    }
    fmt::print("{}: {} pairs in {} configurations\n", tested.name, covering.pairs, count);
    bench_.device = real_device;
  }

  // Returns the configuration with the default's values for the parameters that only this form has.
  [[nodiscard]] Config completed(const Config& config, const Subject& form) const {
    if (form.problem.parameters.size() == config.size()) return config;
    Config own = presets_of(form)[0];
    for (auto& [name, value] : own) {
      const auto given = std::ranges::find(config, name, &Config::value_type::first);
      if (given != config.end()) value = given->second;
    }
    return own;
  }

  // Also those for other devices, where they can run here.
  [[nodiscard]] std::vector<Config> presets_of(const Subject& subject) const {
    std::vector<Config> configs;
    Descriptor gpu = bench_.device;
    gpu.type = "gpu";
    for (const Descriptor& device : {bench_.device, gpu}) {
      const Space space = space_of(subject.problem, subject.problem.main_size, &device);
      Opening opening = opening_of(subject.problem, space);
      opening.starts.insert(opening.starts.begin(), opening.baseline);
      for (const Point& point : opening.starts) {
        if (std::ranges::count(configs, space.config_at(point)) == 0)
          configs.push_back(space.config_at(point));
      }
    }
    return configs;
  }

  // Ones, primes, and one off the blocks on either side. The last size has a third block, as two buffers
  // need.
  [[nodiscard]] std::vector<Sizes> sizes_for(const Template& tested, const Subject& form,
                                             const Config& config) const {
    std::vector<Sizes> all{form.problem.verify_sizes[0], form.problem.verify_sizes[1], {}, {}};
    const std::string deepest = tested.blocks.contains("k") ? "k" : "n";
    for (const auto& [size, factors] : tested.blocks) {
      const int64_t block = block_of(factors, config);
      all[2][size] = std::max<int64_t>(block - 1, 1);
      all[3][size] = (size == deepest ? 2 : 1) * block + 1;
    }
    return all;
  }

  // Sizes at which tensor cores read the operands in place: less than a block, more than two, and no depth at
  // all.
  [[nodiscard]] static std::vector<Sizes> aligned_sizes_for(const Template& tested, const Config& config) {
    std::vector<Sizes> all(3);
    for (const auto& [size, factors] : tested.blocks) {
      all[0][size] = kAligned;
      all[1][size] = 2 * block_of(factors, config) + kAligned;
      all[2][size] = size == "k" ? 0 : 2 * kAligned;
    }
    return all;
  }

  // An interpreter takes minutes for what a device does in a millisecond.
  [[nodiscard]] Sizes affordable(Sizes extents) const {
    if (oclgrind_log_ == nullptr || !extents.contains("m")) return extents;
    constexpr int64_t kMaxWork = 150'000;
    const auto extent = [&](const char* size, int64_t otherwise) {
      return extents.contains(size) ? extents.at(size) : otherwise;
    };
    if (extent("k", 0) > 300) extents["k"] = 37;
    for (const auto& [size, prime] : {std::pair{"m", 13}, {"n", 19}}) {
      if (extent("m", 1) * extent("n", 1) * extent("k", 32) > kMaxWork && extents.contains(size))
        extents[size] = std::min<int64_t>(extents[size], prime);
    }
    return extents;
  }

  void attempt(const Subject& subject, const Config& config, const std::vector<Sizes>& extents,
               void (Subject::*check)(const Sizes&, const Config&) const, int64_t alignment = 1) {
    for (const Sizes& each : extents) {
      const Sizes sizes = subject.sizes_with(affordable(each), config, alignment);
      const auto name = [&] {
        return fmt::format("{}{} at {}: {}", subject.name(),
                           check == &Subject::check_reference ? ", the reference," : "", to_string(sizes),
                           to_string(config));
      };
      if (is_verbose_) fmt::print("{:.1f} {}\n", steady_seconds(), name());
      try {
        (subject.*check)(sizes, config);
        if (has_new_complaints())
          throw std::runtime_error(fmt::format("Oclgrind objects, in {}", oclgrind_log_));
      } catch (const std::runtime_error& error) {
        fmt::print("FAILED {}\n  {:.1500}\n", name(), error.what());
        ++failures_;
        return;
      }
    }
  }

  bool has_new_complaints() {
    const size_t bytes = oclgrind_log_ != nullptr ? std::filesystem::file_size(oclgrind_log_) : 0;
    return std::exchange(logged_bytes_, bytes) < bytes;
  }

  void require_that_races_show() {
    Subject careless(templates().at(0).forms.at(0), bench_);
    ProblemFiles files("", careless.problem.files.main());
    for (const auto& [path, entry] : careless.problem.files.entries())
      files.add(path, *entry.contents + (path.ends_with(".h") ? "#undef BARRIER\n#define BARRIER\n" : ""));
    careless.problem = load_problem(files);
    try {
      careless.check_variant({{"n", 64}}, presets_of(careless)[0]);
    } catch (const std::runtime_error&) {
      if (has_new_complaints()) return;
    }
    throw std::runtime_error("Oclgrind overlooks a kernel without barriers");
  }

  Bench bench_;
  bool is_quick_;
  bool is_verbose_ = std::getenv("VERBOSE") != nullptr;
  const char* oclgrind_log_ = std::getenv("OCLGRIND_LOG");
  size_t logged_bytes_ = 0;
  int failures_ = 0;
};

}  // namespace
}  // namespace tunefarm::test

int main(int count, char** words) try {
  using namespace tunefarm::test;
  if (count < 3) throw std::runtime_error("usage: statement_checks opencl|cuda quick|whole [PART...]");
  const std::set<std::string> parts(words + 3, words + count);
  const auto is_wanted = [&](const std::string& part) { return parts.empty() || parts.contains(part); };
  setlinebuf(stdout);
  Checker checker(words[1], std::string_view(words[2]) == "quick");
  if (is_wanted("language")) checker.check_language();
  if (is_wanted("builtins")) checker.check_cases(builtin_cases());
  for (const Template& each : templates()) {
    if (is_wanted(each.name)) checker.check_template(each);
  }
  for (const TensorTemplate& each : tensor_core_templates()) {
    const std::string& name = each.tested.name;
    if (is_wanted(name) || is_wanted(name.substr(0, name.find('-')))) checker.check_template(each);
  }
  fmt::print("{} failed\n", checker.failures());
  return checker.failures() > 0 ? 1 : 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
