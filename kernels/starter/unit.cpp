#include "kernels/starter/unit.h"

#include <algorithm>

#include "common/text.h"
#include "kernels/starter/names.h"

namespace tunefarm::starter {
namespace {

constexpr std::string_view kArithmeticWords = "unsigned signed char short int long";
constexpr std::string_view kTags = "struct union enum class";
// CUDA has no such keywords, so its sources may use them as names.
constexpr std::string_view kWordsOfOpenCl =
    "global local constant private generic kernel read_only write_only";

}  // namespace

Type stand_in_for(const std::string& type) {
  return built_in_type(suggests_integer_type(type) ? "int" : "float", Dialect::kOpenCl).value();
}

Unit::Unit(const std::vector<std::string>& tokens, Dialect dialect, Effort& effort)
    : code_(tokens, effort), dialect_(dialect) {
  note_declarations();
  find_functions();
}

const Function* Unit::find_function(const std::string& name) const {
  const auto found = function_indices_.find(name);
  return found == function_indices_.end() ? nullptr : &functions_[found->second];
}

// Returns whether an unknown name stands where only a qualifier can: before a type, as in "SPACE const float*
// x", or between a star and a name.
bool Unit::is_undeclared_qualifier(size_t at) const {
  const std::string& word = code_[at];
  size_t next = at + 1;
  while (code_.is(next, kQualifiers)) ++next;
  if (!is_identifier(word) || !is_identifier(code_[next]) || known_type(word) || is_built_in(word, dialect_))
    return false;
  const bool is_before_type = (known_type(code_[next]) || code_.is(next, kArithmeticWords)) &&
                              (code_[next + 1] == "*" || is_identifier(code_[next + 1]));
  return is_before_type ||
         (code_[at - 1] == "*" && code_.is(next + 1, ", ) = ;") && !is_built_in(code_[next], dialect_));
}

bool Unit::is_qualifier(size_t at) const {
  if (is_undeclared_qualifier(at)) return true;
  return code_.is(at, kQualifiers) && (dialect_ == Dialect::kOpenCl || !code_.is(at, kWordsOfOpenCl));
}

bool Unit::is_name(size_t at) const {
  const std::string& word = code_[at];
  return is_identifier(word) && !is_keyword(word, dialect_) && !is_qualifier(at) &&
         !is_one_of(word, kAttributes);
}

std::optional<Type> Unit::known_type(const std::string& name) const {
  const auto own = types_.find(name);
  return own != types_.end() ? own->second : built_in_type(name, dialect_);
}

// Reads words such as "unsigned long long int". This and the next two return the index after the type.
size_t Unit::read_arithmetic_type(size_t at, Type& type) const {
  std::string width = "int";
  bool is_unsigned = false;
  for (; code_.is(at, kArithmeticWords); ++at) {
    is_unsigned = is_unsigned || code_[at] == "unsigned";
    if (code_.is(at, "char short long")) width = code_[at];
  }
  type = built_in_type((is_unsigned ? "u" : "") + width, dialect_).value();
  return at;
}

// Reads a struct, a union or an enum, with its body if it has one.
size_t Unit::read_tagged_type(size_t at, Type& type) const {
  const bool is_enum = code_[at] == "enum";
  for (++at; code_.is(at, kAttributes); at = code_.after(at + 1)) {
  }
  type = {.name = "struct"};
  if (is_name(at)) {
    type = known_type(code_[at]).value_or(Type{code_[at]});
    ++at;
  }
  if (const auto record = records_.find(at); record != records_.end()) type = record->second;
  if (is_enum) type = built_in_type("int", dialect_).value();
  return code_[at] == "{" ? code_.after(at) : at;
}

// Reads a type's name, which may be qualified, have template arguments, or be declared nowhere.
size_t Unit::read_named_type(size_t at, Specifiers& specifiers) const {
  const size_t first = at;
  std::string name;
  for (;; ++at) {
    name = code_[at];
    at = code_.after_template_arguments(at + 1);
    if (code_[at] != "::") break;
  }
  const std::optional<Type> known = known_type(name);
  specifiers.is_certain = specifiers.is_certain || known;
  specifiers.common.type = known.value_or(Type{name});
  if (!known && at == first + 1 && !is_built_in(name, dialect_))
    specifiers.common.type.element = stand_in_for(name).element;
  return at;
}

std::optional<Unit::Specifiers> Unit::specifiers_at(size_t at) const {
  Specifiers found;
  Variable& common = found.common;
  while (true) {
    const bool lacks_type = common.type.name.empty();
    if (code_.is(at, kAttributes)) {
      at = code_.after(at + 1);
    } else if (is_qualifier(at)) {
      common.is_const = common.is_const || code_.is(at, "const constant __constant __constant__ constexpr");
      common.is_local = common.is_local || code_.is(at, "local __local __shared__");
      common.is_extern = common.is_extern || code_[at] == "extern";
      found.is_typedef = found.is_typedef || code_[at] == "typedef";
      found.is_certain = true;
      ++at;
    } else if (lacks_type && code_.is(at, kArithmeticWords)) {
      at = read_arithmetic_type(at, common.type);
      found.is_certain = true;
    } else if (lacks_type && code_.is(at, kTags)) {
      at = read_tagged_type(at, common.type);
      found.is_certain = true;
    } else if (lacks_type && is_name(at)) {
      at = read_named_type(at, found);
    } else {
      common.is_pointer = common.type.is_pointer;
      found.end = at;
      return lacks_type ? std::nullopt : std::optional(found);
    }
  }
}

// Reads one declarator such as "*p", "a[4] = {...}" or "(*rows)[4]", and moves `at` past it.
std::optional<Variable> Unit::read_declarator(size_t& at, Variable variable) const {
  for (; code_.is(at, "* & &&") || is_qualifier(at); ++at)
    variable.is_pointer = variable.is_pointer || code_[at] == "*";
  const bool is_bracketed = code_[at] == "(" && code_[at + 1] == "*" && code_.is(code_.after(at), "[ (");
  const size_t name = is_bracketed ? code_.inside(at).end - 1 : at;
  if (!is_name(name)) return std::nullopt;
  variable.name = code_[name];
  variable.is_pointer = variable.is_pointer || is_bracketed;

  for (at = code_.after(at); code_[at] == "["; at = code_.after(at))
    variable.dimensions.push_back(code_.inside(at));
  while (code_.is(at, kAttributes)) at = code_.after(at + 1);
  if (!code_.is(at, "= ; , ( ) { : >")) return std::nullopt;
  if (code_.is(at, "( {")) at = code_.after(at);
  if (code_[at] == "=") {
    variable.initializer = {at + 1, code_.find({at + 1, code_.size()}, "; , ) }")};
    at = variable.initializer.end;
  }
  return variable;
}

std::optional<Declaration> Unit::declaration_at(size_t at, bool is_expected) const {
  const std::optional<Specifiers> specifiers = specifiers_at(at);
  if (!specifiers) return std::nullopt;
  Declaration declaration{.is_typedef = specifiers->is_typedef};
  size_t next = specifiers->end;
  const bool may_be_expression =
      !is_expected && !specifiers->is_certain && !(next == at + 1 && is_name(next));
  while (std::optional<Variable> variable = read_declarator(next, specifiers->common)) {
    declaration.variables.push_back(std::move(*variable));
    declaration.end = next;
    // In a list of formal parameters, each has a type of its own.
    if (is_expected || code_[next] != "," || known_type(code_[++next])) break;
  }
  if (declaration.variables.empty()) return std::nullopt;
  const bool is_statement = (at == 0 || code_.is(at - 1, "; { }")) && code_[declaration.end] == ";";
  if (may_be_expression && !is_statement) return std::nullopt;
  return declaration;
}

std::optional<Type> Unit::type_in(Range range) const {
  const std::optional<Specifiers> specifiers = specifiers_at(range.first);
  if (!specifiers) return std::nullopt;
  Type type = specifiers->common.type;
  size_t at = specifiers->end;
  for (; at < range.end && (code_.is(at, "* &") || is_qualifier(at)); ++at)
    type.is_pointer = type.is_pointer || code_[at] == "*";
  const bool is_certain = specifiers->is_certain || type.is_pointer || undeclared_types_.contains(type.name);
  return at == range.end && is_certain ? std::optional(type) : std::nullopt;
}

// Returns a struct as so many elements of its first member's type. Padding is not counted.
Type Unit::type_of_members(Range body) const {
  constexpr size_t kMaxBytes = 1 << 20;
  Type type{.name = "struct"};
  size_t bytes = 0;
  for (size_t at = body.first; at < body.end; at = code_.find({at, body.end}, ";") + 1) {
    for (const Variable& member : declaration_at(at).value_or(Declaration{}).variables) {
      size_t count = 1;
      for (const Range& length : member.dimensions)
        count = std::min(count * parse_number<uint16_t>(code_[length.first]).value_or(1), kMaxBytes);
      bytes = std::min(bytes + count * member.type.bytes(), kMaxBytes);
      if (!type.element) type.element = member.type.element;
    }
  }
  type.lanes = std::max<size_t>((bytes + type.bytes() - 1) / type.bytes(), 1);
  return type;
}

// Notes the name of the struct, union or enum whose keyword is at `at`, and an enum's constants.
void Unit::note_tag(size_t at) {
  const size_t open = code_.find({at, code_.size()}, "{ ; , ) * = >");
  const bool is_enum = code_[at] == "enum";
  std::optional<Type> type;
  if (code_[open] == "{" && !code_.has({at, open}, "__kernel kernel") && code_[open - 1] != ")") {
    type = is_enum ? built_in_type("int", dialect_) : type_of_members(code_.inside(open));
    records_[open] = type.value();
    for (const Range& constant : is_enum ? code_.at_commas(code_.inside(open)) : std::vector<Range>())
      declared_.insert(code_[constant.first]);
  }
  size_t name = at + 1;
  while (code_.is(name, kAttributes)) name = code_.after(name + 1);
  if (!is_name(name)) return;
  declared_.insert(code_[name]);
  if (type) types_[code_[name]] = *type;
}

void Unit::note_declaration(const Declaration& declaration) {
  for (const Variable& variable : declaration.variables) {
    declared_.insert(variable.name);
    if (!known_type(variable.type.name)) undeclared_types_.insert(variable.type.name);
    if (!declaration.is_typedef) continue;
    Type& type = types_[variable.name] = variable.type;
    type.is_pointer = variable.is_pointer;
  }
}

// Goes through all code in order, so that a type is known from its declaration on.
void Unit::note_declarations() {
  for (size_t at = 0; at < code_.size(); ++at) {
    for (const TemplateParameter& parameter : template_parameters_at(at)) {
      declared_.insert(parameter.name);
      if (parameter.type) types_[parameter.name] = *parameter.type;
    }
    if (code_.is(at, "namespace goto using")) declared_.insert(code_[at + 1]);
    if (code_[at] == "using" && code_[at + 2] == "=") {
      const Range named{at + 3, code_.find({at, code_.size()}, ";")};
      types_[code_[at + 1]] = type_in(named).value_or(Type{code_[at + 1]});
    }

    const bool may_begin =
        at == 0 || code_.is(at - 1, "; { } ( , : > \"") || (code_[at - 1] == ")" && is_name(at));
    if (!may_begin) continue;
    // The tag comes first, as the declaration that it begins needs its members.
    size_t tag = at;
    while (is_qualifier(tag)) ++tag;
    if (code_.is(tag, kTags) && !code_.is(tag + 2, ", >")) note_tag(tag);
    if (const std::optional<Declaration> declaration = declaration_at(at)) note_declaration(*declaration);
  }
}

std::vector<TemplateParameter> Unit::template_parameters_at(size_t at) const {
  if (dialect_ != Dialect::kCuda || code_[at] != "template") return {};
  std::vector<TemplateParameter> parameters;
  for (const Range& part : code_.at_commas({at + 2, code_.after_template_arguments(at + 1) - 1})) {
    const size_t equals = code_.find(part, "=");
    if (!is_name(equals - 1)) continue;
    TemplateParameter& parameter = parameters.emplace_back(TemplateParameter{code_[equals - 1]});
    parameter.is_bool = code_.has({part.first, equals}, "bool");
    if (code_.is(part.first, "typename class"))
      parameter.type = type_in({equals + 1, part.end}).value_or(stand_in_for(parameter.name));
  }
  return parameters;
}

// Reads the function with this head, which its body follows.
void Unit::read_function(Range head, const std::string& scope) {
  size_t open = code_.find(head, "(");
  while (open < head.end && code_.is(open - 1, kAttributes))
    open = code_.find({code_.after(open), head.end}, "(");
  if (open == head.end || !is_name(open - 1)) return;

  const bool is_cuda = dialect_ == Dialect::kCuda;
  Function function{.name = code_[open - 1], .scope = scope, .head = head, .body = code_.inside(head.end)};
  function.is_kernel = code_.has({head.first, open}, is_cuda ? "__global__" : "kernel __kernel");
  function.template_parameters = template_parameters_at(code_.find(head, "template"));
  for (const Range& part : code_.at_commas(code_.inside(open))) {
    if (const std::optional<Declaration> formal = declaration_at(part.first, true)) {
      note_declaration(*formal);
      Variable& variable = function.formals.emplace_back(formal->variables[0]);
      variable.is_pointer = variable.is_pointer || !variable.dimensions.empty();
    } else if (const std::optional<Type> type = type_in(part);
               type && (type->name != "void" || type->is_pointer)) {
      function.formals.push_back(
          {"unnamed_" + std::to_string(function.formals.size()), *type, type->is_pointer});
    }
  }

  if (is_cuda && !code_.has(head, "__global__ __device__"))
    host_code_.push_back({head.first, function.body.end});
  declared_.insert(function.name);
  function_indices_.try_emplace(function.name, functions_.size());
  functions_.push_back(std::move(function));
}

// Splits the outermost level of the code, and of its namespaces, into functions and other declarations.
void Unit::find_functions() {
  constexpr size_t kMaxNamespaces = 64;
  std::vector<std::string> scopes{""};
  for (size_t first = 0, at = 0; at < code_.size();) {
    const bool is_linkage = code_[at] == "{" && code_[at - 1] == "\"";
    const bool is_namespace = code_[at] == "{" && code_.has({first, std::min(at, first + 2)}, "namespace");
    if (is_linkage || is_namespace) {
      if (scopes.size() > kMaxNamespaces) code_.effort().give_up();
      const bool is_named = is_namespace && is_name(at - 1);
      scopes.push_back(scopes.back() + (is_named ? code_[at - 1] + "::" : ""));
      first = ++at;
    } else if (code_.is(at, "; }")) {
      if (code_[at] == "}" && scopes.size() > 1) scopes.pop_back();
      if (code_[at] == ";") globals_.push_back(first);
      first = ++at;
    } else if (code_[at] == "{" && code_.is(at - 1, ") const noexcept") &&
               !code_.is(first, "typedef union")) {
      read_function({first, at}, scopes.back());
      first = at = code_.after(at);
    } else {
      at = code_.after(at);
    }
  }
}

// Returns how the undeclared name at `at` is used, or nothing if no macro of the caller's could stand
// there: it is a member, a function, an array, or is assigned to.
std::optional<Undeclared::Use> Unit::use_at(size_t at) const {
  if (code_.is(at - 1, ". -> :: ++ --")) return std::nullopt;
  if (is_undeclared_qualifier(at)) return Undeclared::Use::kQualifier;
  const bool is_cast =
      code_[at - 1] == "(" && !is_identifier(code_[at - 2]) &&
      ((code_[at + 1] == ")" && is_name(at + 2)) || (code_[at + 1] == "*" && code_[at + 2] == ")"));
  if (is_cast || undeclared_types_.contains(code_[at])) return Undeclared::Use::kType;
  if (code_.is(at + 1, "( [ . -> :: = += -= *= ++ --")) return std::nullopt;
  if (code_[at + 1] == ":" && code_.is(at - 1, "; { }")) return std::nullopt;
  if (const size_t end = code_.after_template_arguments(at + 1);
      dialect_ == Dialect::kCuda && end > at + 1 && code_.is(end, "( ::"))
    return std::nullopt;

  const bool begins_condition =
      code_.is(at - 1, "! && ||") || (code_[at - 1] == "(" && code_.is(at - 2, "if constexpr"));
  const bool is_truth = (begins_condition && code_.is(at + 1, ") && ||")) ||
                        (code_[at + 1] == "?" && code_.is(at - 1, "( = , ! return"));
  return is_truth ? Undeclared::Use::kTruth : Undeclared::Use::kNumber;
}

// A qualifier can be left empty, unless it must give a pointer its address space.
std::string Unit::stand_in_at(size_t at, Undeclared::Use use) const {
  if (use == Undeclared::Use::kType) return stand_in_for(code_[at]).name;
  if (use != Undeclared::Use::kQualifier || dialect_ != Dialect::kOpenCl || code_[at - 1] == "*") return "";
  const Range before_star{at, code_.find({at, code_.size()}, "* ( ; , ) =")};
  const bool has_space =
      code_.has({at - 1, before_star.end}, "global __global local __local constant __constant");
  return code_[before_star.end] == "*" && !has_space ? "__global" : "";
}

std::vector<Undeclared> Unit::undeclared() const {
  std::vector<Undeclared> found;
  auto host = host_code_.begin();
  for (size_t at = 0; at < code_.size(); ++at) {
    // Host functions use names from headers that are not read.
    if (host != host_code_.end() && at >= host->first) at = (host++)->end;
    const std::string& name = code_[at];
    if (!is_identifier(name) || declared_.contains(name) || is_built_in(name, dialect_)) continue;
    // The attributes of the compiler have names too, as in __attribute__((packed)).
    if (code_.is(at - 3, "__attribute__ __attribute")) continue;
    if (const std::optional<Undeclared::Use> use = use_at(at))
      found.push_back({name, *use, stand_in_at(at, *use)});
  }
  return found;
}

std::vector<std::string> Unit::tokens_reached_from(const Function& function) const {
  std::vector<std::string> tokens;
  std::set<const Function*> seen{&function};
  for (std::vector<const Function*> waiting{&function}; !waiting.empty();) {
    const Function& next = *waiting.back();
    waiting.pop_back();
    for (size_t at = next.head.first; at < next.body.end; ++at) {
      tokens.push_back(code_[at]);
      const Function* called = find_function(tokens.back());
      if (called != nullptr && seen.insert(called).second) waiting.push_back(called);
    }
  }
  return tokens;
}

}  // namespace tunefarm::starter
