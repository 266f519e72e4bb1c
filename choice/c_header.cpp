#include "choice/c_header.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "choice/c_decisions.h"
#include "choice/c_tables.h"
#include "common/c_string.h"
#include "common/hash.h"
#include "common/names.h"
#include "search/problem_space.h"

namespace tunefarm {
namespace {

// The files of choice/header/. A program may include several headers, so a change of them raises the number.
constexpr int kChooserVersion = 3;
constexpr std::string_view kChooser =
#include "choice/chooser.inc"
    ;

std::string c_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return "tunefarm_problem_" + name;
}

std::vector<std::string> variables_of(const Problem& problem) {
  std::vector<std::string> names = keys_of(problem.main_size);
  for (const NamedExpression& parameter : problem.parameters) names.push_back(parameter.name);
  names.insert(names.end(), {"device.vendor", "device.type", "device.generation"});
  for (const NamedLimit& limit : named_limits()) names.push_back(std::string("device.") + limit.name);
  return names;
}

// Writes the C function that returns one problem's tables.
class ProblemWriter {
 public:
  explicit ProblemWriter(const Catalog& catalog)
      : catalog_(catalog), problem_(*catalog.problem), tables_(variables_of(problem_)) {}

  std::string write() {
    const CDecisions decisions = add_decisions(catalog_, tables_);
    for (const std::string& name : keys_of(problem_.main_size))
      tables_.add_row("size_names", c_literal(name));
    for (const Argument& argument : problem_.arguments) add_argument(argument);
    for (const Launch& launch : problem_.launches()) add_launch(launch);
    add_source();
    std::string spans = add_domains();
    spans += ", " + add_constraints(decisions.variants);
    spans += ", " + add_macros();
    spans += ", " + add_options();
    const bool needs_pow = tables_.needs_pow(float_parameters(decisions.variants));
    return fmt::format(
        "{1}static inline const tunefarm_problem* {0}(void) {{\n{2}"
        "  static const tunefarm_problem problem = {{\n"
        "    {3}, {4}, {5}, size_names, {6}, {7}, {8}, {9}, {10},\n    {11}, source, {12},\n"
        "    constants, indices, nodes, arguments, launches, variants, candidates, branches, rows, steps,\n"
        "    groups}};\n"
        "  return &problem;\n}}\n",
        c_name(catalog_.name), needs_pow ? "#include <math.h>  // link with -lm\n" : "", definitions(),
        c_literal(catalog_.name), c_literal(problem_.backend()), problem_.main_size.size(),
        problem_.parameters.size(), decisions.variants.size(), problem_.arguments.size(),
        problem_.launches().size(), decisions.group_count, spans, needs_pow ? "pow" : "NULL");
  }

 private:
  [[nodiscard]] std::string definitions() const {
    const std::vector<std::array<const char*, 3>> arrays{
        {"const char*", "size_names", "NULL"},
        {"const char*", "source", ""},
        {"tfh_variant", "variants", "{NULL, 0}"},
        {"tfh_group", "groups", ""},
        {"tfh_step", "steps", ""},
        {"tfh_row", "rows", ""},
        {"tfh_branch", "branches", ""},
        {"tfh_candidate", "candidates", "{0, {0, 0}, {0, 0}, NULL}"},
        {"tfh_argument", "arguments", "{NULL, NULL, TUNEFARM_SCALAR, 0, 0, 0, 0, TUNEFARM_ANYTHING, 0}"},
        {"tfh_launch", "launches", ""},
        {"tfh_node", "nodes", ""},
        {"tfh_value", "constants", ""},
        {"int", "indices", ""}};
    std::string text;
    for (const auto& [type, table, spare] : arrays) text += tables_.definition(type, table, spare);
    return text;
  }

  std::string add_all(const std::vector<Expression>& expressions) {
    std::vector<int> nodes;
    nodes.reserve(expressions.size());
    for (const Expression& expression : expressions) nodes.push_back(tables_.add_expression(expression));
    return tables_.add_indices(nodes);
  }

  // Returns the parameters that some variant sets to a floating-point number.
  [[nodiscard]] std::vector<std::string> float_parameters(const std::vector<Value::List>& variants) const {
    std::vector<std::string> names;
    for (size_t i = 0; i < problem_.parameters.size(); ++i) {
      const auto is_float = [&](const Value::List& settings) {
        return settings[i].kind() == Value::Kind::kFloat;
      };
      if (std::ranges::any_of(variants, is_float)) names.push_back(problem_.parameters[i].name);
    }
    return names;
  }

  void add_argument(const Argument& argument) {
    constexpr std::array kAccess{"SCALAR", "READ", "WRITE", "READ_WRITE", "SCRATCH", "LOCAL"};
    const ElementTraits& type = traits_of(argument.type);
    if (argument.lanes() > 1)
      throw InputError(fmt::format("a C header cannot pass the vector '{}'; export a bundle", argument.name));
    const bool is_scalar = argument.access == Access::kScalar;
    const Fill fill = argument.access == Access::kScratch ? argument.fill : Fill::kPoison;
    const int count = is_scalar ? -1 : tables_.add_expression(argument.count);
    const int value = is_scalar || fill == Fill::kConstant ? tables_.add_expression(argument.low) : -1;
    tables_.add_row("arguments", fmt::format("{{{}, \"{}\", TUNEFARM_{}, {}, {:d}, {}, {}, TUNEFARM_{}, {}}}",
                                             c_literal(argument.name), type.name,
                                             kAccess.at(static_cast<size_t>(argument.access)), type.bytes,
                                             type.lowest < 0, type.fraction_bits(), count,
                                             fill == Fill::kPoison     ? "ANYTHING"
                                             : fill == Fill::kConstant ? "CONSTANT"
                                                                       : "CONTENTS",
                                             value));
  }

  void add_launch(const Launch& launch) {
    const int when = launch.when ? tables_.add_expression(*launch.when) : -1;
    std::string spans = add_all(launch.local);
    spans += ", " + add_all(launch.extent);
    spans += ", " + tables_.add_indices({launch.arguments.begin(), launch.arguments.end()});
    tables_.add_row("launches", fmt::format("{{{}, {}, {:d}, {}}}", c_literal(launch.kernel), when,
                                            launch.extent_in_groups, spans));
  }

  // Adds the source in lines, and short ones, as C promises no literal of more than 4095 characters.
  void add_source() {
    constexpr size_t kMaxBytes = 1000;
    for (std::string_view rest = problem_.kernel()->source.text; !rest.empty();) {
      const std::string_view piece = rest.substr(0, std::min(rest.find('\n'), kMaxBytes) + 1);
      tables_.add_row("source", c_literal(piece));
      rest.remove_prefix(piece.size());
    }
    tables_.add_row("source", "NULL");
  }

  std::string add_domains() {
    std::vector<int> domains;
    for (const auto& [name, values] : problem_.parameters)
      domains.push_back(values.names().empty() ? -1 : tables_.add_expression(values));
    return tables_.add_indices(domains);
  }

  // Adds the problem's constraints, and those that a device's limits make. It takes them from the space of
  // one variant, which has them all and costs nothing to build.
  std::string add_constraints(const std::vector<Value::List>& variants) {
    Problem one_point = problem_;
    for (size_t i = 0; !variants.empty() && i < variants[0].size(); ++i)
      one_point.parameters[i].expression = Expression(variants[0][i], Place());
    const Descriptor any_device{.limits = assumed_limits({})};
    const Space space = space_of(one_point, problem_.main_size, &any_device);
    std::vector<Expression> all;
    for (const Constraint& constraint : space.constraints()) all.push_back(constraint.expression);
    return add_all(all);
  }

  std::string add_macros() {
    std::map<std::string, Expression> macros;
    for (const auto& [name, values] : problem_.parameters) macros[name] = Expression(name, values.place());
    for (const auto& [name, value] : problem_.kernel()->defines) macros[name] = value;
    std::vector<Expression> pieces;
    for (const auto& [name, value] : macros)
      pieces.insert(pieces.end(), {{Value("#define " + name + " "), {}}, value, {Value("\n"), {}}});
    return add_all(pieces);
  }

  std::string add_options() {
    std::vector<Expression> pieces;
    for (const TextTemplate& option : problem_.kernel()->options) {
      if (!pieces.empty()) pieces.emplace_back(Value(" "), Place());
      pieces.insert(pieces.end(), option.parts().begin(), option.parts().end());
    }
    return add_all(pieces);
  }

  const Catalog& catalog_;
  const Problem& problem_;
  CTables tables_;
};

}  // namespace

std::string write_c_header(const std::vector<Catalog>& catalogs) {
  std::string usage;
  std::string problems;
  std::map<std::string, std::string> names;
  for (const Catalog& catalog : catalogs) {
    if (const auto [other, is_new] = names.try_emplace(c_name(catalog.name), catalog.name); !is_new) {
      throw InputError(fmt::format(
          "'{}' and '{}' have one name in C; export them to two headers, for separate source files",
          other->second, catalog.name));
    }
    usage += fmt::format("//   {}(), with the sizes {{{}}}\n", c_name(catalog.name),
                         fmt::join(keys_of(catalog.problem->main_size), ", "));

    const std::string tables = ProblemWriter(catalog).write();
    problems += fmt::format(
        "\n#ifndef {0}_hash\n#define {0}_hash 0x{1:.15}\n{2}#elif {0}_hash != 0x{1:.15}\n"
        "#error \"an earlier header has another {0}; include them in separate source files\"\n#endif\n",
        c_name(catalog.name), hash_of(tables), tables);
  }
  return fmt::format(
      "// Tuned kernels for C99 and C++, from `tunefarm export`. Call tunefarm_make_plan() with\n{0}\n"
      "#ifndef TUNEFARM_CHOOSER\n#define TUNEFARM_CHOOSER {1}\n\n{2}"
      "#elif TUNEFARM_CHOOSER != {1}\n#error \"these headers are of different releases of "
      "tunefarm\"\n#endif\n{3}",
      usage, kChooserVersion, kChooser, problems);
}

}  // namespace tunefarm
