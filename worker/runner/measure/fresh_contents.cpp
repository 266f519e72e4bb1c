#include "worker/runner/measure/fresh_contents.h"

#include "common/invariant.h"
#include "worker/runner/measure/contents.h"

namespace tunefarm {
namespace {

// The window takes this many places before it repeats one. The number is prime, so that any stride reaches
// them all.
constexpr size_t kWindowPlaces = 16381;
constexpr size_t kWindowStride = 61;

}  // namespace

FreshContents::FreshContents(const BoundArgument& buffer, std::string_view usual, uint64_t seed)
    : element_bytes_(buffer.traits().bytes), bytes_(buffer.bytes()), shift_(seed % kWindowPlaces) {
  ensure(bytes_ > 0, "an empty buffer has no fresh contents");
  const size_t tail_bytes = kWindowPlaces * element_bytes_;
  if (buffer.spec->fill != Fill::kPermutation) tail_ = further_contents(buffer, usual, kWindowPlaces, seed);
  while (tail_.size() < tail_bytes) tail_ += usual.substr(0, tail_bytes - tail_.size());
}

FreshContents::Window FreshContents::next_window() {
  shift_ = (shift_ + kWindowStride) % kWindowPlaces;
  const size_t start = (shift_ + 1) * element_bytes_;
  if (start >= bytes_) return {.from_tail = {start - bytes_, bytes_}};
  return {.from_usual = {start, bytes_ - start}, .from_tail = {0, start}};
}

std::string FreshContents::next(std::string_view usual) {
  const auto [from_usual, from_tail] = next_window();
  return std::string(usual.substr(from_usual.offset, from_usual.bytes))
      .append(tail_, from_tail.offset, from_tail.bytes);
}

}  // namespace tunefarm
