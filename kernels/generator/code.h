#pragma once

#include <functional>

#include "kernels/generator/steps.h"

// Terms as source, in the words of kernels/templates.
namespace tunefarm::kernels {

// No name of the user's can then be one of the language's or the templates'.
std::string code_of(const std::string& name);
// In 64 bits.
std::string code_of(const Extent& extent);

class Coder {
 public:
  // Vectors of `width` along `axis`; scalars without a width.
  struct Lanes {
    std::string width;
    Axis axis = Axis::kColumn;
  };
  using Results = std::function<std::string(size_t)>;

  explicit Coder(const Program& program) : program_(program) {}
  Coder(const Program& program, Lanes lanes) : program_(program), lanes_(std::move(lanes)) {}

  // Each appends its lines.
  void assign(const Step& step, const Results& results, const std::string& store = "STORE");
  void fold_into(const std::string& total, const Step::Reduction& reduction);
  // Kahan's summation, whose error does not grow with the number of terms.
  void add_carefully(const std::string& total, const std::string& lost, const Term& term);
  [[nodiscard]] const std::string& lines() const { return lines_; }

  // "real" or "half"
  [[nodiscard]] std::string type_of(const Element& element) const;
  // The address of the element or, with `only_batch`, of its matrix.
  [[nodiscard]] std::string address_of(const Element& element, bool only_batch = false) const;

 private:
  std::string expression(const Term& term, bool as_vector);
  std::string applied(const Term& term, bool as_vector);
  std::string gathered(const Term& term);
  std::string scaled_target(const Term& term, bool as_vector);
  [[nodiscard]] std::string read(const Element& element) const;
  [[nodiscard]] std::string index_of(const Index& index) const;
  [[nodiscard]] bool varies(const Term& term) const;
  // The condition on which neighbouring lanes are neighbours in memory: "1", "0", or one on the sizes.
  [[nodiscard]] std::string when_contiguous(const Element& element) const;
  std::string new_name() { return "term_" + std::to_string(++names_); }

  const Program& program_;
  Lanes lanes_;
  Results results_;
  bool is_one_lane_ = false;
  int names_ = 0;
  std::string lines_;
};

// The functions fold_NUMBER(t, a, b) and identity_NUMBER(t), for the pack's reduction t.
std::string fold_functions(const Pack& pack, size_t number);

}  // namespace tunefarm::kernels
