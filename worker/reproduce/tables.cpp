#include "worker/reproduce/tables.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <set>

#include "common/c_string.h"
#include "worker/phases.h"
#include "worker/runner/measure/contents.h"
#include "worker/runner/measure/guarded_buffer.h"

namespace tunefarm {
namespace {

const char* c_kind(const ElementTraits& type) {
  if (type.type == ElementType::kFloat8E4m3) return "E4M3";
  if (type.is_floating_point) return type.type == ElementType::kBfloat16 ? "BFLOAT" : "REAL";
  return type.lowest < 0 ? "SIGNED" : "UNSIGNED";
}

// Returns a C initializer list. An empty one becomes {0}, as C has no empty initializer.
std::string c_array(const std::vector<size_t>& numbers) {
  return numbers.empty() ? "{0}" : fmt::format("{{{}}}", fmt::join(numbers, ", "));
}

// Builds the text of trial.c, and writes the source and data files that it names.
class TableWriter {
 public:
  TableWriter(const Reproduction& trial, const ReproductionKit& kit, const FileWriter& write)
      : trial_(trial), kit_(kit), write_(write) {}

  void add_constants() {
    constexpr double kLongestLimit = 1e8;  // seconds; C has no literal for infinity
    const TimeLimits limits{
        std::min(trial_.outcome.compile_limit_s.value_or(trial_.limits.compile_s), kLongestLimit),
        std::min(trial_.outcome.launch_limit_s.value_or(trial_.limits.launch_s), kLongestLimit)};
    const bool shared = trial_.problem.kernel()->reference_source.hash == trial_.problem.source_hash.stored();
    text_ += fmt::format(
        "// The trial, as tables for host.c.\n#include \"host.h\"\n\n"
        "const struct trial trial = {{\n  .model = {},\n  .driver = {},\n"
        "  .compile_limit_s = {:#g}, .launch_limit_s = {:#g}, .preparation_limit_s = {:#g},\n"
        "  .guard_bytes = {}, .reference_is_in_kernel = {:d}}};\n\n",
        c_literal(trial_.device.model), c_literal(trial_.device.driver), limits.compile_s, limits.launch_s,
        preparation_limit_s(limits), GuardedBuffer::kGuardBytes, shared);
    std::vector<std::string> names;
    std::string rows;
    for (const ElementTraits& type : element_types()) {
      names.push_back(fmt::format("type_{}", type.name));
      rows += fmt::format("  {{{}, {}, {}}},\n", c_literal(type.opencl_name), c_kind(type), type.bytes);
    }
    text_ += fmt::format("enum {{ {} }};\nconst struct type types[] = {{\n{}  {{0}}}};\n\n",
                         fmt::join(names, ", "), rows);
  }

  // Writes the plan's source to a file named after `stem`, and defines the C program `name` with its options,
  // buffers and launches.
  void add_program(const std::string& name, const std::string& stem, const Plan& plan) {
    const std::string file = stem + trial_.backend().source_ending;
    const ReproductionKit::Source source = kit_.standalone_source(plan);
    write_(file, source.text);
    std::string options;
    for (const std::string& option : source.options) options += c_literal(option) + ", ";

    std::set<size_t> used;
    std::string launches;
    for (const BoundLaunch& launch : plan.launches) {
      used.insert(launch.spec->uses.begin(), launch.spec->uses.end());
      launches += add_launch(name, plan, launch);
    }
    std::string buffers;
    for (size_t index = 0; index < plan.arguments.size(); ++index) {
      const Argument& spec = *plan.arguments[index].spec;
      if (spec.is_shared() || (spec.is_buffer() && used.contains(index))) {
        buffers += "&" + add_argument(name, plan, index) + ", ";
      }
    }

    text_ += fmt::format(
        "static struct launch {0}_launches[] = {{\n{1}  {{0}}}};\n"
        "static struct argument* const {0}_buffers[] = {{{2}NULL}};\n"
        "static const char* const {0}_options[] = {{{4}NULL}};\n"
        "const struct program {0} = {{{3}, {0}_options, {0}_buffers, {0}_launches}};\n\n",
        name, launches, buffers, c_literal(file), options);
  }

  void add_no_reference() { text_ += "const struct program reference = {0};\n"; }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  // Defines the launch's arguments, and returns its row of the table of launches.
  std::string add_launch(const std::string& program, const Plan& plan, const BoundLaunch& launch) {
    std::string arguments;
    for (const size_t index : launch.spec->arguments)
      arguments += "&" + add_argument(program, plan, index) + ", ";
    std::string attributes;
    if (trial_.backend().has(Capability::kLaunchAttributes)) {
      std::string constants;
      for (const auto& [symbol, index] : launch.spec->constants)
        constants += fmt::format("{{{}, &{}}}, ", c_literal(symbol), add_argument(program, plan, index));
      attributes = fmt::format(",\n   .cluster = {}, .constants = (const struct constant[]){{{}{{0}}}}",
                               c_array(launch.cluster), constants);
    }
    return fmt::format(
        "  {{.name = {}, .dimensions = {}, .global = {}, .local = {},\n"
        "   .arguments = (struct argument* const[]){{{}NULL}}{}}},\n",
        c_literal(launch.spec->kernel), launch.global.size(), c_array(launch.global), c_array(launch.local),
        arguments, attributes);
  }

  // Defines the arguments that a struct or a tensor map is made of, and returns the field that names them.
  std::string add_parts(const std::string& program, const Plan& plan, const BoundArgument& whole) {
    if (const auto& map = whole.map) {
      return fmt::format(
          "  .map = &(const struct tensor_map){{\n    .buffer = &{}, .dimensions = {}, .shape = {}, .box = "
          "{},\n"
          "    .strides = {}, .swizzle = {}, .l2_promotion = {}, .offset = {}}},\n",
          add_argument(program, plan, whole.spec->parts[0].argument), map->shape.size(), c_array(map->shape),
          c_array(map->box), c_array(map->strides), map->swizzle, map->l2_promotion, map->offset);
    }
    if (whole.spec->access == Access::kTensorMap) return "";
    std::string members;
    for (const auto& [index, offset] : whole.spec->parts)
      members += fmt::format("{{&{}, {}}}, ", add_argument(program, plan, index), offset);
    return members.empty() ? "" : fmt::format("  .members = (const struct member[]){{{}{{0}}}},\n", members);
  }

  // Defines the argument at its first use, and returns its C name. Programs share inputs and outputs.
  std::string add_argument(const std::string& program, const Plan& plan, size_t index) {
    constexpr std::array kAccess{"SCALAR",  "READ",  "WRITE",  "READ_WRITE",
                                 "SCRATCH", "LOCAL", "STRUCT", "TENSOR_MAP"};
    const BoundArgument& argument = plan.arguments[index];
    const Argument& spec = *argument.spec;
    std::string name = fmt::format("{}_{}", spec.is_shared() ? "buffer" : program, index);
    if (!defined_.insert(name).second) return name;

    const std::string parts = add_parts(program, plan, argument);
    text_ += fmt::format(
        "static struct argument {} = {{\n  .name = {}, .type = &types[type_{}], .access = {}, .count = {},\n",
        name, c_literal(spec.name), argument.traits().name, kAccess.at(static_cast<size_t>(spec.access)),
        argument.count);
    if (spec.access == Access::kScalar) {
      std::string bytes(argument.bytes(), '\0');
      argument.store_scalar(argument.low, bytes.data());
      text_ += fmt::format("  .value = {},  // {:.20g}\n", c_literal(bytes), argument.low);
    }
    if (spec.is_buffer()) add_data(name, argument);
    text_ += parts + "};\n";
    return name;
  }

  void add_data(const std::string& name, const BoundArgument& buffer) {
    const ProblemFiles& files = trial_.problem.files;
    write_(name + ".bin", GuardedBuffer::image_of(buffer, initial_contents(buffer, files)));
    text_ +=
        fmt::format("  .file = \"{}.bin\", .poisoned = {:d},\n", name, buffer.spec->fill == Fill::kPoison);
    if (buffer.expected_file) {
      write_(name + ".expected.bin", file_contents(buffer, *buffer.expected_file, files));
      text_ += fmt::format("  .expected_file = \"{}.expected.bin\",\n", name);
    }
    if (buffer.spec->is_unchecked) text_ += "  .unchecked = 1,\n";
    if (buffer.spec->is_output()) {
      text_ += fmt::format("  .rtol = {}, .atol = {},\n", buffer.rtol, buffer.atol.value_or(-1));
    }
  }

  const Reproduction& trial_;
  const ReproductionKit& kit_;
  const FileWriter& write_;
  std::set<std::string> defined_;
  std::string text_;
};

}  // namespace

void write_tables(const Reproduction& trial, const ReproductionKit& kit, const Plan& variant,
                  const std::optional<Plan>& reference, const FileWriter& write) {
  TableWriter tables(trial, kit, write);
  tables.add_constants();
  tables.add_program("variant", "kernel", variant);
  if (reference) {
    tables.add_program("reference", "reference", *reference);
  } else {
    tables.add_no_reference();
  }
  write("trial.c", tables.text() + kit.tables);
}

}  // namespace tunefarm
