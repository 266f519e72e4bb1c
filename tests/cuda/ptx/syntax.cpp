#include "tests/cuda/ptx/syntax.h"

#include <algorithm>
#include <cstdio>

#include "tests/cuda/threads.h"

namespace standin::ptx {

void fail_for_lack_of(const std::string& what) {
  fail_kernel(CUDA_ERROR_ILLEGAL_INSTRUCTION, "the stand-in lacks " + what);
}

std::string_view Syntax::take_any(Names choices) {
  const auto found = std::find_first_of(modifiers_.begin(), modifiers_.end(), choices.begin(), choices.end());
  if (found == modifiers_.end()) return {};
  const std::string_view choice = *std::find(choices.begin(), choices.end(), *found);
  modifiers_.erase(found);
  return choice;
}

std::string_view Syntax::need_any(Names choices) {
  const std::string_view choice = take_any(choices);
  expect(!choice.empty());
  return choice;
}

void Syntax::need(Names modifiers) {
  for (const std::string_view modifier : modifiers) expect(take(modifier));
}

void Syntax::ignore(Names modifiers) {
  for (const std::string_view modifier : modifiers) take(modifier);
}

void Syntax::ignore_order_and_scope() {
  ignore(
      {"weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc", "cta", "cluster", "gpu", "sys"});
}

Type Syntax::need_type() {
  const std::string_view name = need_any(
      {"b8", "b16", "b32", "b64", "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64", "f32", "f64"});
  return {name[0], static_cast<unsigned>(std::stoul(std::string(name.substr(1))) / 8)};
}

Shape Syntax::need_shape() {
  Shape shape;
  expect(std::erase_if(modifiers_, [&](const std::string& modifier) {
           return std::sscanf(modifier.c_str(), "m%un%uk%u", &shape.m, &shape.n, &shape.k) == 3;
         }) == 1);
  return shape;
}

Terms Syntax::vector() {
  expect(has_operand() && !operands_[next_].address);
  return operands_[next_++].terms;
}

Terms Syntax::vector(size_t size) {
  Terms terms = vector();
  expect(terms.size() == size);
  return terms;
}

Address Syntax::address() {
  expect(has_operand() && operands_[next_].address);
  return operands_[next_++].address.value_or(Address{});
}

void Syntax::check_that_all_is_taken() const {
  if (!modifiers_.empty()) fail_for_lack_of("the modifier ." + modifiers_[0]);
  if (has_operand()) fail_for_lack_of(text("its operand ", next_ + 1));
}

void Syntax::expect(bool is_emulated) const {
  if (is_emulated) return;
  std::string rest;
  for (const std::string& modifier : modifiers_) rest += "." + modifier;
  fail_for_lack_of(rest.empty() ? "this form" : "the form with " + rest);
}

}  // namespace standin::ptx
