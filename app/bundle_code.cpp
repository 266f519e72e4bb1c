#include "app/bundle_code.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <future>
#include <set>

#include "app/architectures.h"
#include "app/option_values.h"
#include "backends/binary_files.h"
#include "backends/registry.h"
#include "choice/chain.h"
#include "common/text.h"
#include "problem/used_macros.h"
#include "search/problem_space.h"

namespace tunefarm::app {
namespace {

// An architecture to compile for, and the devices that stand for it. The first is a model that was never
// tuned.
struct CodeTarget {
  std::vector<Descriptor> devices;
  bool was_named = false;
};

// Returns the architectures by their back end's compile target.
std::map<std::string, CodeTarget> targets_of(const Catalog& catalog, const ExportOptions& options) {
  const std::string& backend = catalog.problem->backend();
  std::map<std::string, CodeTarget> targets;
  const auto target_for = [&](const FoundDevice& found) -> CodeTarget& {
    return targets.try_emplace(found.compile_target.value(), CodeTarget{{found.descriptor}}).first->second;
  };
  for (const std::string& name : options.architectures) {
    const FoundDevice found = architecture_named(name);
    if (found.descriptor.backend == backend) target_for(found).was_named = true;
  }

  std::set<std::string> classes;
  const auto add_tuned = [&](const Descriptor& device) {
    if (device.backend != backend || !classes.insert(device.device_class()).second) return;
    if (const auto found = backend_called(backend).tuned_architecture(device))
      target_for(*found).devices.push_back(device);
  };
  for (const Profile& profile : catalog.profiles) add_tuned(profile.device);
  for (const Pin& pin : catalog.pins) add_tuned(pin.profile.device);
  return targets;
}

// Returns the sizes that were tuned or pinned, and those that the user names.
std::set<Sizes> sizes_to_serve(const Catalog& catalog, const ExportOptions& options) {
  std::set<Sizes> all;
  for (const Profile& profile : catalog.profiles) {
    if (profile.source_hash == catalog.source_hash) all.insert(profile.sizes);
  }
  for (const Pin& pin : catalog.pins) {
    if (pin.profile.source_hash == catalog.source_hash && !pin.all_sizes) all.insert(pin.profile.sizes);
  }
  if (all.empty()) all.insert(catalog.main_size);
  for (Sizes sizes : parse_sizes(options.sizes)) {
    sizes.merge(Sizes(catalog.main_size));
    all.insert(sizes);
  }
  return all;
}

// Returns sizes near these with other alignments, for macros such as "n % 8 == 0". Up to four sizes are
// varied together, and more one at a time.
std::vector<Sizes> neighbours_of(const Sizes& sizes) {
  constexpr size_t kMostTogether = 4;
  std::vector<Sizes> all{sizes};
  for (const auto& entry : sizes) {
    const size_t count = sizes.size() <= kMostTogether ? all.size() : 1;
    for (size_t i = 0; i < count; ++i) {
      for (const int64_t more : {1, 2, 4, 8}) all.emplace_back(Sizes(all[i])).at(entry.first) += more;
    }
  }
  return all;
}

// Returns values of a size from 0 to a million, so close together that they meet each step of a macro that
// grows with it, such as the number of a row's elements that a work-item holds.
std::vector<int64_t> ladder_of_values() {
  constexpr int64_t kRungsInAnOctave = 8;
  std::vector<int64_t> values;
  for (int64_t value = 0; value <= 1 << 20;) {
    values.insert(values.end(), {value, value + 1});
    value += std::max<int64_t>(
        2, static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(value))) / kRungsInAnOctave);
  }
  return values;
}

// Compiles for one architecture. Each program is compiled once.
class ProgramCollector {
 public:
  ProgramCollector(const Catalog& catalog, std::unique_ptr<Compiler> compiler)
      : catalog_(catalog), problem_(*catalog.problem), compiler_(std::move(compiler)) {}

  // Adds what an application chooses on the device at these sizes, for them and for others.
  void serve(const Descriptor& device, const Sizes& sizes) {
    const Question question{
        .device = device, .size_changes = sizes, .prefers_portfolio = true, .must_launch = true};
    const Choice choice = choose(catalog_, question, [&](const Answer& answer) {
      return why_not_added(device, sizes, answer.config);
    });
    if (!choice.answer) return;
    add_for_other_sizes(device, sizes, choice.answer->config);

    // The default serves wherever the winner cannot.
    const Config baseline = baseline_at(device, sizes);
    if (!why_not_added(device, sizes, baseline)) add_for_other_sizes(device, sizes, baseline);
  }

  // Adds the default for all values of each size, unless that takes too many programs, as where the size is a
  // macro. Returns the names of those sizes.
  std::vector<std::string> serve_all_sizes(const Descriptor& device, const Sizes& sizes) {
    constexpr size_t kMostPrograms = 128;
    const Config baseline = baseline_at(device, sizes);
    Sizes unaligned = sizes;
    for (auto& entry : unaligned) entry.second |= 1;
    std::vector<std::string> left_out;
    for (const auto& entry : sizes) {
      std::map<std::string, Sizes> by_key;
      for (Sizes other : {sizes, unaligned}) {
        for (const int64_t value : ladder_of_values()) {
          other[entry.first] = value;
          if (const auto key = key_at(device, other, baseline)) by_key.emplace(*key, other);
        }
      }
      if (by_key.size() > kMostPrograms) {
        left_out.push_back(entry.first);
        continue;
      }
      for (const auto& program : by_key) why_not_added(device, program.second, baseline);
    }
    return left_out;
  }

  [[nodiscard]] bool is_empty() const { return programs_.empty(); }
  std::vector<CompiledProgram> take_programs() { return std::move(programs_); }

 private:
  // Returns what tells a plan's program from others.
  std::string key_of(const Plan& plan) {
    std::string key = pruner_.pruned(plan).macros + plan.options;
    for (const BoundLaunch& launch : plan.launches) key += "\n" + launch.spec->kernel;
    return key;
  }

  // Returns nothing where the variant cannot run.
  std::optional<std::string> key_at(const Descriptor& device, const Sizes& sizes, const Config& config) try {
    if (!Fit(problem_, sizes, device).allows(config)) return std::nullopt;
    return key_of(plan_variant(problem_, sizes, config, device));
  } catch (const InputError&) {
    return std::nullopt;  // The problem's expressions need not work at a size that nobody has named.
  }

  [[nodiscard]] Config baseline_at(const Descriptor& device, const Sizes& sizes) const {
    const Space space = space_of(problem_, sizes, &device);
    return space.config_at(opening_of(problem_, space).baseline);
  }

  std::optional<std::string> why_not_added(const Descriptor& device, const Sizes& sizes,
                                           const Config& config) {
    const Plan plan = plan_variant(problem_, sizes, config, device);
    const std::string key = key_of(plan);
    if (keys_.contains(key)) return std::nullopt;
    try {
      programs_.push_back(compiler_->compile_to_carry(plan, device.limits));
      keys_.insert(key);
      return std::nullopt;
    } catch (const VariantFailure& failed) {
      if (failed.is_machine_bound()) throw;
      return failed.what();
    }
  }

  // A program that serves a neighbour and nothing else, as where a size is a macro, is left out.
  void add_for_other_sizes(const Descriptor& device, const Sizes& sizes, const Config& config) {
    constexpr int64_t kLikeAlignment = 16;
    for (const Sizes& neighbour : neighbours_of(sizes)) {
      const std::optional<std::string> key = key_at(device, neighbour, config);
      if (!key || keys_.contains(*key)) continue;
      Sizes further = neighbour;
      for (auto& [name, size] : further) size += size != sizes.at(name) ? kLikeAlignment : 0;
      if (key_at(device, further, config) == key) why_not_added(device, neighbour, config);
    }
  }

  const Catalog& catalog_;
  const Problem& problem_;
  std::unique_ptr<Compiler> compiler_;
  MacroPruner pruner_;
  std::set<std::string> keys_;
  std::vector<CompiledProgram> programs_;
};

struct TargetCode {
  std::vector<CompiledProgram> programs;
  std::vector<std::string> fixed_sizes;  // those that the programs serve only at some values
};

TargetCode programs_for(const Catalog& catalog, const std::string& compile_target, const CodeTarget& target,
                        const ExportOptions& options) {
  const Backend& backend = backend_called(catalog.problem->backend());
  // The data folder has the very cubins that were tuned here.
  const auto cache =
      std::make_shared<BinaryFolder>(backend.binary_folder(options.store.data_folder()).value());
  ProgramCollector collector(catalog, backend.open_compiler(compile_target, cache));
  const std::set<Sizes> served = sizes_to_serve(catalog, options);
  for (const Sizes& sizes : served) {
    for (const Descriptor& device : target.devices) collector.serve(device, sizes);
  }
  if (collector.is_empty()) throw std::runtime_error("no variant compiles and fits");
  std::vector<std::string> fixed_sizes = collector.serve_all_sizes(target.devices.back(), *served.begin());
  return {collector.take_programs(), std::move(fixed_sizes)};
}

// Warns of each tuned device whose variants were verified as another compiler made them.
void warn_of_other_compiler(const CodeTarget& target, const CompiledProgram& program,
                            const Reporter& reporter) {
  for (const Descriptor& device : std::span(target.devices).subspan(1)) {
    if (device.driver.find(program.compiler + " ") != std::string::npos) continue;
    reporter.warn(printable(
        fmt::format("{} was tuned with '{}', and the bundle's code is from {}; export it where it was tuned",
                    device.model, device.driver, program.compiler)));
  }
}

}  // namespace

void add_compiled_programs(Catalog& catalog, const ExportOptions& options, const Reporter& reporter) {
  if (!catalog.problem || catalog.problem->kernel() == nullptr) return;
  const std::map<std::string, CodeTarget> targets = targets_of(catalog, options);
  std::map<std::string, std::future<TargetCode>> compiled;
  for (const auto& entry : targets) {
    compiled[entry.first] = std::async(
        std::launch::async, [&] { return programs_for(catalog, entry.first, entry.second, options); });
  }

  std::vector<CompiledProgram> all;
  for (const auto& [compile_target, target] : targets) {
    try {
      const auto [programs, fixed_sizes] = compiled.at(compile_target).get();
      if (!fixed_sizes.empty() && all.empty()) {
        reporter.warn(printable(
            fmt::format("the code of '{}' depends on {}, so other values than those that were tuned need "
                        "NVRTC, or a --size here",
                        catalog.name, fmt::join(fixed_sizes, ", "))));
      }
      warn_of_other_compiler(target, programs[0], reporter);
      all.insert(all.end(), programs.begin(), programs.end());
    } catch (const InputError&) {
      throw;
    } catch (const std::runtime_error& error) {
      const std::string lack = fmt::format("'{}' gets no code for {}", catalog.name, target.devices[0].model);
      if (target.was_named) throw std::runtime_error(fmt::format("{}: {}", lack, error.what()));
      reporter.warn(
          printable(fmt::format("{}, so applications will need its compiler: {}", lack, error.what())));
    }
  }
  catalog.programs = std::move(all);
}

}  // namespace tunefarm::app
