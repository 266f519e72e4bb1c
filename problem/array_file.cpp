#include "problem/array_file.h"

#include <fmt/format.h>

#include "common/expression/expression.h"
#include "common/text.h"
#include "problem/npy.h"

namespace tunefarm {
namespace {

class Formula {
 public:
  explicit Formula(const ArrayFile& file)
      : expression_(std::string(trimmed(read_text(file.contents, file.named_at))), file.named_at),
        type_(traits_of(file.type)) {
    for (const std::string& name : expression_.names()) {
      if (name != "i") expression_.fail(unknown_name("name", name, {"i"}), {});
    }
  }

  // Throws InputError unless the element is a number that the type can hold.
  [[nodiscard]] WideNumber at(size_t position) const {
    const Value index(static_cast<int64_t>(position));
    const Value* values = &index;
    const Value element = expression_.evaluate({&values, expression_.names().size()});
    const WideNumber number =
        element.is_integer() ? static_cast<WideNumber>(element.integer()) : element.number();
    if (!element.is_number() || !type_.holds(number))
      expression_.fail(fmt::format("it gives {}, which is no {}", element.repr(), type_.name),
                       {{"i", index}});
    return number;
  }

 private:
  Expression expression_;
  const ElementTraits& type_;
};

}  // namespace

std::string ArrayFile::elements() const {
  if (!path.ends_with(kFormulaEnding)) return read_npy(contents, path, type, count, named_at);
  const Formula formula(*this);
  const ElementTraits& traits = traits_of(type);
  std::string array(count * traits.bytes, '\0');
  for (size_t index = 0; index < count; ++index)
    traits.store(formula.at(index), array.data() + index * traits.bytes);
  return array;
}

void ArrayFile::check() const {
  if (!path.ends_with(kFormulaEnding)) return static_cast<void>(elements());
  const Formula formula(*this);
  if (count == 0) return;
  for (const size_t index : {size_t{0}, count - 1}) static_cast<void>(formula.at(index));
}

}  // namespace tunefarm
