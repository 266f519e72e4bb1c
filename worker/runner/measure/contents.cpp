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
std::string generate(const BoundArgument& buffer, Generator next) {
  const ElementTraits& type = buffer.traits();
  std::string contents(buffer.bytes(), '\0');
  for (size_t i = 0; i < buffer.count; ++i) type.store(next(i), contents.data() + i * type.bytes);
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

std::string initial_contents(const BoundArgument& buffer, const ProblemFiles& files, uint64_t draw) {
  Random random(Hasher().add(buffer.spec->name).seed() + draw);
  switch (buffer.spec->fill) {
    case Fill::kFile:
      return file_contents(buffer, buffer.file, files);
    case Fill::kConstant:
      if (buffer.low == 0 && !std::signbit(buffer.low))
        return std::string(buffer.bytes(), '\0');  // NOLINT(*-braced-init-list)
      return generate(buffer, [&](size_t) { return buffer.low; });
    case Fill::kRandom:
      return generate(buffer, [&](size_t) { return random_element(buffer, random); });
    case Fill::kPermutation: {
      std::vector<size_t> order(buffer.count);
      std::iota(order.begin(), order.end(), size_t{0});
      random.shuffle(order);
      return generate(buffer, [&](size_t i) { return static_cast<WideNumber>(order[i]); });
    }
    default:
      return poison(buffer.traits(), buffer.count, buffer.spec->name);
  }
}

}  // namespace tunefarm
