#include "problem/t1.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/backend_traits.h"
#include "common/text.h"
#include "problem/recording/formats.h"

namespace tunefarm {
namespace {

// Builds a problem file's document from the JSON of a T1 file.
class T1Translator {
 public:
  T1Translator(const std::string& text, ProblemFiles& files)
      : text_(text),
        files_(files),
        file_{files.shown(files.main())},
        root_(parse_json(text, {file_.file, 1})) {}

  T1Document translate() {
    const Json& space = member(root_, "ConfigurationSpace");
    if (!member(space, "TuningParameters").is_array()) {
      throw InputError(
          file_,
          R"(it is no T1 problem ("ConfigurationSpace" with "TuningParameters"), Kernel Tuner cache ("cache") or T4 file ("results"))");
    }

    const Json& kernel = member(root_, "KernelSpecification");
    std::vector<Field> members = space_fields(space);
    for (const std::string& name :
         {text_member(kernel, "KernelName"), text_member(member(root_, "General"), "BenchmarkName")}) {
      if (name.empty()) continue;
      members.push_back(scalar("name", name));
      break;
    }

    std::vector<Field> sizes;
    for (const auto& [name, size] : formats::sizes_from_extent(member(kernel, "ProblemSize"))) {
      sizes.push_back(scalar(name, size));
    }
    members.push_back(table("sizes", std::move(sizes)));

    std::optional<std::string> why_no_source;
    try {
      std::ranges::move(kernel_fields(kernel), std::back_inserter(members));
    } catch (const Unsupported& reason) {
      why_no_source = reason.what();
    }
    return {table("", std::move(members)), std::move(why_no_source)};
  }

 private:
  // Thrown for a kernel that cannot be translated, which still leaves the space usable.
  struct Unsupported : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  // Returns the place where a string first occurs in the file, since the JSON library keeps no positions.
  [[nodiscard]] Place place_of(const Json& value) const {
    const size_t at = value.is_string() ? text_.find(dump(value)) : std::string::npos;
    if (at == std::string::npos) return file_;
    return {file_.file,
            1 + static_cast<int>(std::ranges::count(std::string_view(text_).substr(0, at), '\n'))};
  }

  [[nodiscard]] Field scalar(const std::string& key, const Json& value) const {
    return Field::of_scalar(key, place_of(value), value_from(value));
  }

  // Translates an expression. T1's may use ProblemSize[i], and the minimum or maximum of a parameter's
  // values.
  [[nodiscard]] Field expression(const std::string& key, const Json& value) const {
    if (!value.is_string()) return scalar(key, value);
    std::string text = value.get<std::string>();
    const auto replace = [&](const std::string& from, const std::string& to) {
      for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
    };
    for (size_t axis = 0; axis < 3; ++axis)
      replace(fmt::format("ProblemSize[{}]", axis), fmt::format("problem_{}", "xyz"[axis]));
    for (const Json& parameter : root_["ConfigurationSpace"]["TuningParameters"]) {
      for (const char* extreme : {"min", "max"}) {
        replace(fmt::format("{}({})", extreme, text_member(parameter, "Name")),
                fmt::format("{}({})", extreme, value_from(member(parameter, "Values")).macro()));
      }
    }
    return Field::of_scalar(key, place_of(value), Value(std::move(text)));
  }

  [[nodiscard]] Field table(const std::string& key, std::vector<Field> members) const {
    return Field::of_members(key, file_, std::move(members));
  }

  [[nodiscard]] Field list(const std::string& key, const Json& values) const {
    std::vector<Field> elements;
    for (const Json& value : values) elements.push_back(Field::of_scalar(key, file_, value_from(value)));
    return Field::of_elements(key, file_, std::move(elements));
  }

  // Translates the parameters, their defaults and the conditions.
  [[nodiscard]] std::vector<Field> space_fields(const Json& space) const {
    std::vector<Field> parameters;
    std::vector<Field> defaults;
    for (const Json& parameter : space["TuningParameters"]) {
      const std::string name = text_member(parameter, "Name");
      const Json& values = member(parameter, "Values");
      if (name.empty() || values.is_null()) {
        throw InputError(place_of(name), R"(a parameter needs a "Name" and "Values")");
      }
      parameters.push_back(values.is_array() ? list(name, values)
                                             : Field::of_scalar(name, place_of(name), value_from(values)));
      const Json& preset = member(parameter, "Default");
      if (!preset.empty()) {
        defaults.push_back(
            Field::of_scalar(name, place_of(name), value_from(preset.is_array() ? preset[0] : preset)));
      }
    }

    // A condition's "Parameters" may be incomplete; its expression says what it depends on.
    std::vector<Field> constraints;
    for (const Json& condition : member(space, "Conditions")) {
      if (!member(condition, "Expression").is_string()) {
        throw InputError(file_, R"(a condition needs an "Expression" in quotes)");
      }
      constraints.push_back(expression("constraints", condition["Expression"]));
    }
    return {table("parameters", std::move(parameters)), table("default", std::move(defaults)),
            Field::of_elements("constraints", file_, std::move(constraints))};
  }

  [[nodiscard]] Field argument(const Json& spec, const std::string& name) const {
    const std::string fill = text_member(spec, "FillType");
    const std::string memory = text_member(spec, "MemoryType");
    const Json& value = member(spec, "FillValue");
    std::vector<Field> members{scalar("type", member(spec, "Type"))};
    if (memory == "Scalar") {
      members.push_back(scalar("value", value));
      return table(name, std::move(members));
    }

    if ((memory != "Vector" && memory != "Local") ||
        (!fill.empty() && fill != "Constant" && fill != "Random")) {
      throw Unsupported(fmt::format("the argument '{}' is a {} with a {} fill, which is not supported", name,
                                    memory, fill));
    }
    const bool is_input = text_member(spec, "AccessType") == "ReadOnly";
    members.push_back(expression("count", member(spec, "Size")));
    members.push_back(scalar("access", memory == "Local" ? "local" : (is_input ? "read" : "readwrite")));
    if (memory == "Vector" && fill == "Constant") members.push_back(scalar("fill", value));
    return table(name, std::move(members));
  }

  // Translates the launch as Kernel Tuner reads it: if GridDiv is given, the grid is the problem size divided
  // by it.
  [[nodiscard]] Field launch(const Json& kernel, const Json& argument_names) const {
    const Json& extent = member(kernel, "ProblemSize");
    const size_t divided = kernel.contains("GridDivX") ? formats::sizes_from_extent(extent).size() : 0;
    const bool in_groups = divided > 0 || text_member(kernel, "GlobalSizeType") == "CUDA";

    Json local;
    Json grid;
    for (const char axis : {'X', 'Y', 'Z'}) {
      const auto length = [&](const char* key) {
        const Json& given = member(member(kernel, key), {axis});
        return given.is_null() ? "1" : value_from(given).macro();
      };
      std::vector<std::string> divisors;
      for (const Json& divisor : member(kernel, std::string("GridDiv") + axis)) {
        divisors.push_back("(" + value_from(divisor).macro() + ")");
      }
      if (divisors.empty()) divisors.push_back(length("LocalSize"));
      const std::string share =
          fmt::format("ceil_div(problem_{}, {})", lower_case({axis}), fmt::join(divisors, " * "));
      grid.push_back(divided == 0 ? length("GlobalSize") : (grid.size() < divided ? share : "1"));
      local.push_back(length("LocalSize"));
    }
    return table("launch", {scalar("kernel", member(kernel, "KernelName")), list("arguments", argument_names),
                            list("local", local), list(in_groups ? "groups" : "global", grid)});
  }

  std::vector<Field> kernel_fields(const Json& kernel) {
    const std::string path = text_member(kernel, "KernelFile");
    const std::string language = lower_case(text_member(kernel, "Language"));
    if (language != backend_of_source(path).name) {
      throw Unsupported("its kernel is neither OpenCL, nor CUDA in a .cu file");
    }
    if (files_.find(path, place_of(path), kMaxTextFileBytes) == nullptr) {
      throw Unsupported(fmt::format("there is no kernel file '{}'", files_.shown(path)));
    }

    std::vector<Field> arguments;
    Json names = Json::array();
    for (const Json& spec : member(kernel, "Arguments")) {
      const std::string name = text_member(spec, "Name");
      names.push_back(name.empty() ? fmt::format("argument{}", names.size()) : name);
      arguments.push_back(argument(spec, names.back().get<std::string>()));
    }
    return {scalar("source", path), list("options", member(kernel, "CompilerOptions")),
            table("arguments", std::move(arguments)), launch(kernel, names)};
  }

  const std::string& text_;
  ProblemFiles& files_;
  Place file_;
  Json root_;
};

}  // namespace

T1Document translate_t1(const std::string& text, ProblemFiles& files) {
  return T1Translator(text, files).translate();
}

}  // namespace tunefarm
