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
    std::vector<Subject> forms;
    for (const Case& each : tested.forms) forms.emplace_back(each, bench_);
    const Problem& whole = forms[0].problem;
    const Covering covering = cover_pairs(space_of(whole, whole.main_size, &bench_.device), tested.choice);
    const size_t count = covering.configs.size();
    for (size_t number = is_quick_ ? count / 4 : 0; number < count; number += is_quick_ ? count / 2 + 1 : 1) {
      const Config& config = covering.configs[number];
      const Subject* form = &forms[number % forms.size()];
      const Config own = for_problem(form->problem, config);
      const bool fits = Fit(form->problem, form->sizes_with({}, own), bench_.device).allows(own) &&
                        std::search(own.begin(), own.end(), config.begin(), config.end()) != own.end();
      if (!fits) form = forms.data();
      attempt(*form, fits ? own : config, sizes_for(tested, *form, config), &Subject::check_variant);
    }
    fmt::print("{}: {} pairs in {} configurations\n", tested.name, covering.pairs, count);
  }

 private:
  // The halves' products have one more parameter on CUDA.
  static Config for_problem(const Problem& problem, Config config) {
    if (problem.parameters.size() > config.size()) config.insert(config.begin(), {"TENSOR", Value(0)});
    return config;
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
               void (Subject::*check)(const Sizes&, const Config&) const) {
    for (const Sizes& each : extents) {
      const Sizes sizes = subject.sizes_with(affordable(each), config);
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
  for (const std::vector<Template>& all : {templates(), tensor_core_templates()}) {
    for (const Template& each : all) {
      if (is_wanted(each.name)) checker.check_template(each);
    }
  }
  fmt::print("{} failed\n", checker.failures());
  return checker.failures() > 0 ? 1 : 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
