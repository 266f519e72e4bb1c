#include "worker/runner/measure/contents.h"

#include <cmath>

#include "common/hash.h"
#include "problem/array_file.h"

namespace tunefarm {
namespace {

uint64_t seed_of(const BoundArgument& buffer) {
  return Hasher().add(buffer.spec->name).add_integer(static_cast<int64_t>(buffer.inputs)).seed();
}

// Returns the power of two by which inputs of another range are scaled. Types with few exponent bits are
// scaled less.
int scale_exponent_of(const BoundArgument& buffer) {
  const bool is_narrow = buffer.traits().highest < 0x1p16L;
  if (buffer.inputs == Inputs::kLarger) return is_narrow ? 4 : 7;  // exp() overflows above 89
  if (buffer.inputs == Inputs::kSmaller) return is_narrow ? -5 : -18;
  return 0;
}

}  // namespace

data::Pattern redrawn_pattern(const BoundArgument& buffer, uint64_t seed) {
  if (buffer.spec->fill == Fill::kPermutation)
    return data::permutation_pattern(buffer.traits(), buffer.count, seed);
  const data::RandomRange range{.low = buffer.low,
                                .high = buffer.high,
                                .step = buffer.spec->step ? std::optional(buffer.step) : std::nullopt,
                                .has_either_sign = buffer.spec->has_either_sign,
                                .scale_exponent = scale_exponent_of(buffer)};
  data::Pattern pattern = data::random_pattern(buffer.traits(), range, seed);
  if (buffer.inputs == Inputs::kZeros) {
    pattern.has_zeros = 1;
    pattern.zeros_until = buffer.count / 8;  // which makes whole rows of them
  }
  return pattern;
}

data::Pattern poison_of(const ElementTraits& type, const std::string& salt) {
  return data::poison_pattern(type, Hasher().add(salt).seed());
}

std::optional<data::Pattern> initial_pattern(const BoundArgument& buffer) {
  const Fill fill = buffer.spec->fill;
  if (fill == Fill::kFile) return std::nullopt;
  if (fill == Fill::kConstant) return data::constant_pattern(buffer.traits(), buffer.low);
  if (fill == Fill::kPoison) return poison_of(buffer.traits(), buffer.spec->name);
  return redrawn_pattern(buffer, seed_of(buffer));
}

std::string initial_contents(const BoundArgument& buffer, const ProblemFiles& files) {
  if (const std::optional<data::Pattern> pattern = initial_pattern(buffer))
    return data::Elements(*pattern).first(buffer.bytes());
  std::string given = file_contents(buffer, buffer.file.value(), files);
  return buffer.inputs == Inputs::kUsual ? std::move(given)
                                         : redrawn_array(buffer, given, buffer.count, seed_of(buffer));
}

std::string poison(const ElementTraits& type, size_t count, const std::string& salt) {
  return data::Elements(poison_of(type, salt)).first(count * type.bytes);
}

std::string file_contents(const BoundArgument& buffer, const std::string& path, const ProblemFiles& files) {
  return ArrayFile{*files.entries().at(path).contents, path, buffer.spec->type, buffer.count,
                   buffer.spec->place}
      .elements();
}

std::string redrawn_array(const BoundArgument& buffer, std::string_view array, size_t count, uint64_t seed) {
  const ElementTraits& type = buffer.traits();
  const auto at = [&](size_t i) { return static_cast<double>(type.load(array.data() + i * type.bytes)); };
  const auto is_plain = [](double number) { return std::isfinite(number) && number != 0; };
  double low = INFINITY;
  double high = -INFINITY;
  bool are_whole = true;
  for (size_t i = 0; i < buffer.count; ++i) {
    const double given = at(i);
    if (!is_plain(given)) continue;
    low = std::min(low, given);
    high = std::max(high, given);
    are_whole = are_whole && std::trunc(given) == given;
  }

  std::string contents(count * type.bytes, '\0');
  for (size_t i = 0; i < count; ++i) {
    const double given = at(i < buffer.count ? i : i % buffer.count);
    const double unit = static_cast<double>(data::draw_64_bits(seed, i) >> 11) * 0x1p-53;
    const double drawn = std::lerp(low, high, 1.0 / 16 + 11.0 / 16 * unit);
    type.store(!is_plain(given) ? given : (are_whole ? std::round(drawn) : drawn), &contents[i * type.bytes]);
  }
  return contents;
}

}  // namespace tunefarm
