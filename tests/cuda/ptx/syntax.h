#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "tests/cuda/ptx/frame.h"

namespace standin::ptx {

using Names = std::initializer_list<std::string_view>;

struct Operand {
  Terms terms;  // one, or those between braces
  std::optional<Address> address;
};

// A type such as b16, s32 or f64.
struct Type {
  char kind;
  unsigned bytes;
};

struct Shape {
  unsigned m = 0, n = 0, k = 0;
};

// One instruction, from which its function takes the modifiers and operands that it understands. The kernel
// fails if one is missing or left over. The real compiler has accepted it, so nothing else is checked.
class Syntax {
 public:
  Syntax(std::vector<std::string> modifiers, std::vector<Operand> operands)
      : modifiers_(std::move(modifiers)), operands_(std::move(operands)) {}

  bool take(std::string_view modifier) { return !take_any({modifier}).empty(); }
  // The first modifier that is one of these, or empty.
  std::string_view take_any(Names choices);
  std::string_view need_any(Names choices);
  void need(Names modifiers);
  // For those that change only speed, or an order of memory that holds here anyway.
  void ignore(Names modifiers);
  void ignore_order_and_scope();
  Type need_type();
  Shape need_shape();

  bool has_operand() const { return next_ < operands_.size(); }
  Term scalar() { return vector(1)[0]; }
  Term scalar_or(uint64_t number) { return has_operand() ? scalar() : Term{.value = number}; }
  Terms vector();
  Terms vector(size_t size);
  Address address();

  void check_that_all_is_taken() const;
  void expect(bool is_emulated) const;

 private:
  std::vector<std::string> modifiers_;
  std::vector<Operand> operands_;
  size_t next_ = 0;
};

[[noreturn]] void fail_for_lack_of(const std::string& what);

// The leading words of an instruction, and the function that reads the rest and returns what it does.
struct Definition {
  std::string_view name;
  Action (*define)(Syntax&);
};
using Definitions = std::vector<Definition>;

Definitions scalar_instructions();
Definitions conversion_instructions();
Definitions load_instructions();
Definitions synchronising_instructions();
Definitions mbarrier_instructions();
Definitions tma_instructions();
Definitions mma_instructions();
Definitions wgmma_instructions();

// The place of a register such as %laneid, for read_special.
std::optional<uint64_t> find_special(std::string_view name);

}  // namespace standin::ptx
