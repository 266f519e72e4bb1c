#include "kernels/generator/code.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace tunefarm::kernels {

std::string folded_code(Fold fold, const std::string& total, const std::string& term) {
  if (fold == Fold::kSum) return fmt::format("{} + {}", total, term);
  return fmt::format("{}({}, {})", fold == Fold::kMin ? "fmin" : "fmax", total, term);
}

std::string identity_code(Fold fold) {
  return fold == Fold::kSum ? "0" : fold == Fold::kMin ? "INFINITY" : "-INFINITY";
}

std::string code_of(const std::string& name) { return name.starts_with('_') ? name.substr(1) : name + "_"; }

std::string code_of(const Extent& extent) {
  const bool is_product = extent.sizes.size() + (extent.factor != 1 ? 1 : 0) > 1;
  return is_product ? fmt::format("((long){})", extent.text("_")) : extent.text("_");
}

std::string type_in_code(const Operand& operand) {
  return operand.narrow_type ? std::string(traits_of(*operand.narrow_type).name) : "real";
}

std::string Coder::type_of(const Element& element) const {
  return type_in_code(*program_.find(element.operand));
}

std::string Coder::index_of(const Index& index) const {
  constexpr std::array kNames{"batch", "row", "column", "depth"};
  std::string code = kNames.at(static_cast<size_t>(index.axis));
  if (is_one_lane_ && index.axis == lanes_->axis) code = fmt::format("({} + lane)", code);
  for (const Extent& wrap : index.wraps) code = fmt::format("({} % {})", code, code_of(wrap));
  return code;
}

std::string Coder::address_of(const Element& element, bool only_batch) const {
  const Operand& operand = *program_.find(element.operand);
  std::string code = code_of(operand.name);
  if (operand.offset) code += " + " + code_of(*operand.offset);
  const Shape steps = operand.steps_in_memory();
  for (size_t i = 0; i < (only_batch ? steps.size() - 2 : steps.size()); ++i) {
    const std::string index = index_of(element.indices[i]);
    code += steps[i] == Extent() ? " + " + index : fmt::format(" + (long){} * {}", index, code_of(steps[i]));
  }
  return code;
}

std::string Coder::read(const Element& element) const {
  if (program_.find(element.operand)->is_passed_by_value()) return code_of(element.operand);
  return fmt::format("READ_{}({})", type_of(element), address_of(element));
}

std::string Coder::write(const Element& element, const std::string& value) const {
  if (!program_.find(element.operand)->narrow_type)
    return fmt::format("*({}) = {};", address_of(element), value);
  return fmt::format("WRITE_{}({}, {});", type_of(element), value, address_of(element));
}

bool Coder::varies(const Term& term) const {
  bool found = false;
  Term::each(term, [&](const Term& part) {
    found = found || part.kind == Term::Kind::kResult ||
            std::ranges::count(part.element.indices, lanes_->axis, &Index::axis) > 0;
  });
  return found;
}

std::string Coder::when_contiguous(const Element& element) const {
  if (element.indices.back() != Index{lanes_->axis} ||
      std::ranges::count(element.indices, lanes_->axis, &Index::axis) > 1)
    return "0";
  const Extent step = program_.find(element.operand)->steps_in_memory().back();
  return step.factor != 1 ? "0" : step.sizes.empty() ? "1" : code_of(step) + " == 1";
}

// Appends code that fills a new vector lane by lane, and returns its name. For an element whose stride
// depends on the sizes, the code uses a vector load instead when that stride is 1.
std::string Coder::gathered(const Term& term) {
  std::string name = new_name();
  is_one_lane_ = true;
  const std::string one = expression(term, false);
  is_one_lane_ = false;
  const std::string gathering =
      fmt::format("real lanes[{0}]; EACH(lane, {0}) lanes[lane] = {1}; {2} = FROM_LANES({0}, lanes);",
                  lanes_->width, one, name);
  lines_ += fmt::format("VEC({}) {};\n", lanes_->width, name);
  if (const std::string when = term.kind == Term::Kind::kElement ? when_contiguous(term.element) : "0";
      when != "0") {
    lines_ += fmt::format("if ({}) {} = LOAD_{}({}, {}); else\n", when, name, type_of(term.element),
                          lanes_->width, address_of(term.element));
  }
  lines_ += fmt::format("{{ {} }}\n", gathering);
  return name;
}

// Returns code for a scalar times the target. It does not read the target when the scalar is 0, so a NaN or
// an uninitialized value there does not reach the result.
std::string Coder::scaled_target(const Term& term, bool as_vector) {
  const std::string factor = expression(term.children[0], false);
  if (!as_vector)
    return fmt::format("({0} == 0 ? (real)0 : {0} * {1})", factor, expression(term.children[1], false));
  std::string name = new_name();
  lines_ += fmt::format("VEC({0}) {1} = SPLAT({0}, 0);\nif ({2} != 0) {{\n", lanes_->width, name, factor);
  const std::string target = expression(term.children[1], true);
  lines_ += fmt::format("  {} = SPLAT({}, {}) * {};\n}}\n", name, lanes_->width, factor, target);
  return name;
}

// Returns code for an elementwise operation. A comparison gives a floating-point 1 or 0.
std::string Coder::applied(const Term& term, bool as_vector) {
  const Operation& operation = *term.operation;
  std::vector<std::string> arguments;
  for (const Term& child : term.children) arguments.push_back(expression(child, as_vector));
  if (operation.form == Operation::Form::kFunction)
    return fmt::format("{}({})", operation.spelling, fmt::join(arguments, ", "));
  if (operation.form == Operation::Form::kNegation) return fmt::format("(-{})", arguments[0]);
  std::string code = fmt::format("({} {} {})", arguments[0], operation.spelling, arguments[1]);
  if (operation.form != Operation::Form::kComparison) return code;
  return as_vector ? fmt::format("TRUTH({}, {})", lanes_->width, code) : fmt::format("((real){})", code);
}

// Returns a scalar or vector expression for the term. It may first append lines that the expression needs.
std::string Coder::expression(const Term& term, bool as_vector) {
  using enum Term::Kind;
  if (as_vector && !varies(term)) return fmt::format("SPLAT({}, {})", lanes_->width, expression(term, false));
  switch (term.kind) {
    case kElement:
      if (!as_vector) return read(term.element);
      if (when_contiguous(term.element) != "1") return gathered(term);
      return fmt::format("LOAD_{}({}, {})", type_of(term.element), lanes_->width, address_of(term.element));
    case kNumber:
      return fmt::format("NUMBER({:#})", term.number);
    case kSize:
      return fmt::format("((real){})", code_of(term.element.operand));
    case kSquare:
      return fmt::format("({0} * {0})", expression(term.children[0], as_vector));
    case kOnDiagonal:
      if (as_vector) return gathered(term);
      return fmt::format("({} == {} ? {} : (real)0)", index_of(term.element.indices[0]),
                         index_of(term.element.indices[1]), expression(term.children[0], false));
    case kScaledTarget:
      return scaled_target(term, as_vector);
    case kResult:
      return results_(static_cast<size_t>(term.number));
    default:
      return applied(term, as_vector);
  }
}

void Coder::assign(const Step& step, const Results& results, const std::string& store) {
  results_ = results;
  const std::string value = expression(step.value, lanes_.has_value());
  const std::string address = address_of(step.target);
  if (!lanes_) {
    lines_ += write(step.target, value) + "\n";
    return;
  }

  // Store the whole vector where the target is contiguous, and otherwise scatter it lane by lane.
  const std::string& width = lanes_->width;
  std::string name = new_name();
  const std::string when = when_contiguous(step.target);
  const bool is_narrow = program_.find(step.target.operand)->narrow_type.has_value();
  const std::string at_once = fmt::format(
      "{}({}, {}, {});", is_narrow ? "STORE_" + type_of(step.target) : store, width, name, address);
  lines_ += fmt::format("const VEC({}) {} = {};\n", width, name, value);
  if (when != "0")
    lines_ += when == "1" ? at_once + "\n" : fmt::format("if ({}) {{ {} }} else\n", when, at_once);
  if (when == "1") return;
  is_one_lane_ = true;
  lines_ += fmt::format("{{ real lanes[{0}]; TO_LANES({0}, {1}, lanes); EACH(lane, {0}) {2} }}\n", width,
                        name, write(step.target, "lanes[lane]"));
  is_one_lane_ = false;
}

void Coder::complete(const std::string& start, const Term& term, const Results& results) {
  results_ = results;
  const std::string value = expression(term, lanes_.has_value());
  lines_ += fmt::format("{} {};\n", start, value);
}

void Coder::return_value(const Step& step, const Results& results) {
  complete("return", step.value, results);
}

void Coder::fold_into(const std::string& total, const Step::Reduction& reduction) {
  const std::string term = expression(reduction.body, lanes_.has_value());
  lines_ += fmt::format("{} = {};\n", total, folded_code(reduction.fold, total, term));
}

void Coder::add_carefully(const std::string& total, const std::string& lost, const Term& term) {
  std::string name = new_name();
  lines_ += fmt::format(
      "const real {0} = {3} - {2}, {0}_sum = {1} + {0};\n{2} = isfinite({0}_sum) ? ({0}_sum - {1}) - {0} : "
      "0;\n{1} = {0}_sum;\n",
      name, total, lost, expression(term, false));
}

std::string fold_functions(const Pack& pack, size_t number) {
  std::string folds;
  std::string identities;
  size_t count = 0;
  for (const Step& step : pack) {
    for (const Step::Reduction& reduction : step.reductions) {
      if (reduction.fold != Fold::kSum) {
        folds += fmt::format("t == {} ? {} : ", count, folded_code(reduction.fold, "a", "b"));
        identities += fmt::format("t == {} ? {} : ", count, identity_code(reduction.fold));
      }
      ++count;
    }
  }
  if (count == 0) return "";
  return fmt::format(
      "FUNCTION real fold_{0}(int t, real a, real b) {{ return {1}a + b; }}\n"
      "FUNCTION real identity_{0}(int t) {{ return {2}0; }}\n\n",
      number, folds, identities);
}

}  // namespace tunefarm::kernels
