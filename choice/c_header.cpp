#include "choice/c_header.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "choice/c_tables.h"
#include "choice/decisions.h"
#include "common/c_string.h"
#include "common/hash.h"
#include "common/names.h"
#include "search/problem_space.h"

namespace tunefarm {
namespace {

// The files of choice/header/. A program may include several headers, so a change of them raises the number.
constexpr int kChooserVersion = 1;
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

class ProblemWriter {
 public:
  explicit ProblemWriter(const Catalog& catalog)
      : catalog_(catalog), problem_(*catalog.problem), tables_(variables_of(problem_)) {}

  std::string write() {
    const std::vector<DecisionGroup> groups = decisions_of(catalog_);
    std::vector<std::string> steps;
    steps.reserve(groups.size());
    for (const DecisionGroup& group : groups) steps.push_back(add_steps(group));
    for (size_t i = 0; i < groups.size(); ++i) add_group(groups[i], steps[i]);
    for (const std::string& name : keys_of(problem_.main_size))
      tables_.add_row("size_names", c_literal(name));
    for (const Argument& argument : problem_.arguments) add_argument(argument);
    for (const Launch& launch : problem_.launches) add_launch(launch);
    add_source();
    std::string spans = add_domains();
    spans += ", " + add_constraints(groups.back().device);
    spans += ", " + add_macros();
    spans += ", " + add_options();
    const bool needs_pow = tables_.needs_pow(real_parameters_);
    return fmt::format(
        "{1}static inline const tunefarm_problem* {0}(void) {{\n{2}"
        "  static const tunefarm_problem problem = {{\n"
        "    {3}, {4}, {5}, size_names, {6}, {7}, {8}, {9}, {10},\n    {11}, source, {12},\n"
        "    constants, indices, nodes, arguments, launches, variants, branches, places, steps, groups}};\n"
        "  return &problem;\n}}\n",
        c_name(catalog_.name), needs_pow ? "#include <math.h>  // link with -lm\n" : "", definitions(),
        c_literal(catalog_.name), c_literal(problem_.backend), problem_.main_size.size(),
        problem_.parameters.size(), variants_.size(), problem_.arguments.size(), problem_.launches.size(),
        groups.size(), spans, needs_pow ? "pow" : "NULL");
  }

 private:
  [[nodiscard]] std::string definitions() const {
    const std::vector<std::array<const char*, 3>> arrays{
        {"const char*", "size_names", "NULL"},
        {"const char*", "source", ""},
        {"tfh_variant", "variants", "{NULL, 0}"},
        {"tfh_group", "groups", ""},
        {"tfh_step", "steps", ""},
        {"tfh_place", "places", ""},
        {"tfh_branch", "branches", ""},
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

  int add_variant(const Config& config) {
    const auto [entry, is_new] = variants_.try_emplace(config_key(config), 0);
    if (!is_new) return entry->second;
    Value::List settings;
    for (const NamedExpression& parameter : problem_.parameters) {
      settings.push_back(std::ranges::find(config, parameter.name, &Config::value_type::first)->second);
      if (settings.back().kind() == Value::Kind::kReal) real_parameters_.push_back(parameter.name);
    }
    if (first_settings_.empty()) first_settings_ = settings;
    return entry->second = tables_.add_row("variants", fmt::format("{{{}, {}}}", c_literal(to_string(config)),
                                                                   tables_.add_constants(settings)));
  }

  std::string place_row(const DecisionGroup::Tuned& place) {
    Value::List sizes;
    for (const auto& size : problem_.main_size)
      sizes.emplace_back(place.sizes.contains(size.first) ? place.sizes.at(size.first) : int64_t{-1});
    std::vector<std::string> branches;
    for (const auto& [when, configs] : place.branches) {
      std::vector<int> variants;
      for (const Config& config : configs) {
        if (const int variant = add_variant(config); std::ranges::count(variants, variant) == 0)
          variants.push_back(variant);
      }
      const int condition =
          when.empty() ? -1 : tables_.add_expression(Expression(when, Place{"the portfolio's rule"}));
      branches.push_back(fmt::format("{{{}, {}}}", condition, tables_.add_indices(variants)));
    }
    return fmt::format("{{{}, {}}}", tables_.add_constants(sizes), tables_.add_rows("branches", branches));
  }

  std::string add_steps(const DecisionGroup& group) {
    constexpr std::array kUses{"TFH_PINNED_THERE", "TFH_PINNED", "TFH_NEAREST", "TFH_NEAREST_FIRST"};
    std::vector<std::string> steps;
    for (const DecisionGroup::Step& step : group.steps) {
      std::vector<std::string> places;
      places.reserve(step.places.size());
      for (const DecisionGroup::Tuned& place : step.places) places.push_back(place_row(place));
      steps.push_back(fmt::format("{{{}, {}}}", kUses.at(static_cast<size_t>(step.use)),
                                  tables_.add_rows("places", places)));
    }
    return tables_.add_rows("steps", steps);
  }

  // Once all variants are known.
  void add_group(const DecisionGroup& group, const std::string& steps) {
    const auto up_to = [&](Match last, const std::string& name) {
      return group.match <= last ? c_literal(name) : "NULL";
    };
    const Descriptor& device = group.device;
    std::vector<std::string> members{up_to(Match::kVendor, device.vendor), up_to(Match::kType, device.type),
                                     up_to(Match::kGeneration, device.generation),
                                     up_to(Match::kExact, device.model)};
    for (const NamedLimit& limit : named_limits())
      members.push_back(std::to_string(device.limits.*limit.member));
    std::set<int> failed;
    for (const Config& config : group.failed) {
      if (const auto variant = variants_.find(config_key(config)); variant != variants_.end())
        failed.insert(variant->second);
    }
    tables_.add_row(
        "groups", fmt::format("{{\"{}\", {{{}}}, {}, {}}}", to_string(group.match), fmt::join(members, ", "),
                              tables_.add_indices({failed.begin(), failed.end()}), steps));
  }

  void add_argument(const Argument& argument) {
    constexpr std::array kAccess{"SCALAR", "READ", "WRITE", "READ_WRITE", "SCRATCH", "LOCAL"};
    const ElementTraits& type = traits_of(argument.type);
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

  // In lines, and short ones: C promises no literal of more than 4095 characters.
  void add_source() {
    constexpr size_t kMaxBytes = 1000;
    for (std::string_view rest = problem_.source.text; !rest.empty();) {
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

  // With those that the device's limits make, which a space of one point has too.
  std::string add_constraints(const Descriptor& any_device) {
    Problem one_point = problem_;
    for (size_t i = 0; i < first_settings_.size(); ++i)
      one_point.parameters[i].expression = Expression(first_settings_[i], Place());
    const Space space = space_of(one_point, problem_.main_size, &any_device);
    std::vector<Expression> all;
    for (const Constraint& constraint : space.constraints()) all.push_back(constraint.expression);
    return add_all(all);
  }

  std::string add_macros() {
    std::map<std::string, Expression> macros;
    for (const auto& [name, values] : problem_.parameters) macros[name] = Expression(name, values.place());
    for (const auto& [name, value] : problem_.defines) macros[name] = value;
    std::vector<Expression> pieces;
    for (const auto& [name, value] : macros)
      pieces.insert(pieces.end(), {{Value("#define " + name + " "), {}}, value, {Value("\n"), {}}});
    return add_all(pieces);
  }

  std::string add_options() {
    std::vector<Expression> pieces;
    for (const TextTemplate& option : problem_.options) {
      if (!pieces.empty()) pieces.emplace_back(Value(" "), Place());
      pieces.insert(pieces.end(), option.parts().begin(), option.parts().end());
    }
    return add_all(pieces);
  }

  const Catalog& catalog_;
  const Problem& problem_;
  CTables tables_;
  std::map<std::string, int> variants_;  // by config_key()
  Value::List first_settings_;
  std::vector<std::string> real_parameters_;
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
