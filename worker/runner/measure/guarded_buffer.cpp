#include "worker/runner/measure/guarded_buffer.h"

#include <fmt/format.h>

#include "common/system.h"
#include "worker/runner/measure/contents.h"

namespace tunefarm {
namespace {

data::Pattern guard_before(const BoundArgument& buffer) {
  return poison_of(buffer.traits(), "before " + buffer.spec->name);
}
data::Pattern guard_after(const BoundArgument& buffer) {
  return poison_of(buffer.traits(), "after " + buffer.spec->name);
}

}  // namespace

GuardedBuffer::GuardedBuffer(Accelerator& accelerator, Vault& vault, BoundArgument argument, size_t index,
                             const ProblemFiles& files, const GuardedBuffer* same_place)
    : vault_(vault),
      argument_(std::move(argument)),
      memory_(same_place != nullptr
                  ? same_place->memory_
                  : accelerator.allocate(argument_.bytes() + 2 * kGuardBytes, kGuardBytes, index)),
      guard_before_(guard_before(argument_)),
      guard_after_(guard_after(argument_)),
      initial_(vault.initial_of(argument_, files)) {}

std::string GuardedBuffer::image_of(const BoundArgument& argument, std::string_view contents) {
  return data::Elements(guard_before(argument))
      .first(kGuardBytes)
      .append(contents)
      .append(data::Elements(guard_after(argument)).first(kGuardBytes));
}

bool GuardedBuffer::set_initial_apart_from(const data::Elements& others) {
  const ElementTraits& type = argument_.traits();
  if (!data::find_first(data::question_of(data::kEqual, type), {initial_, others}, {0, argument_.count}))
    return false;
  fill_with(initial_);
  data::set_apart(contents(), others, type, argument_.count);
  initial_ = vault_.keep(contents(), type, argument_.count);
  return true;
}

void GuardedBuffer::reset() {
  reset_untouched_parts();
  restore_between_launches();
}

void GuardedBuffer::reset_untouched_parts() {
  data::write(*memory_, 0, guard_before_, kGuardBytes);
  if (argument_.spec->access == Access::kRead) fill_with(initial_);
  data::write(*memory_, kGuardBytes + argument_.bytes(), guard_after_, kGuardBytes);
}

void GuardedBuffer::restore_between_launches() {
  if (argument_.spec->access != Access::kRead) fill_with(initial_);
}

void GuardedBuffer::refresh() {
  if (!argument_.spec->may_vary() || argument_.count == 0) return restore_between_launches();
  const bool is_generated = initial_.pattern() != nullptr;
  if (!fresh_)
    fresh_.emplace(argument_, is_generated ? std::string() : initial_.first(argument_.bytes()),
                   unix_microseconds());
  if (is_generated) return fill_with(fresh_->next_pattern());
  slide_window();
}

void GuardedBuffer::slide_window() {
  const ElementTraits& type = argument_.traits();
  if (!fresh_tail_) fresh_tail_ = vault_.keep(fresh_->tail(), type, fresh_->tail().size() / type.bytes);
  const auto [from_usual, from_tail] = fresh_->next_window();
  data::write(*memory_, kGuardBytes, initial_.after(from_usual.offset), from_usual.bytes);
  data::write(*memory_, kGuardBytes + from_usual.bytes, fresh_tail_->after(from_tail.offset),
              from_tail.bytes);
}

void GuardedBuffer::check_untouched_parts() const {
  check_part(0, kGuardBytes, guard_before_, "before the start of the buffer");
  check_part(kGuardBytes + argument_.bytes(), kGuardBytes, guard_after_, "past the end of the buffer");
  if (argument_.spec->access == Access::kRead)
    check_part(kGuardBytes, argument_.bytes(), initial_, "but the buffer is read-only");
}

void GuardedBuffer::check_part(size_t offset, size_t bytes, const data::Elements& expected,
                               const char* what) const {
  const ElementTraits& type = argument_.traits();
  const std::optional<size_t> changed =
      data::find_first(data::question_of(data::kUnequal, type),
                       {data::Elements::Stored{memory_, offset}, expected}, {0, bytes / type.bytes});
  if (!changed) return;
  const auto index = static_cast<ptrdiff_t>(offset / type.bytes + *changed) -
                     static_cast<ptrdiff_t>(kGuardBytes / type.bytes);
  throw VariantFailure(Status::kWrongResult,
                       fmt::format("{}[{}] was written, {}", argument_.spec->name, index, what));
}

}  // namespace tunefarm
