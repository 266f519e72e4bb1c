#pragma once

#include <functional>
#include <optional>

#include "kernels/generator/steps.h"

// Translates terms to kernel source code, using the macros that kernels/templates defines.
namespace tunefarm::kernels {

// Returns an operand's or size's identifier in kernel source. A user's name gets a trailing underscore, so
// that it cannot clash with the language or the templates. A generated name loses its leading underscore.
std::string code_of(const std::string& name);
// Returns an extent as source code. A product is computed in 64 bits.
std::string code_of(const Extent& extent);

// Returns the type of an operand's elements in kernel source: "real", or a narrow type such as "half".
std::string type_in_code(const Operand& operand);

// Returns code that combines two scalars or vectors by a reduction's operator.
std::string folded_code(Fold fold, const std::string& total, const std::string& term);
// Returns code for the result of a reduction of no elements.
std::string identity_code(Fold fold);

// Accumulates lines of scalar or vectorized source code. The code refers to the index variables `batch`,
// `row`, `column` and `depth`, which the surrounding template must define.
class Coder {
 public:
  // Selects vectors of `width` elements along `axis`.
  struct Lanes {
    std::string width;
    Axis axis = Axis::kColumn;
  };
  // Returns the code for the result of the step's reduction with the given index.
  using Results = std::function<std::string(size_t)>;

  // Without lanes, it writes scalar code.
  explicit Coder(const Program& program, std::optional<Lanes> lanes = std::nullopt)
      : program_(program), lanes_(std::move(lanes)) {}

  // Appends code that computes the step's value and writes it to the target. `store` names the macro that
  // stores a whole vector of reals.
  void assign(const Step& step, const Results& results, const std::string& store = "STORE");
  // Appends `start`, such as "total =", followed by the term's value. Lines that the value needs go first.
  void complete(const std::string& start, const Term& term, const Results& results);
  void add_line(const std::string& line) { lines_ += line + "\n"; }
  // Appends code that computes the step's value and returns it.
  void return_value(const Step& step, const Results& results);
  // Appends code that accumulates one term of the reduction into the variable `total`.
  void fold_into(const std::string& total, const Step::Reduction& reduction);
  // Appends one scalar step of Kahan summation, whose error does not grow with the number of terms. `lost`
  // names the compensation variable.
  void add_carefully(const std::string& total, const std::string& lost, const Term& term);
  [[nodiscard]] const std::string& lines() const { return lines_; }

  // Returns the element's type in kernel source.
  [[nodiscard]] std::string type_of(const Element& element) const;
  // Returns code for the address of the element or, with `only_batch`, of the start of its matrix.
  [[nodiscard]] std::string address_of(const Element& element, bool only_batch = false) const;

 private:
  std::string expression(const Term& term, bool as_vector);
  std::string applied(const Term& term, bool as_vector);
  std::string gathered(const Term& term);
  std::string scaled_target(const Term& term, bool as_vector);
  [[nodiscard]] std::string read(const Element& element) const;
  [[nodiscard]] std::string write(const Element& element, const std::string& value) const;
  [[nodiscard]] std::string index_of(const Index& index) const;
  // Returns whether the term's value can differ between the lanes of a vector.
  [[nodiscard]] bool varies(const Term& term) const;
  // Returns the condition under which adjacent lanes are adjacent in memory: "1", "0" or a test of the sizes.
  [[nodiscard]] std::string when_contiguous(const Element& element) const;
  std::string new_name() { return "term_" + std::to_string(++names_); }

  const Program& program_;
  std::optional<Lanes> lanes_;
  Results results_;
  bool is_one_lane_ = false;  // set while generating the body of a loop over `lane`
  int names_ = 0;
  std::string lines_;
};

// Returns the source of fold_NUMBER(t, a, b) and identity_NUMBER(t), the operator and the identity element of
// the pack's reduction t. Returns an empty string if the pack has no reductions.
std::string fold_functions(const Pack& pack, size_t number);

}  // namespace tunefarm::kernels
