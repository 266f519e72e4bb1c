#include "simulator/binder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "backends/library.h"
#include "backends/opencl/opencl.h"
#include "common/system.h"
#include "common/text.h"

namespace tunefarm::sim {
namespace {

// Loads the interpreter's plugin, which is beside the executable in a build tree and under lib/ once
// installed.
Library load_plugin() {
  const std::filesystem::path folder = std::filesystem::canonical(own_executable()).parent_path();
  const std::filesystem::path built = folder / "libtunefarm-sim.so";
  Library plugin(std::filesystem::exists(built) ? built
                                                : folder.parent_path() / "lib/tunefarm/libtunefarm-sim.so");
  if (!plugin) {
    throw std::runtime_error(
        "simulated devices need Oclgrind 21.10, and a build with Debian's liboclgrind-dev and "
        "llvm-14-dev: " +
        plugin.trouble());
  }
  return plugin;
}

// Rewrites the locations in a compiler log to the user's files and lines. Oclgrind's compiler numbers the
// lines of the whole `text`, and ignores its #line directives.
std::string with_users_lines(const std::string& log, const std::string& text) {
  std::vector<Place> places{{}};
  Place next{"the macros", 1};
  for (const std::string_view line : split(text, '\n')) {
    places.push_back(next);
    ++*next.line;
    const std::vector<std::string_view> parts = split(line, '"');
    if (line.starts_with("#line ") && parts.size() == 3)
      next = {std::string(parts[1]), parse_number<int>(trimmed(parts[0].substr(5))).value_or(0)};
  }

  std::string shown;
  for (const std::string_view line : split(log, '\n')) {
    const std::vector<std::string_view> parts = split(line, ':');
    const size_t number =
        parts.size() > 2 && parts[0] == "input.cl" ? parse_number<size_t>(parts[1]).value_or(0) : 0;
    shown += number == 0 || number >= places.size()
                 ? fmt::format("{}\n", line)
                 : fmt::format("{}:{}:{}\n", places[number].file, *places[number].line,
                               fmt::join(parts.begin() + 2, parts.end(), ":"));
  }
  return shown;
}

// Returns the launch's work-group size. If the problem leaves it to the driver, each dimension in turn gets
// the largest divisor of its global size that keeps the group within a usual size.
Extent items_of(const BoundLaunch& launch, const Gpu& gpu) {
  constexpr double kUsualItems = 256;
  Extent items{1, 1, 1};
  std::ranges::copy(launch.local, items.begin());
  for (size_t axis = 0; launch.local.empty() && axis < launch.global.size(); ++axis) {
    size_t length = static_cast<size_t>(std::min(kUsualItems, gpu.group_items)) / volume_of(items);
    while (launch.global[axis] % length != 0) --length;
    items.at(axis) = length;
  }
  return items;
}

// Throws if the launch's arguments do not match the kernel's parameters.
void check_signature(const Kernel::Facts& facts, const Plan& plan, const BoundLaunch& launch) {
  const Launch& spec = *launch.spec;
  opencl::check_count_of_arguments(launch, facts.parameters.size());
  opencl::Typedefs typedefs(plan);
  for (size_t position = 0; position < facts.parameters.size(); ++position) {
    const Kernel::Parameter& taken = facts.parameters[position];
    const BoundArgument& given = plan.arguments[spec.arguments[position]];
    const bool is_scalar = taken.region == Region::kPrivate;
    opencl::check_argument(launch, position,
                           {taken.name, taken.type, is_scalar, taken.region == Region::kLocal}, *given.spec,
                           &typedefs);
    if (is_scalar && taken.bytes != given.bytes()) opencl::refuse_argument(launch, position, *given.spec);
  }
}

// Adds the launch's arguments to `bound`. A buffer that is passed twice is added once.
void add_arguments(const Plan& plan, const Launch& spec, const std::vector<std::span<char>>& memory,
                   BoundKernel& bound) {
  Call& call = bound.call;
  for (const size_t index : spec.arguments) {
    const BoundArgument& given = plan.arguments[index];
    Call::Argument& argument = call.arguments.emplace_back();
    if (given.spec->is_buffer()) {
      argument.number = static_cast<size_t>(
          std::ranges::find(call.buffers, given.spec->name, &Call::Buffer::name) - call.buffers.begin());
      if (argument.number < call.buffers.size() || memory.empty()) continue;
      call.buffers.push_back(
          {given.spec->name, memory[index], given.traits().bytes, given.spec->access == Access::kRead});
    } else if (given.spec->access == Access::kLocal) {
      bound.local_bytes += argument.number = std::max(given.bytes(), given.traits().bytes);
    } else {
      argument.scalar.resize(given.bytes());
      given.traits().store(given.low, argument.scalar.data());
    }
  }
}

// Throws VariantFailure if the work-groups differ from the size that the kernel requires, or exceed the GPU's
// limits.
void check_limits(const BoundKernel& bound, const std::string& name, const Gpu& gpu) {
  const Extent& required = bound.kernel->facts().required_items;
  if (volume_of(required) > 0 && required != bound.call.items) {
    throw VariantFailure(Status::kLaunchError,
                         fmt::format("'{}' requires work-groups of {}, and is given {}", name,
                                     fmt::join(required, " x "), fmt::join(bound.call.items, " x ")));
  }
  if (static_cast<double>(bound.local_bytes) > gpu.group_local_bytes) {
    throw VariantFailure(Status::kOverLimits,
                         fmt::format("'{}' needs {} bytes of local memory; the device has {}", name,
                                     bound.local_bytes, gpu.group_local_bytes));
  }
  if (static_cast<double>(volume_of(bound.call.items)) > gpu.group_items) {
    throw VariantFailure(Status::kOverLimits,
                         fmt::format("'{}' has work-groups of {}; the device allows {}", name,
                                     volume_of(bound.call.items), gpu.group_items));
  }
}

}  // namespace

Binder::Binder(const Gpu& gpu, Purpose purpose) : gpu_(gpu), purpose_(purpose) {
  load_plugin().require(compile_, "tunefarm_sim_compile");
}

// Returns the plan's program from a small LRU cache, and compiles it on a miss.
std::shared_ptr<Program> Binder::program_of(const Plan& plan) {
  constexpr size_t kMaxKept = 4;
  const std::string key = opencl::program_key(plan);
  const auto known = std::ranges::find_if(programs_, [&](const auto& entry) { return entry.first == key; });
  if (known != programs_.end()) {
    programs_.splice(programs_.begin(), programs_, known);
  } else {
    const std::string text = plan.macros + plan.source->text;
    try {
      programs_.emplace_front(key, compile_(text.c_str(), plan.options.c_str(), purpose_));
    } catch (const Fault& fault) {
      throw Fault(fault.kind, with_users_lines(fault.what(), text));
    }
    if (programs_.size() > kMaxKept) programs_.pop_back();
  }
  return programs_.front().second;
}

std::vector<BoundKernel> Binder::bind(const Plan& plan, const std::vector<std::span<char>>& memory) try {
  for (const BoundArgument& argument : plan.arguments) {
    if (argument.spec->type == ElementType::kFloat64 && gpu_.double_lanes == 0)
      throw VariantFailure(Status::kCompileError,
                           fmt::format("the device has no float64, which '{}' is", argument.spec->name));
  }

  const std::shared_ptr<Program> program = program_of(plan);
  std::vector<BoundKernel> all;
  for (const BoundLaunch& launch : plan.launches) {
    const std::string& name = launch.spec->kernel;
    if (const std::vector<std::string> known = program->kernel_names(); std::ranges::count(known, name) == 0)
      throw VariantFailure(misfit(launch.index, unknown_name("kernel", name, known)));
    Kernel& kernel = program->kernel(name);
    check_signature(kernel.facts(), plan, launch);

    BoundKernel& bound = all.emplace_back(BoundKernel{program, &kernel, {}, kernel.facts().local_bytes});
    bound.call.dimensions = static_cast<unsigned>(launch.global.size());
    bound.call.items = items_of(launch, gpu_);
    std::ranges::transform(launch.global, bound.call.items, bound.call.groups.begin(), std::divides());
    add_arguments(plan, *launch.spec, memory, bound);
    check_limits(bound, name, gpu_);
  }
  return all;
} catch (const Fault& fault) {
  throw failure_of(fault);
}

VariantFailure failure_of(const Fault& fault) {
  // The statuses are in the order of Fault::Kind.
  constexpr std::array kStatuses{Status::kCompileError, Status::kWrongResult, Status::kLaunchError,
                                 Status::kTimeout};
  Outcome outcome = failure(kStatuses.at(static_cast<size_t>(fault.kind)), fault.what());
  outcome.hazard = fault.hazard;
  return VariantFailure(std::move(outcome));
}

}  // namespace tunefarm::sim
