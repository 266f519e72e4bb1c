#include "worker/runner/measure/guarded_buffer.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/system.h"
#include "worker/runner/measure/contents.h"

namespace tunefarm {

GuardedBuffer::GuardedBuffer(Accelerator& accelerator, BoundArgument argument, size_t index,
                             const ProblemFiles& files, const GuardedBuffer* same_place)
    : accelerator_(accelerator),
      argument_(std::move(argument)),
      memory_(same_place != nullptr
                  ? same_place->memory_
                  : accelerator.allocate(argument_.bytes() + 2 * kGuardBytes, kGuardBytes, index)) {
  set_initial(initial_contents(argument_, files));
}

std::string GuardedBuffer::image_of(const BoundArgument& argument, std::string_view contents) {
  const auto guard = [&](const char* position) {
    return poison(argument.traits(), kGuardBytes / argument.traits().bytes, position + argument.spec->name);
  };
  return guard("before ").append(contents).append(guard("after "));
}

void GuardedBuffer::set_initial(std::string_view contents) {
  image_ = Mirrored(accelerator_, image_of(argument_, contents));
}

void GuardedBuffer::reset() { image_.copy_to(*memory_, 0, 0, image_.view().size()); }

void GuardedBuffer::restore_between_launches() {
  if (argument_.spec->access != Access::kRead)
    image_.copy_to(*memory_, kGuardBytes, kGuardBytes, argument_.bytes());
}

void GuardedBuffer::refresh() {
  if (!argument_.spec->may_vary() || argument_.count == 0) return restore_between_launches();
  if (!fresh_) {
    fresh_.emplace(argument_, initial(), unix_microseconds());
    fresh_tail_ = Mirrored(accelerator_, fresh_->tail());
  }
  const auto [from_usual, from_tail] = fresh_->next_window();
  image_.copy_to(*memory_, kGuardBytes, kGuardBytes + from_usual.offset, from_usual.bytes);
  fresh_tail_.copy_to(*memory_, kGuardBytes + from_usual.bytes, from_tail.offset, from_tail.bytes);
}

bool GuardedBuffer::is_certainly_intact() {
  Mirror* mirror = image_.mirror();
  if (mirror == nullptr) return false;
  if (argument_.spec->access == Access::kRead) return mirror->equals(*memory_, 0, image_.view().size());
  return mirror->equals(*memory_, 0, kGuardBytes) &&
         mirror->equals(*memory_, kGuardBytes + argument_.bytes(), kGuardBytes);
}

std::string_view GuardedBuffer::read_back(std::string& space) {
  const std::string_view image = image_.view();
  space.resize(std::max(space.size(), image.size()));
  memory_->read(0, std::span(space).first(image.size()));
  const std::string_view found = space;

  const auto must_be_unchanged = [&](size_t offset, size_t bytes, const char* what) {
    if (found.substr(offset, bytes) == image.substr(offset, bytes)) return;
    const auto changed =
        std::ranges::mismatch(image.substr(offset), found.substr(offset)).in1 - image.begin();
    const auto element_bytes = static_cast<ptrdiff_t>(argument_.traits().bytes);
    throw VariantFailure(
        Status::kWrongResult,
        fmt::format("{}[{}] was written, {}", argument_.spec->name,
                    changed / element_bytes - static_cast<ptrdiff_t>(kGuardBytes) / element_bytes, what));
  };

  must_be_unchanged(0, kGuardBytes, "before the start of the buffer");
  must_be_unchanged(kGuardBytes + argument_.bytes(), kGuardBytes, "past the end of the buffer");
  if (argument_.spec->access == Access::kRead) {
    must_be_unchanged(kGuardBytes, argument_.bytes(), "but the buffer is read-only");
  }
  return found.substr(kGuardBytes, argument_.bytes());
}

}  // namespace tunefarm
