#include "kernels/language/program.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "common/error.h"

namespace tunefarm::kernels {

Extent Extent::operator*(const Extent& other) const {
  Extent product;
  if (__builtin_mul_overflow(factor, other.factor, &product.factor))
    throw InputError("a shape has more than 2**63 elements");
  std::ranges::merge(sizes, other.sizes, std::back_inserter(product.sizes));
  return product;
}

std::string Extent::text(const std::string& suffix) const {
  std::vector<std::string> factors;
  if (factor != 1 || sizes.empty()) factors.push_back(std::to_string(factor));
  for (const std::string& size : sizes) factors.push_back(size + suffix);
  return fmt::to_string(fmt::join(factors, " * "));
}

std::string describe(const Shape& shape) {
  constexpr std::array kKinds{"a scalar", "a vector", "a matrix", "a batch"};
  std::vector<std::string> extents;
  for (const Extent& extent : shape) extents.push_back(extent.text());
  return shape.empty() ? kKinds[0]
                       : fmt::format("{} [{}]", kKinds.at(shape.size()), fmt::join(extents, ", "));
}

std::optional<ElementType> narrow_type_called(std::string_view word) {
  if (word == "float16") return ElementType::kHalf;
  if (word == "float8") return ElementType::kFloat8E4m3;
  for (const ElementType type : kNarrowTypes) {
    if (traits_of(type).name == word) return type;
  }
  return std::nullopt;
}

Shape Operand::extents_in_memory() const {
  Shape extents = shape;
  if (is_column_major) std::swap(extents.end()[-1], extents.end()[-2]);
  return extents;
}

Shape Operand::steps_in_memory() const {
  const Shape extents = extents_in_memory();
  if (extents.size() < 2) return Shape(extents.size(), stride.value_or(Extent()));
  Shape steps{leading.value_or(extents.back()), Extent()};
  if (extents.size() == 3) steps.insert(steps.begin(), stride.value_or(extents[1] * steps[0]));
  return steps;
}

const Operand* Program::find(const std::string& name) const {
  const auto found = std::ranges::find(operands, name, &Operand::name);
  return found != operands.end() ? &*found : nullptr;
}

}  // namespace tunefarm::kernels
