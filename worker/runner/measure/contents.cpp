#include "worker/runner/measure/contents.h"

#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "common/hash.h"
#include "common/random.h"
#include "problem/npy.h"

namespace tunefarm {
namespace {

template <class Generator>
std::string generate(const ElementTraits& type, size_t count, Generator next) {
  std::string contents(count * type.bytes, '\0');
  for (size_t i = 0; i < count; ++i) type.store(next(i), contents.data() + i * type.bytes);
  return contents;
}

WideNumber random_element(const BoundArgument& buffer, Random& random) {
  const WideNumber span = buffer.high - buffer.low;
  WideNumber above = buffer.traits().is_floating_point
                         ? span * random.unit()
                         : static_cast<WideNumber>(span < 0x1p64L ? random.below(static_cast<uint64_t>(span))
                                                                  : random.bits());
  if (buffer.step > 0) above = buffer.step * std::floor(above / buffer.step);
  return buffer.spec->has_either_sign && random.below(2) == 0 ? -(buffer.low + above) : buffer.low + above;
}

// Returns a random element of inputs of another range. Types with few exponent bits are scaled less.
WideNumber element_among(Inputs inputs, const BoundArgument& buffer, size_t index, Random& random) {
  const WideNumber usual = random_element(buffer, random);
  const bool is_narrow = buffer.traits().highest < 0x1p16L;
  if (inputs == Inputs::kLarger) return usual * (is_narrow ? 0x1p4L : 0x1p7L);  // exp() overflows above 89
  if (inputs == Inputs::kSmaller) return usual * (is_narrow ? 0x1p-5L : 0x1p-18L);
  // A quarter are zeros, and so is the first eighth, which makes whole rows of them.
  if (inputs == Inputs::kZeros && (random.below(4) == 0 || index < buffer.count / 8)) return 0;
  return usual;
}

// Fills a float32 buffer uniformly, several times as fast as random_element() does, by the SplitMix64
// generator.
std::string uniform_floats(const BoundArgument& buffer, uint64_t state) {
  const auto low = static_cast<double>(buffer.low);
  const auto span = static_cast<double>(buffer.high - buffer.low);
  std::string contents(buffer.bytes(), '\0');
  for (size_t i = 0; i < buffer.count; ++i) {
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    const auto element = static_cast<float>(low + span * 0x1p-31 * static_cast<int32_t>(bits >> 33));
    std::memcpy(contents.data() + i * sizeof element, &element, sizeof element);
  }
  return contents;
}

// Draws `count` elements within the range of a user's floating-point array. They keep away from its ends,
// unequally, so that its minimum, maximum and mean all change. Zeros, infinities and NaNs stay in their
// places, as they are often masks or padding. Whole numbers, which are often labels, stay whole.
std::string redrawn(const BoundArgument& buffer, std::string_view contents, size_t count, Random& random) {
  const ElementTraits& type = buffer.traits();
  const auto at = [&](size_t i) { return type.load(contents.data() + i % buffer.count * type.bytes); };
  const auto is_plain = [](WideNumber number) { return std::isfinite(number) && number != 0; };
  WideNumber low = INFINITY;
  WideNumber high = -INFINITY;
  bool are_whole = true;
  for (size_t i = 0; i < buffer.count; ++i) {
    if (!is_plain(at(i))) continue;
    low = std::min(low, at(i));
    high = std::max(high, at(i));
    are_whole = are_whole && std::trunc(at(i)) == at(i);
  }

  return generate(type, count, [&](size_t i) {
    if (!is_plain(at(i))) return at(i);
    const WideNumber drawn = low + (high - low) * (1.0 / 16 + 11.0 / 16 * random.unit());
    return are_whole ? std::round(drawn) : drawn;
  });
}

}  // namespace

std::string poison(const ElementTraits& type, size_t count, const std::string& salt) {
  Random random(Hasher().add(salt).seed());
  std::string contents(count * type.bytes, '\0');
  for (size_t i = 0; i < count; ++i) {
    const uint64_t bits =
        type.is_floating_point ? type.signalling_nan | (random.bits() & type.nan_payload) : random.bits();
    std::memcpy(contents.data() + i * type.bytes, &bits, type.bytes);
  }
  return contents;
}

std::string file_contents(const BoundArgument& buffer, const std::string& path, const ProblemFiles& files) {
  return read_npy(*files.entries().at(path).contents, path, buffer.spec->type, buffer.count,
                  buffer.spec->place);
}

std::string initial_contents(const BoundArgument& buffer, const ProblemFiles& files) {
  Random random(Hasher().add(buffer.spec->name).seed() + static_cast<uint64_t>(buffer.inputs));
  switch (buffer.spec->fill) {
    case Fill::kFile: {
      std::string given = file_contents(buffer, buffer.file.value(), files);
      return buffer.inputs == Inputs::kUsual ? std::move(given)
                                             : redrawn(buffer, given, buffer.count, random);
    }
    case Fill::kConstant:
      if (buffer.low == 0 && !std::signbit(buffer.low))
        return std::string(buffer.bytes(), '\0');  // NOLINT(*-braced-init-list)
      return generate(buffer.traits(), buffer.count, [&](size_t) { return buffer.low; });
    case Fill::kRandom:
      // Stored results depend on the usual contents, so only the others may come from the faster generator.
      if (buffer.inputs == Inputs::kRedrawn && buffer.spec->type == ElementType::kFloat32 &&
          !buffer.spec->step && !buffer.spec->has_either_sign)
        return uniform_floats(buffer, random.bits());
      return generate(buffer.traits(), buffer.count,
                      [&](size_t i) { return element_among(buffer.inputs, buffer, i, random); });
    case Fill::kPermutation: {
      std::vector<size_t> order(buffer.count);
      std::iota(order.begin(), order.end(), size_t{0});
      random.shuffle(order);
      return generate(buffer.traits(), buffer.count,
                      [&](size_t i) { return static_cast<WideNumber>(order[i]); });
    }
    default:
      return poison(buffer.traits(), buffer.count, buffer.spec->name);
  }
}

std::string further_contents(const BoundArgument& buffer, std::string_view contents, size_t count,
                             uint64_t seed) {
  Random random(seed);
  if (buffer.spec->fill == Fill::kFile) return redrawn(buffer, contents, count, random);
  return generate(buffer.traits(), count, [&](size_t) { return random_element(buffer, random); });
}

}  // namespace tunefarm
