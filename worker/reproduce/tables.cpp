#include "worker/reproduce/tables.h"

#include <fmt/format.h>

#include <array>
#include <set>

#include "common/c_string.h"
#include "worker/measure/contents.h"
#include "worker/measure/guarded_buffer.h"
#include "worker/phases.h"

namespace tunefarm {
namespace {

const char* c_kind(const ElementTraits& type) {
  if (type.is_real) return type.type == ElementType::kBfloat16 ? "BFLOAT" : "REAL";
  return type.lowest < 0 ? "SIGNED" : "UNSIGNED";
}

class TableWriter {
 public:
  TableWriter(const Reproduction& trial, const FileWriter& write) : trial_(trial), write_(write) {}

  void add_constants() {
    constexpr double kLongestLimit = 1e8;  // seconds; C has no literal for infinity
    const TimeLimits limits{
        std::min(trial_.outcome.compile_limit_s.value_or(trial_.limits.compile_s), kLongestLimit),
        std::min(trial_.outcome.launch_limit_s.value_or(trial_.limits.launch_s), kLongestLimit)};
    const bool shared = trial_.problem.reference_source.hash == trial_.problem.source.hash;
    text_ += fmt::format(
        "// The trial, as tables for host.c.\n"
        "#define DEVICE_MODEL {}\n#define DEVICE_DRIVER {}\n"
        "#define COMPILE_LIMIT_S {:#g}\n#define LAUNCH_LIMIT_S {:#g}\n#define PREPARATION_LIMIT_S {:#g}\n"
        "#define GUARD_BYTES {}\n#define REFERENCE_IS_IN_KERNEL {:d}\n\n",
        c_literal(trial_.device.model), c_literal(trial_.device.driver), limits.compile_s, limits.launch_s,
        preparation_limit_s(limits), GuardedBuffer::kGuardBytes, shared);
    std::vector<std::string> names;
    std::string rows;
    for (const ElementTraits& type : element_types()) {
      names.push_back(fmt::format("type_{}", type.name));
      rows += fmt::format("  {{{}, {}, {}}},\n", c_literal(type.opencl_name), c_kind(type), type.bytes);
    }
    text_ += fmt::format("enum {{ {} }};\nstatic const struct type types[] = {{\n{}  {{0}}}};\n\n",
                         fmt::join(names, ", "), rows);
  }

  void add_program(const std::string& name, const std::string& file, const Plan& plan) {
    write_(file, plan.macros + plan.source->text);
    std::set<size_t> passed;
    std::string launches;
    for (const BoundLaunch& launch : plan.launches) {
      std::string list;
      for (const size_t index : launch.spec->arguments) {
        passed.insert(index);
        list += "&" + add_argument(name, plan, index) + ", ";
      }
      launches += fmt::format(
          "  {{.name = {}, .dimensions = {}, .global = {{{}}}, .local = {{{}}},\n"
          "   .arguments = (struct argument* const[]){{{}NULL}}}},\n",
          c_literal(launch.spec->kernel), launch.global.size(), fmt::join(launch.global, ", "),
          launch.local.empty() ? "0" : fmt::to_string(fmt::join(launch.local, ", ")), list);
    }
    std::string buffers;
    for (size_t index = 0; index < plan.arguments.size(); ++index) {
      const Argument& spec = *plan.arguments[index].spec;
      if (spec.is_shared() || (spec.is_buffer() && passed.contains(index))) {
        buffers += "&" + add_argument(name, plan, index) + ", ";
      }
    }
    text_ += fmt::format(
        "static struct launch {0}_launches[] = {{\n{1}  {{0}}}};\n"
        "static struct argument* const {0}_buffers[] = {{{2}NULL}};\n"
        "static const struct program {0} = {{{3}, {4}, {0}_buffers, {0}_launches}};\n\n",
        name, launches, buffers, c_literal(file), c_literal(plan.options + " -cl-kernel-arg-info"));
  }

  void add_no_reference() { text_ += "static const struct program reference = {0};\n"; }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  // Defines the argument at its first use, and returns its C name. Programs share inputs and outputs.
  std::string add_argument(const std::string& program, const Plan& plan, size_t index) {
    constexpr std::array kAccess{"SCALAR", "READ", "WRITE", "READ_WRITE", "SCRATCH", "LOCAL"};
    const BoundArgument& argument = plan.arguments[index];
    const Argument& spec = *argument.spec;
    std::string name = fmt::format("{}_{}", spec.is_shared() ? "buffer" : program, index);
    if (!defined_.insert(name).second) return name;
    text_ += fmt::format(
        "static struct argument {} = {{\n  .name = {}, .type = &types[type_{}], .access = {}, .count = {},\n",
        name, c_literal(spec.name), argument.traits().name, kAccess.at(static_cast<size_t>(spec.access)),
        argument.count);
    if (spec.access == Access::kScalar) {
      std::string bytes(argument.bytes(), '\0');
      argument.traits().store(argument.low, bytes.data());
      text_ += fmt::format("  .value = {},  // {:.20g}\n", c_literal(bytes), argument.low);
    }
    if (spec.is_buffer()) add_data(name, argument);
    text_ += "};\n";
    return name;
  }

  void add_data(const std::string& name, const BoundArgument& buffer) {
    const ProblemFiles& files = trial_.problem.files;
    write_(name + ".bin", GuardedBuffer::image_of(buffer, initial_contents(buffer, files)));
    text_ +=
        fmt::format("  .file = \"{}.bin\", .poisoned = {:d},\n", name, buffer.spec->fill == Fill::kPoison);
    if (!buffer.expected_file.empty()) {
      write_(name + ".expected.bin", file_contents(buffer, buffer.expected_file, files));
      text_ += fmt::format("  .expected_file = \"{}.expected.bin\",\n", name);
    }
    if (buffer.spec->is_output()) {
      text_ += fmt::format("  .rtol = {}, .atol = {},\n", buffer.rtol, buffer.atol.value_or(-1));
    }
  }

  const Reproduction& trial_;
  const FileWriter& write_;
  std::set<std::string> defined_;
  std::string text_;
};

}  // namespace

void write_tables(const Reproduction& trial, const Plan& variant, const std::optional<Plan>& reference,
                  const FileWriter& write) {
  TableWriter tables(trial, write);
  tables.add_constants();
  tables.add_program("variant", "kernel.cl", variant);
  if (reference) {
    tables.add_program("reference", "reference.cl", *reference);
  } else {
    tables.add_no_reference();
  }
  write("trial.h", tables.text());
}

}  // namespace tunefarm
