#include "kernels/starter/starter.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <set>

#include "common/json_value.h"
#include "common/text.h"

namespace tunefarm::starter {
namespace {

using Names = std::vector<std::string>;

// Returns whether `name`, in lower case, contains any of the space-separated `parts`.
bool mentions(const std::string& name, std::string_view parts) {
  return std::ranges::any_of(split(parts, ' '), [lower = lower_case(name)](std::string_view part) {
    return lower.find(part) != std::string::npos;
  });
}

bool is_reference(const Signature& kernel) { return mentions(kernel.name, "reference naive _ref ref_ gold"); }
bool has(const Signature& kernel, const std::string& token) {
  return std::ranges::count(kernel.tokens, token) > 0;
}
bool is_of_integers(const Formal& formal) {
  return formal.type && !traits_of(*formal.type).is_floating_point;
}
bool is_size(const Formal& formal) { return !formal.is_pointer && is_of_integers(formal); }
bool is_real_scalar(const Formal& formal) { return !formal.is_pointer && !is_of_integers(formal); }
// Random integers seldom mean anything to a kernel: as offsets or counts, they can leave it with no work.
bool needs_contents(const Formal& formal) {
  return formal.is_pointer && !formal.is_local && is_of_integers(formal);
}

// Returns the value for one of `count` real scalars. The values differ, so that a check notices if two are
// swapped. They lie well inside the inputs' range, so that a threshold acts; and they rise, as a lower and an
// upper bound do.
std::string value_of_scalar(size_t position, size_t count) {
  constexpr double kLowest = 0.2;
  constexpr double kHighest = 0.7;
  const double share =
      static_cast<double>(count - 1 - position) / static_cast<double>(std::max<size_t>(count, 3) - 1);
  return fmt::format("{:.3g}", kHighest * std::pow(kLowest / kHighest, share));
}

std::string joined(const Names& names, const char* between) {
  return fmt::to_string(fmt::join(names, between));
}

// Returns a TOML array of strings. They are quoted as in JSON, which TOML accepts too.
std::string list_of(const Names& texts) {
  Names quoted;
  for (const std::string& text : texts) quoted.push_back(dump(text));
  return "[" + joined(quoted, ", ") + "]";
}

// Writes a starter problem file for one kernel. It guesses the sizes, the launch geometry and the parameters'
// values from the names in the source.
class StarterWriter {
 public:
  StarterWriter(const Reading& reading, const Signature& kernel, bool is_cuda)
      : reading_(reading), kernel_(kernel), is_cuda_(is_cuda), knobs_(reading.knobs) {
    for (const Formal& formal : kernel.formals) {
      if (is_size(formal)) sizes_.push_back(formal.name);
    }
    const auto is_taken = [&](const std::string& name) {
      return std::ranges::count(knobs_, name, &Knob::name) > 0;
    };
    if (sizes_.empty()) sizes_.emplace_back(is_taken("n") ? "length" : "n");
    for (size_t axis = 0; axis < kernel.dimensions; ++axis) {
      extents_.push_back(size_along(axis));
      blocks_.push_back(block_along(axis));
    }
    for (size_t axis = 0; axis < kernel.dimensions; ++axis) {
      const auto share = knob_along(axis, "per_ wpt items coarse");
      shares_.push_back(share != knobs_.end() ? std::optional(share->name) : std::nullopt);
    }
  }

  Starter write(const std::string& source_path) {
    text_ =
        fmt::format("# A start for tuning {}. Each GUESS is from names alone: hold it against the kernel.\n",
                    kernel_.name);
    text_ += fmt::format("source = {}\n", dump(source_path));
    text_ += "# constraints = [\"A * B <= 1024\"]   # what a configuration must meet\n";
    write_sizes();
    write_parameters();
    write_arguments();
    text_ += "\n[[launch]]\n" + launch_of(kernel_, true);
    write_verification();
    Names parameters;
    for (const Knob& knob : knobs_) parameters.push_back(knob.name);
    Names integer_buffers;
    for (const Formal& formal : kernel_.formals) {
      if (needs_contents(formal)) integer_buffers.push_back(formal.name);
    }
    return {text_, kernel_.name, parameters, integer_buffers};
  }

 private:
  // Guesses the size that the grid spans along `axis`: by a conventional name such as "width", or else by its
  // position among the integer arguments.
  [[nodiscard]] std::string size_along(size_t axis) const {
    constexpr std::array kUsualNames{"width cols columns nx w", "height rows ny h", "depth nz d"};
    const auto named = std::ranges::find_if(sizes_, [&](const std::string& size) {
      return kernel_.dimensions > 1 &&
             std::ranges::count(split(kUsualNames.at(axis), ' '), lower_case(size)) > 0;
    });
    return named != sizes_.end() ? *named : sizes_[std::min(axis, sizes_.size() - 1)];
  }

  // Finds a numeric knob for `axis` whose name contains one of `parts`, and that is not yet a work-group
  // dimension. A final x, y or z names the axis; any other name is for axis 0.
  [[nodiscard]] std::vector<Knob>::const_iterator knob_along(size_t axis, std::string_view parts) const {
    return std::ranges::find_if(knobs_, [&](const Knob& knob) {
      const std::string lower = lower_case(knob.name);
      const bool names_axis = lower.ends_with('x') || lower.ends_with('y') || lower.ends_with('z');
      return knob.kind == Knob::Kind::kNumber && mentions(lower, parts) &&
             std::ranges::count(blocks_, knob.name) == 0 &&
             (names_axis ? lower.back() == "xyz"[axis] : axis == 0);
    });
  }

  // Guesses the work-group's dimension along `axis`. It prefers one that the source requires or names, then a
  // square group, whose dimension may be a tile size. Failing those, it adds a new knob.
  std::string block_along(size_t axis) {
    if (axis < kernel_.required_group.size()) return kernel_.required_group[axis];
    if (const auto own = knob_along(axis, "block local wg group threads");
        own != knobs_.end() && !mentions(own->name, "per_"))
      return own->name;
    if (axis == 1 && !mentions(blocks_[0].substr(blocks_[0].size() - 1), "x")) return blocks_[0];
    const auto tile = std::ranges::find_if(
        knobs_, [](const Knob& knob) { return mentions(knob.name, "tile") || knob.name == "TS"; });
    if (axis == 0 && kernel_.dimensions == 2 && tile != knobs_.end() &&
        (has(kernel_, "get_local_id") || has(kernel_, "threadIdx")))
      return tile->name;
    return knobs_.emplace_back(Knob{kernel_.dimensions > 1 ? fmt::format("GROUP_{}", "XYZ"[axis]) : "GROUP"})
        .name;
  }

  // Returns whether the kernel has a loop like `for (int j = 0; j < size; ++j)`, which makes the total work
  // quadratic in that size.
  [[nodiscard]] bool loops_over(const std::string& size) const {
    const Names& tokens = kernel_.tokens;
    for (size_t at = 4; at < tokens.size(); ++at) {
      if (tokens[at] == size && tokens[at - 1] == "<" && tokens[at - 3] == ";" && tokens[at - 4] == "0")
        return true;
    }
    return false;
  }

  void write_sizes() {
    constexpr int kSideOfASquare = 4096;
    constexpr std::array kSides{1 << 20, 512, 64};
    text_ += "\n[sizes]   # GUESS: the integer arguments. Give the sizes that your program uses.\n";
    for (const std::string& size : sizes_) {
      const bool is_extent = std::ranges::count(extents_, size) > 0 || kernel_.dimensions > 1;
      const int length =
          kernel_.dimensions == 1 && loops_over(size) ? kSideOfASquare : kSides.at(kernel_.dimensions - 1);
      text_ += fmt::format("{} = {}\n", size, is_extent ? length : 4);
    }
  }

  // Guesses a knob's values, as a TOML array. The source's default comes first, and a knob that only other
  // kernels use gets a single value.
  [[nodiscard]] std::string values_of(const Knob& knob) const {
    if (knob.kind == Knob::Kind::kType) return R"(["float"])";
    Names values{"1", "2", "4", "8"};
    if (knob.kind == Knob::Kind::kSwitch || mentions(knob.name, "pad")) values = {"0", "1"};
    if (std::ranges::count(blocks_, knob.name) > 0)
      values = kernel_.dimensions == 1   ? Names{"32", "64", "128", "256"}
               : kernel_.dimensions == 2 ? Names{"4", "8", "16", "32"}
                                         : Names{"2", "4", "8"};
    if (knob.fallback) {
      std::erase(values, *knob.fallback);
      values.insert(values.begin(), *knob.fallback);
    }
    const auto uses_it = [&](const Signature& kernel) { return has(kernel, knob.name); };
    if (!uses_it(kernel_) && std::ranges::any_of(reading_.kernels, uses_it)) values.resize(1);
    return "[" + joined(values, ", ") + "]";
  }

  void write_parameters() {
    text_ +=
        "\n[parameters]   # macros for the compiler. GUESS: their values; the first of each is the "
        "default.\n";
    for (const Knob& knob : knobs_) {
      const bool is_new = std::ranges::count(reading_.knobs, knob.name, &Knob::name) == 0;
      text_ += fmt::format("{} = {}{}\n", knob.name, values_of(knob),
                           is_new ? "   # the work-group; remove it if the kernel assumes one" : "");
    }
    if (!reading_.only_tested.empty())
      text_ += fmt::format("# A parameter is always defined, so test these with #if to tune them: {}\n",
                           joined(reading_.only_tested, ", "));
  }

  // Returns the comment, if any, that tells the user what to mend in an argument.
  static std::string remark_on(const Formal& formal) {
    if (!formal.type || (!formal.is_pointer && formal.lanes > 1))
      return fmt::format("   # MEND: {} is no type of a problem file's", formal.type_name);
    if (!needs_contents(formal)) return "";
    return fmt::format("   # MEND: integers need real contents: file = \"{}.npy\", or a fill", formal.name);
  }

  // Writes an argument for each formal parameter. A buffer is assumed to span the problem's extents, or the
  // work-group if it is local. A parameter of an unsupported type is marked for the user to correct, and so
  // is a buffer of integers.
  void write_arguments() {
    text_ +=
        "\n[arguments]   # GUESS: each count and real value. Inputs are random; \"write\" also shows what a "
        "kernel leaves "
        "out.\n";
    const auto scalars = static_cast<size_t>(std::ranges::count_if(kernel_.formals, is_real_scalar));
    size_t next_scalar = 0;
    for (const Formal& formal : kernel_.formals) {
      const std::string_view type = traits_of(formal.type.value_or(ElementType::kFloat32)).name;
      const std::string lanes = formal.lanes > 1 ? fmt::format(" * {}", formal.lanes) : "";
      std::string rest;
      if (is_size(formal)) {
        rest = "value = " + dump(formal.name);
      } else if (is_real_scalar(formal)) {
        rest = fmt::format("value = {}, required = true", value_of_scalar(next_scalar++, scalars));
      } else {
        rest = fmt::format(R"(count = {}, access = "{}")",
                           dump(joined(formal.is_local ? blocks_ : extents_, " * ") + lanes),
                           formal.is_local      ? "local"
                           : formal.is_constant ? "read"
                                                : "readwrite");
      }
      text_ += fmt::format("{} = {{ type = \"{}\", {} }}{}\n", formal.name, type, rest, remark_on(formal));
    }
  }

  // Returns the body of a launch table for `kernel`. Only a tuned launch gets a work-group size and dynamic
  // shared memory, and divides the grid by the work of each item.
  [[nodiscard]] std::string launch_of(const Signature& kernel, bool is_tuned) const {
    Names arguments;
    for (const Formal& formal : kernel.formals) arguments.push_back(formal.name);
    Names items;
    for (size_t axis = 0; axis < kernel.dimensions; ++axis) {
      const std::string extent = kernel.dimensions == extents_.size() ? extents_[axis]
                                 : axis == 0                          ? joined(extents_, " * ")
                                                                      : "1";
      items.push_back(is_tuned && shares_[axis] ? fmt::format("ceil_div({}, {})", extent, *shares_[axis])
                                                : extent);
    }

    const Names& templated = kernel.template_parameters;
    std::string text =
        fmt::format("kernel = {}\narguments = {}\n",
                    dump(kernel.name + (templated.empty() ? "" : "<" + joined(templated, ", ") + ">")),
                    list_of(arguments));
    if (is_tuned) text += fmt::format("{} = {}   # GUESS\n", is_cuda_ ? "block" : "local", list_of(blocks_));
    text += fmt::format("global = {}   # GUESS: all work-items; they are rounded up to whole groups\n",
                        list_of(items));
    if (is_tuned && reading_.has_dynamic_shared_memory)
      text += fmt::format("shared_memory = {}   # GUESS: bytes\n", dump(joined(blocks_, " * ") + " * 4"));
    return text;
  }

  // Writes the [verify] table. The reference is another kernel that is named like one and takes only this
  // kernel's arguments, or else the default configuration of this kernel.
  void write_verification() {
    Names odd;
    for (const std::string& size : std::set(extents_.begin(), extents_.end())) odd.push_back(size + " = 37");
    text_ += fmt::format("\n[verify]\n# sizes = [{{ {} }}]   # a variant that is wrong at these cannot win\n",
                         joined(odd, ", "));

    const auto is_argument = [&](const Formal& formal) {
      return std::ranges::count(kernel_.formals, formal.name, &Formal::name) > 0;
    };
    const auto reference = std::ranges::find_if(reading_.kernels, [&](const Signature& other) {
      return &other != &kernel_ && is_reference(other) && std::ranges::all_of(other.formals, is_argument);
    });
    if (reference != reading_.kernels.end()) {
      text_ += "\n[verify.reference]\n" + launch_of(*reference, false);
      return;
    }
    text_ +=
        "\n# The default configuration stands in for a reference. That shows only that variants agree with "
        "it:\n"
        "# name a plain kernel that you trust, or give [verify.expected] files.\n[verify.reference]\n" +
        launch_of(kernel_, true);
  }

  const Reading& reading_;
  const Signature& kernel_;
  bool is_cuda_;
  std::vector<Knob> knobs_;
  Names sizes_;
  // For each grid dimension, these hold its size, the work-group's dimension, and the knob for the work of
  // each item, if there is one.
  Names extents_;
  Names blocks_;
  std::vector<std::optional<std::string>> shares_;
  std::string text_;
};

}  // namespace

Starter starter_for(const Reading& reading, const std::optional<std::string>& kernel,
                    const std::string& source_path, const Place& place) {
  if (reading.kernels.empty()) throw InputError(place, "it defines no __kernel or __global__ function");
  auto chosen = !kernel ? std::ranges::find_if_not(reading.kernels, is_reference)
                        : std::ranges::find(reading.kernels, *kernel, &Signature::name);
  if (chosen == reading.kernels.end() && kernel) {
    Names known;
    for (const Signature& each : reading.kernels) known.push_back(each.name);
    throw InputError(place, unknown_name("kernel", *kernel, known));
  }
  if (chosen == reading.kernels.end()) chosen = reading.kernels.begin();
  return StarterWriter(reading, *chosen, lower_case(source_path).ends_with(".cu")).write(source_path);
}

}  // namespace tunefarm::starter
