#include "backends/data/host_loops.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

// Compiles a function for each width of vectors, of which the processor's widest is used.
#ifdef __x86_64__
#define TUNEFARM_VECTORIZED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define TUNEFARM_VECTORIZED
#endif

namespace tunefarm::data {
namespace {

constexpr size_t kBlockElements = 1024;

template <class Element>
[[gnu::always_inline]] inline Element element_at(const char* bytes, size_t index) {
  Element element;
  std::memcpy(&element, bytes + index * sizeof element, sizeof element);
  return element;
}

// The two uses of generated elements follow. Each is given all elements of a range, with their places in it.
template <class Bits>
struct Storing {
  [[gnu::always_inline]] void take(size_t place, Bits bits) {
    std::memcpy(to + place * sizeof bits, &bits, sizeof bits);
  }
  char* to;
};

template <class Bits>
struct Matching {
  [[gnu::always_inline]] void take(size_t place, Bits bits) {
    unequal_bits |= static_cast<Bits>(element_at<Bits>(stored, place) ^ bits);
  }
  const char* stored;
  Bits unequal_bits = 0;
};

template <class Index, class Bits, template <class> class Use>
[[gnu::always_inline]] inline Use<Bits> generate_each(const Pattern& pattern, size_t begin, size_t end,
                                                      Use<Bits> use) {
  auto index = static_cast<Index>(begin);
  for (size_t i = 0; i < end - begin; ++i, ++index)
    use.take(i, static_cast<Bits>(element_of(&pattern, index)));
  return use;
}

// Each common case gets a copy of the loop, in which the compiler knows what the case's condition says, and
// so can vectorize. Indices of 32 bits make that twice as fast.
template <class Bits, template <class> class Use>
[[gnu::always_inline]] inline Use<Bits> generate_for(Use<Bits> use, Pattern pattern, size_t begin,
                                                     size_t end) {
  pattern.format.bytes = sizeof(Bits);
  if (pattern.has_zeros == 0 && end <= UINT32_MAX) {
    if (pattern.kind == kMaskedBits && pattern.random_mask == 0)
      return generate_each<U32>(pattern, begin, end, use);
    if (pattern.kind == kMaskedBits) return generate_each<U32>(pattern, begin, end, use);
    if (pattern.kind == kNarrowIntegers) return generate_each<U32>(pattern, begin, end, use);
    if (pattern.kind == kNarrowFloats && sizeof(Bits) == sizeof(float)) {
      if (is_power_of_two(static_cast<U32>(pattern.last_step) + 1))
        return generate_each<U32>(pattern, begin, end, use);
      return generate_each<U32>(pattern, begin, end, use);
    }
  }
  return generate_each<U64>(pattern, begin, end, use);
}

TUNEFARM_VECTORIZED void generate_any(const Pattern& pattern, size_t begin, size_t end, char* to) {
  if (pattern.format.bytes == 1) generate_for(Storing<uint8_t>{to}, pattern, begin, end);
  if (pattern.format.bytes == 2) generate_for(Storing<uint16_t>{to}, pattern, begin, end);
  if (pattern.format.bytes == 4) generate_for(Storing<uint32_t>{to}, pattern, begin, end);
  if (pattern.format.bytes == 8) generate_for(Storing<uint64_t>{to}, pattern, begin, end);
}

template <class Bits>
[[gnu::always_inline]] inline bool matches_as(const Pattern& pattern, size_t begin, size_t end,
                                              const char* stored) {
  return generate_for(Matching<Bits>{stored}, pattern, begin, end).unequal_bits == 0;
}

// Returns whether the stored elements are the pattern's. In one loop, the arithmetic hides the wait for
// memory.
TUNEFARM_VECTORIZED bool matches(const Pattern& pattern, size_t begin, size_t end, const char* stored) {
  if (pattern.format.bytes == 1) return matches_as<uint8_t>(pattern, begin, end, stored);
  if (pattern.format.bytes == 2) return matches_as<uint16_t>(pattern, begin, end, stored);
  if (pattern.format.bytes == 4) return matches_as<uint32_t>(pattern, begin, end, stored);
  return matches_as<uint64_t>(pattern, begin, end, stored);
}

// The tolerance in the processor's own numbers, a little stricter than the question's to allow for their
// rounding.
struct StricterTolerance {
  explicit StricterTolerance(const Question& question)
      : atol(lowered(question.atol)), rtol(lowered(question.rtol)) {}
  static double lowered(Amount amount) {
    return 0.999 * std::ldexp(static_cast<double>(amount.digits), static_cast<int>(amount.exponent));
  }

  double atol;
  double rtol;
};

template <class Real>
[[gnu::always_inline]] inline bool are_within(const StricterTolerance& tolerance, const char* found,
                                              const char* expected, size_t count) {
  const auto atol = static_cast<Real>(tolerance.atol);
  const auto rtol = static_cast<Real>(tolerance.rtol);
  int doubts = 0;
  for (size_t i = 0; i < count; ++i) {
    const Real got = element_at<Real>(found, i);
    const Real want = element_at<Real>(expected, i);
    doubts += static_cast<int>(!(std::abs(got - want) < atol + rtol * std::abs(want))) &
              static_cast<int>(got != want);
  }
  return doubts == 0;
}

// Returns true if all elements are plainly tolerated. This is many times as fast as tally_of(), and false is
// inconclusive.
TUNEFARM_VECTORIZED bool are_plainly_close(const Format& format, const StricterTolerance& tolerance,
                                           const char* found, const char* expected, size_t count) {
  if (format.is_real == 0) return false;
  if (format.bytes == sizeof(float)) return are_within<float>(tolerance, found, expected, count);
  return format.bytes == sizeof(double) && are_within<double>(tolerance, found, expected, count);
}

// Some neighbouring elements, with the address of each operand's first.
struct Block {
  size_t first_index;
  size_t count;
  const char* found;
  const char* expected;
  const char* initial;
};

template <class Bits>
[[gnu::always_inline]] inline Tally tally_as(const Question question, const Block block) {
  Tally tally = empty_tally();
  if (question.test == kMagnitudes) {
    for (size_t i = 0; i < block.count; ++i)
      tally = merged(tally, magnitude_of(&question, element_at<Bits>(block.expected, i)));
    return tally;
  }
  for (size_t i = 0; i < block.count; ++i) {
    tally = merged(tally, tally_of(&question, block.first_index + i, element_at<Bits>(block.found, i),
                                   element_at<Bits>(block.expected, i), element_at<Bits>(block.initial, i)));
  }
  return tally;
}

TUNEFARM_VECTORIZED Tally tally_of_block(const Question& question, const Block& block) {
  if (question.format.bytes == 1) return tally_as<uint8_t>(question, block);
  if (question.format.bytes == 2) return tally_as<uint16_t>(question, block);
  if (question.format.bytes == 4) return tally_as<uint32_t>(question, block);
  return tally_as<uint64_t>(question, block);
}

// Gives the blocks of one operand.
class BlockReader {
 public:
  BlockReader(const LoopOperand& operand, size_t element_bytes)
      : operand_(operand), element_bytes_(element_bytes) {}

  // The result is valid until the next call.
  const char* read(size_t first_index, size_t count) {
    if (operand_.bytes != nullptr)
      return operand_.bytes + (first_index - operand_.first_index) * element_bytes_;
    if (operand_.pattern != nullptr)
      generate(*operand_.pattern, first_index, first_index + count, room_.data());
    return room_.data();
  }

  // Returns whether the block has the bits of `others`.
  bool equals(const char* others, size_t first_index, size_t count) {
    if (operand_.pattern != nullptr)
      return matches(*operand_.pattern, first_index, first_index + count, others);
    return std::memcmp(others, read(first_index, count), count * element_bytes_) == 0;
  }

 private:
  LoopOperand operand_;
  size_t element_bytes_;
  alignas(64) std::array<char, kBlockElements * sizeof(uint64_t)> room_{};
};

}  // namespace

void generate(const Pattern& pattern, size_t begin, size_t end, char* to) {
  generate_any(pattern, begin, end, to);
}

Tally tally_up(const Question& question, const LoopOperands& operands, size_t begin, size_t end) {
  const auto bytes = static_cast<size_t>(question.format.bytes);
  const StricterTolerance tolerance(question);
  const bool passes_equals = question.test == kUnequal || question.test == kNotTolerated;
  BlockReader founds(operands.found, bytes);
  BlockReader expecteds(operands.expected, bytes);
  BlockReader initials(operands.initial, bytes);

  Tally tally = empty_tally();
  for (size_t first = begin; first < end && (question.stops_at_first == 0 || tally.count == 0);
       first += kBlockElements) {
    const size_t count = std::min(kBlockElements, end - first);
    const char* found = founds.read(first, count);
    if (passes_equals && expecteds.equals(found, first, count)) continue;
    const char* expected = expecteds.read(first, count);
    if (question.test == kNotTolerated &&
        are_plainly_close(question.format, tolerance, found, expected, count))
      continue;
    tally =
        merged(tally, tally_of_block(question, {first, count, found, expected, initials.read(first, count)}));
  }
  return tally;
}

}  // namespace tunefarm::data
