#include "worker/runner/measure/fresh_contents.h"

#include "common/hash.h"
#include "common/invariant.h"
#include "worker/runner/measure/contents.h"

namespace tunefarm {
namespace {

// The window takes this many places before it repeats one. The number is prime, so that any stride reaches
// them all.
constexpr size_t kWindowPlaces = 16381;
constexpr size_t kWindowStride = 61;

}  // namespace

FreshContents::FreshContents(BoundArgument buffer, std::string_view usual, uint64_t seed)
    : buffer_(std::move(buffer)), seed_(Hasher().add(buffer_.spec->name).seed() + seed) {
  ensure(buffer_.count > 0, "an empty buffer has no fresh contents");
  if (buffer_.spec->fill == Fill::kFile) tail_ = redrawn_array(buffer_, usual, kWindowPlaces, seed_);
}

data::Pattern FreshContents::next_pattern() {
  return redrawn_pattern(buffer_, data::draw_64_bits(seed_, ++turns_));
}

FreshContents::Window FreshContents::next_window() {
  const size_t shift = (seed_ % kWindowPlaces + ++turns_ * kWindowStride) % kWindowPlaces;
  const size_t start = (shift + 1) * buffer_.traits().bytes;
  const size_t bytes = buffer_.bytes();
  if (start >= bytes) return {.from_tail = {start - bytes, bytes}};
  return {.from_usual = {start, bytes - start}, .from_tail = {0, start}};
}

std::string FreshContents::next(std::string_view usual) {
  if (buffer_.spec->fill != Fill::kFile) return data::Elements(next_pattern()).first(buffer_.bytes());
  const auto [from_usual, from_tail] = next_window();
  return std::string(usual.substr(from_usual.offset, from_usual.bytes))
      .append(tail_, from_tail.offset, from_tail.bytes);
}

}  // namespace tunefarm
