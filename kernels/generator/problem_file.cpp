#include "kernels/generator/problem_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "common/text.h"
#include "kernels/generator/product_space.h"
#include "kernels/generator/sizes.h"
#include "kernels/generator/tolerance.h"

namespace tunefarm::kernels {
namespace {

// Returns an expression for the number of elements in the operand's buffer, including its offset and the gaps
// that its strides leave.
std::string count_of(const Operand& operand) {
  const Shape extents = operand.extents_in_memory();
  Extent elements;
  for (const Extent& extent : extents) elements = elements * extent;
  const std::string offset = operand.offset ? operand.offset->text() + " + " : "";
  if (!operand.leading && !operand.stride) return offset + elements.text();
  std::string last;
  for (size_t i = 0; i < extents.size(); ++i)
    last += fmt::format("({} - 1) * {} + ", extents[i].text(), operand.steps_in_memory()[i].text());
  return fmt::format("{}{}1 if {} > 0 else 0", offset, last, elements.text());
}

// Writes the TOML problem file of a draft, one section after another.
class FileWriter {
 public:
  FileWriter(const Draft& draft, const Request& request)
      : draft_(draft),
        request_(request),
        sizes_(choose_sizes(draft, request.sizes, request.is_padded)),
        tolerances_(tolerances_of(draft)) {}

  std::string write() {
    const char* ending = draft_.is_cuda ? "cu" : "cl";
    for (const Assignment& assignment : draft_.program.assignments) line("# {}", assignment.text);
    line("name = \"{}\"\nsource = \"{}.{}\"", request_.name.value(), request_.name.value(), ending);
    write_amounts();
    const std::map<std::string, std::string> multiples = write_constraints();
    line("\n[sizes]");
    for (const std::string& size : draft_.program.sizes) line("{} = {}", size, sizes_.main.at(size));
    write_parameters();
    if (!multiples.empty()) line("\n[multiples]");
    for (const auto& [size, multiple] : multiples) line("{} = \"{}\"", size, multiple);
    write_preferred_starts();
    write_starts();
    write_arguments();
    for (const Draft::Launch& launch : draft_.launches) write_launch("launch", launch);
    write_verification();
    for (const Draft::Launch& launch : draft_.reference_launches) {
      write_launch("verify.reference", launch);
      line("source = \"{}_reference.{}\"", request_.name.value(), ending);
    }
    return std::move(text_);
  }

 private:
  template <class... Values>
  void line(fmt::format_string<Values...> pattern, Values&&... values) {
    text_ += fmt::format(pattern, std::forward<Values>(values)...) + "\n";
  }

  // Writes `flops` and `bytes`. Each operation or function call counts as one flop. Each vector or matrix but
  // a temporary counts as moved once, or twice if it is both an input and an output.
  void write_amounts() {
    std::vector<std::string> flops;
    for (const Step& step : draft_.steps) {
      const auto operations_in = [](const Term& whole) {
        int64_t count = 0;
        Term::each(whole, [&](const Term& term) {
          count += term.operation != nullptr || term.kind == Term::Kind::kSquare ? 1 : 0;
        });
        return count;
      };
      const Extent elements = step.volume();
      int64_t folding = 0;
      for (const Step::Reduction& reduction : step.reductions) folding += 1 + operations_in(reduction.body);
      if (folding > 0) flops.push_back((elements * step.extent(Axis::kDepth) * Extent{folding}).text());
      if (step.kind != Step::Kind::kTotal && operations_in(step.value) > 0)
        flops.push_back((elements * Extent{operations_in(step.value)}).text());
    }

    std::vector<std::string> bytes;
    for (const Operand& operand : draft_.program.operands) {
      Extent moved{static_cast<int64_t>(draft_.type_of(operand.name).bytes) *
                   (operand.is_input && operand.is_written ? 2 : 1)};
      for (const Extent& extent : operand.shape) moved = moved * extent;
      if (!operand.shape.empty() && !operand.is_temporary) bytes.push_back(moved.text());
    }

    if (!flops.empty()) line("flops = \"{}\"", fmt::join(flops, " + "));
    if (!bytes.empty()) line("bytes = \"{}\"", fmt::join(bytes, " + "));
  }

  // Writes the constraints. For a padded problem, returns what each size must be a multiple of, and throws
  // InputError if an extent to pad is not a single size.
  std::map<std::string, std::string> write_constraints() {
    std::vector<std::string> constraints = sizes_.conditions;
    if (draft_.is_float64) constraints.emplace_back("device.has_float64");
    std::map<std::string, std::set<std::string>> needs;
    for (const auto& [extent, multiple] :
         request_.is_padded ? draft_.multiples : decltype(draft_.multiples)()) {
      if (extent.factor != 1 || extent.sizes.size() != 1) {
        throw InputError(
            Place{"--padded"},
            fmt::format("only an extent that is a size alone can be padded, and '{}' is not", extent.text()));
      }
      needs[extent.sizes[0]].insert("(" + multiple + ")");
    }

    for (const auto& entry : draft_.spaces)
      std::ranges::copy(entry.second.constraints, std::back_inserter(constraints));
    line("constraints = [");
    for (const std::string& constraint : constraints) line("  \"{}\",", constraint);
    line("]");

    std::map<std::string, std::string> multiples;
    for (const auto& [size, each] : needs) multiples[size] = common_multiple(each);
    return multiples;
  }

  // Returns an expression for a common multiple of `all`: their largest power-of-two part, x & -x, times all
  // their odd parts. It is the least common multiple if at most one has an odd factor above 1.
  static std::string common_multiple(const std::set<std::string>& all) {
    if (all.size() == 1) return all.begin()->substr(1, all.begin()->size() - 2);
    std::vector<std::string> even;
    std::string odd;
    for (const std::string& each : all) {
      even.push_back(fmt::format("{0} & -{0}", each));
      odd += fmt::format(" * ({0} // ({0} & -{0}))", each);
    }
    return fmt::format("max({}){}", fmt::join(even, ", "), odd);
  }

  void write_parameters() {
    line("\n[parameters]");
    for (const auto& entry : draft_.spaces) {
      for (const Draft::Parameter& each : entry.second.parameters) {
        const std::string setting = fmt::format("{} = {}", each.name, each.values);
        line("{}", each.remark ? fmt::format("{:<43} # {}", setting, *each.remark) : setting);
      }
    }
    line("\n[defines]\nPADDED = {:d}", request_.is_padded);
    for (const auto& [name, value] : draft_.defines) line("{} = \"{}\"", name, value);
    line("\n# The compatibility kernel: small groups, and under 16 KiB of local memory.\n[default]");
    for (const auto& entry : draft_.spaces) {
      for (const Draft::Parameter& each : entry.second.parameters) line("{} = {}", each.name, each.fallback);
    }
  }

  void write_start(const std::string& when, const std::string& settings) {
    line("\n[[start]]\nwhen = \"{}\"", when);
    for (const std::string_view setting : split(trimmed(settings), ' '))
      line("{}", fmt::join(split(setting, '='), " = "));
  }

  // Writes starting configurations that combine the i-th start of every family. A family with fewer starts
  // repeats its last.
  template <class StartsOf>
  void write_starts_for(const std::string& when, const StartsOf& starts_of) {
    size_t maximum = 0;
    for (const auto& entry : draft_.spaces) maximum = std::max(maximum, starts_of(entry.second).size());
    for (size_t turn = 0; turn < maximum; ++turn) {
      std::string settings;
      for (const auto& entry : draft_.spaces) {
        const std::vector<std::string> own = starts_of(entry.second);
        settings += own[std::min(turn, own.size() - 1)] + " ";
      }
      write_start(when, settings);
    }
  }

  // Writes each family's preferred starts, together with the other families' first starts for GPUs.
  void write_preferred_starts() {
    for (const auto& [family, space] : draft_.spaces) {
      std::string others;
      for (const auto& entry : draft_.spaces)
        others += entry.first != family ? " " + entry.second.for_gpus[0] : "";
      for (const Draft::Start& start : space.preferred) write_start(start.when, start.settings + others);
    }
  }

  // Writes the usual starting configurations: for CPUs by vector width (OpenCL only), for all other devices,
  // and then each family's known configurations.
  void write_starts() {
    for (const auto& [floats, test] : {std::pair{4, "<= 4"}, {8, "== 8"}, {16, ">= 16"}}) {
      if (draft_.is_cuda) break;
      const int lanes = floats * 4 / draft_.real_bytes();
      const bool has_32_registers = floats == 16;
      write_starts_for(
          fmt::format("device.type == 'cpu' and device.vector_width {}", test),
          [&](const Draft::Space& space) { return space.for_processors(lanes, has_32_registers); });
    }
    write_starts_for("device.type != 'cpu'", [](const Draft::Space& space) { return space.for_gpus; });
    for (const auto& entry : draft_.spaces) {
      for (const Draft::Start& start : entry.second.known) write_start(start.when, start.settings);
    }
  }

  // Writes the arguments: the sizes, the operands and the scratch buffers. Input buffers are filled randomly,
  // as the tolerances assume, and scalars take fixed values in turn.
  void write_arguments() {
    constexpr std::array kScalars{0.75, -0.625, 0.875, -0.5625};
    const bool is_positive = tolerances_.has_only_positive_inputs;
    const auto fill_of = [&](const std::string& name) {
      const bool has_one_sign = is_positive && !tolerances_.inputs_of_either_sign.contains(name);
      return fmt::format(", fill = {{ random = [0.5, 1]{}{} }}", has_one_sign ? "" : ", either_sign = true",
                         tolerances_.input_step ? fmt::format(", step = {}", *tolerances_.input_step) : "");
    };

    line("\n[arguments]");
    for (const std::string& size : draft_.program.sizes)
      line("{0} = {{ type = \"int32\", value = \"{0}\" }}", size);
    size_t scalars = 0;
    for (const Operand& operand : draft_.program.operands) {
      if (operand.is_passed_by_value()) {
        const double value = kScalars.at(scalars++ % kScalars.size());
        line("{} = {{ type = \"{}\", value = {}, required = true }}", operand.name,
             draft_.type_of(operand.name).name,
             is_positive || tolerances_.has_only_positive_scalars ? std::abs(value) : value);
        continue;
      }
      const char* access = operand.is_temporary  ? "scratch"
                           : !operand.is_written ? "read"
                           : operand.is_input    ? "readwrite"
                                                 : "write";
      line("{} = {{ type = \"{}\", count = \"{}\", access = \"{}\"{} }}", operand.name,
           draft_.type_of(operand.name).name, count_of(operand), access,
           operand.is_input && !tolerances_.unbounded_inputs.contains(operand.name) ? fill_of(operand.name)
                                                                                    : "");
    }
    for (const auto& [name, keys] : draft_.own_arguments) line("{} = {{ {} }}", name, keys);
  }

  void write_launch(const char* table, const Draft::Launch& launch) {
    line("\n[[{}]]", table);
    if (launch.when) line("when = \"{}\"", *launch.when);
    line("kernel = \"{}\"\narguments = [\"{}\"]", launch.kernel, fmt::join(launch.arguments, "\", \""));
    line("local = [\"{}\"]\ngroups = [\"{}\"]", launch.items, launch.groups);
    if (launch.shared_memory) line("shared_memory = \"{}\"", *launch.shared_memory);
    if (launch.cluster) line("cluster = [\"{}\"]", *launch.cluster);
  }

  // Returns sizes a little above these at which every row is a multiple of 16 bytes, though not of a block.
  // Only there do tensor cores read the operands in place.
  [[nodiscard]] Sizes aligned(const Sizes& ragged) const {
    Sizes extents;
    for (const Operand& operand : draft_.program.operands) {
      for (size_t axis = 0; axis < operand.shape.size(); ++axis) {
        const int64_t multiple = axis + 2 < operand.shape.size() ? 1 : 16;
        for (const std::string& size : operand.shape[axis].sizes)
          extents[size] = std::max(extents[size], (ragged.at(size) + multiple - 1) / multiple * multiple);
      }
    }
    return choose_sizes(draft_, extents, request_.is_padded).main;
  }

  void write_verification() {
    line("\n[verify]\nrtol = \"{}\"", tolerances_.rtol);
    for (const auto& [name, atol] : tolerances_.atol) {
      const auto own = tolerances_.narrow_rtol.find(name);
      line("tolerance.{} = {{ atol = \"{}\"{} }}", name, atol,
           own != tolerances_.narrow_rtol.end() ? fmt::format(", rtol = \"{}\"", own->second) : "");
    }
    line("sizes = [");
    std::vector<Sizes> all = sizes_.to_verify;
    if (tensor_core_types(draft_) && !all.empty()) all.insert(all.end() - 1, aligned(all.at(1)));
    for (const Sizes& sizes : all) {
      std::vector<std::string> settings;
      for (const auto& [name, value] : sizes) settings.push_back(fmt::format("{} = {}", name, value));
      line("  {{ {} }},", fmt::join(settings, ", "));
    }
    line("]");
  }

  const Draft& draft_;
  const Request& request_;
  ChosenSizes sizes_;
  Tolerances tolerances_;
  std::string text_;
};

}  // namespace

std::string problem_file_of(const Draft& draft, const Request& request) {
  return FileWriter(draft, request).write();
}

}  // namespace tunefarm::kernels
