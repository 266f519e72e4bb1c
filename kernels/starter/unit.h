#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kernels/starter/code.h"
#include "kernels/starter/dialect.h"

namespace tunefarm::starter {

// A variable, a formal parameter, or the name that a typedef declares.
struct Variable {
  std::string name;
  Type type;
  bool is_pointer = false;
  bool is_const = false;  // what it points to, if it is a pointer
  bool is_local = false;  // in a work-group's memory
  bool is_extern = false;
  std::vector<Range> dimensions;
  Range initializer;
};

struct Declaration {
  std::vector<Variable> variables;
  bool is_typedef = false;
  size_t end = 0;
};

struct TemplateParameter {
  std::string name;
  std::optional<Type> type;  // what a type parameter is instantiated with
  bool is_bool = false;
};

// A function with a body.
struct Function {
  std::string name;
  std::string scope;  // its namespaces, each followed by "::"
  bool is_kernel = false;
  std::vector<TemplateParameter> template_parameters;
  std::vector<Variable> formals;
  Range head;
  Range body;
};

// A name that the device's code uses and nothing declares, so that it must be a macro of the caller's.
struct Undeclared {
  enum class Use : uint8_t { kTruth, kNumber, kType, kQualifier };

  std::string name;
  Use use;
  std::string stand_in;  // of a type or a qualifier
};

// A translation unit: preprocessed code, with its functions, types and declared names. It has one scope,
// which is enough to tell which names are declared nowhere.
class Unit {
 public:
  Unit(const std::vector<std::string>& tokens, Dialect dialect, Effort& effort);

  [[nodiscard]] const Code& code() const { return code_; }
  [[nodiscard]] const std::vector<Function>& functions() const { return functions_; }
  [[nodiscard]] const Function* find_function(const std::string& name) const;
  // Returns the declarations of variables outside functions, as their first indices.
  [[nodiscard]] const std::vector<size_t>& globals() const { return globals_; }

  // Reads the declaration that begins at `at`, if one does. "a * b" counts as one only if `is_expected`, if
  // `a` is a type, or if it stands as only a declaration can.
  [[nodiscard]] std::optional<Declaration> declaration_at(size_t at, bool is_expected = false) const;
  // Returns the type, if the range holds just one, as that of a cast does.
  [[nodiscard]] std::optional<Type> type_in(Range range) const;
  [[nodiscard]] std::vector<Undeclared> undeclared() const;
  // Returns the tokens of a function, and of those that it calls.
  [[nodiscard]] std::vector<std::string> tokens_reached_from(const Function& function) const;

 private:
  // What a declaration begins with, and all of its variables share.
  struct Specifiers {
    Variable common;
    bool is_typedef = false;
    bool is_certain = false;  // they cannot be the start of an expression
    size_t end = 0;
  };

  [[nodiscard]] bool is_name(size_t at) const;
  [[nodiscard]] bool is_qualifier(size_t at) const;
  [[nodiscard]] bool is_undeclared_qualifier(size_t at) const;
  [[nodiscard]] std::string stand_in_at(size_t at, Undeclared::Use use) const;
  [[nodiscard]] std::optional<Type> known_type(const std::string& name) const;
  [[nodiscard]] std::optional<Specifiers> specifiers_at(size_t at) const;
  size_t read_arithmetic_type(size_t at, Type& type) const;
  size_t read_tagged_type(size_t at, Type& type) const;
  size_t read_named_type(size_t at, Specifiers& specifiers) const;
  std::optional<Variable> read_declarator(size_t& at, Variable variable) const;

  void note_declarations();
  void note_tag(size_t at);
  void note_declaration(const Declaration& declaration);
  [[nodiscard]] Type type_of_members(Range body) const;
  void find_functions();
  void read_function(Range head, const std::string& scope);
  [[nodiscard]] std::vector<TemplateParameter> template_parameters_at(size_t at) const;
  [[nodiscard]] std::optional<Undeclared::Use> use_at(size_t at) const;

  Code code_;
  Dialect dialect_;
  std::map<std::string, Type> types_;
  std::map<size_t, Type> records_;  // the structs and unions, by the index of their "{"
  std::set<std::string> declared_;
  std::set<std::string> undeclared_types_;
  std::vector<Function> functions_;
  std::map<std::string, size_t> function_indices_;
  std::vector<size_t> globals_;
  std::vector<Range> host_code_;
};

// Returns the type that stands in for one that the source leaves open.
Type stand_in_for(const std::string& type);

}  // namespace tunefarm::starter
