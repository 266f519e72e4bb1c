#pragma once

#include <optional>

#include "problem/problem.h"
#include "problem/t1/file.h"

namespace tunefarm::t1 {

// Translates a kernel's Arguments and ReferenceArguments. The data that they name joins the problem's files.
class Arguments {
 public:
  // Throws InputError for an argument whose type or size cannot be translated.
  Arguments(File& file, Problem& problem, const std::string& backend, const Source& source);

  std::vector<Field> declared;             // the members of [arguments]
  Json passed = Json::array();             // the names that the launch passes, in order
  std::vector<Field> constants;            // the symbols that the launch sets
  std::vector<Field> verification;         // the members of [verify]
  std::optional<std::string> why_no_data;  // as in a KernelSpec

 private:
  // T1's float4 is four numbers of float32.
  struct Type {
    ElementType number;
    int64_t width = 1;
    bool is_bool = false;
  };
  struct Output {
    std::string name;
    Type type;
    bool has_reference = false;
  };

  static Type type_of(const Json& spec, const std::string& name);
  void add(const Json& spec, const std::string& name);
  void add_scalar(const Json& spec, const std::string& name, const Type& type);
  void add_buffer(const Json& spec, const std::string& name, const Type& type, bool is_constant);
  std::optional<Field> contents_of(const Json& spec, const std::string& name, const Type& type);
  std::string formula_file(const Json& formula, const Type& type);
  std::string raw_file(const Json& path, const Type& type);
  std::string data_file(const Json& spec, const Type& type);
  void add_references();
  Field tolerance_of(const Json& reference, const std::string& name);

  File& file_;
  Problem& problem_;
  const std::string& backend_;
  const Source& source_;
  std::vector<Output> outputs_;
  size_t formulas_ = 0;
};

}  // namespace tunefarm::t1
