#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "common/json_value.h"
#include "problem/files.h"
#include "problem/vocabulary.h"

namespace tunefarm::t1 {

// A T1 file's JSON. It turns values into a problem file's fields, and collects what has no effect.
class File {
 public:
  // The text must outlive it. Throws InputError unless it is a T1 file within the limits.
  File(const std::string& text, const std::string& path);

  [[nodiscard]] const Json& root() const { return root_; }
  [[nodiscard]] const Json& parameters() const { return root_["ConfigurationSpace"]["TuningParameters"]; }
  [[nodiscard]] const Json& kernel() const { return member(root_, "KernelSpecification"); }
  [[nodiscard]] bool has_parameter(const std::string& name) const {
    return names_.level_of(name) == Sees::kParameters;
  }
  // Returns the size that stands for ProblemSize[axis], or its expression where it is no number.
  [[nodiscard]] std::string problem_side(size_t axis) const;

  // Returns the place where a string first occurs in the file, since the JSON library keeps no positions.
  [[nodiscard]] Place place_of(const Json& value) const;
  [[nodiscard]] Field scalar(const std::string& key, const Json& value) const;
  [[nodiscard]] Field list(const std::string& key, const Json& values) const;
  [[nodiscard]] Field table(const std::string& key, std::vector<Field> members) const;

  // Translates an expression. T1's may use ProblemSize[i], and the least or greatest of a parameter's values.
  [[nodiscard]] std::string translated(const Json& value) const;
  // Returns the translation, or throws an InputError that names the T1 field `title` if it is no expression
  // of the names that it may see.
  [[nodiscard]] std::string checked(const Json& value, const std::string& title, Sees sees) const;

  void warn(const Json& about, const std::string& cause);
  // Notes each member of `object` that says something and is not among `used`.
  void note_unused(const Json& object, std::initializer_list<std::string_view> used);
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  const std::string& text_;
  Place file_;
  Json root_;
  Sizes sizes_;
  Vocabulary names_;
  std::vector<std::string> warnings_;
  std::vector<std::string> unused_;
};

// Returns a member that takes one of a few words, in lower case.
std::string word_in(const Json& object, const std::string& key);

}  // namespace tunefarm::t1
