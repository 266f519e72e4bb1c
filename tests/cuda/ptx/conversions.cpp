// cvt, between float32 and the types of tensor cores.
#include <cmath>

#include "tests/cuda/ptx/numbers.h"
#include "tests/cuda/ptx/syntax.h"

namespace standin::ptx {
namespace {

const Format& format_of_pair(std::string_view name) { return format_named(name.substr(0, name.size() - 2)); }

// With .rna, a tie goes away from zero.
Action cvt_to_tf32(Syntax& syntax) {
  const bool ties_to_even = syntax.need_any({"rna", "rn"}) == "rn";
  const Term to = syntax.scalar();
  return [=, from = syntax.scalar()](Frame& frame) {
    const uint32_t bits = frame.word(from);
    const uint32_t half = ties_to_even ? 0xfff + (bits >> 13 & 1) : 0x1000;
    frame.write(to, (std::isnan(frame.real(from)) ? 0x7fffffff : bits + half) >> 13 << 13);
  };
}

Action cvt_to_f32(Syntax& syntax, const Format& format) {
  const Term to = syntax.scalar();
  return [=, &format, from = syntax.scalar()](Frame& frame) {
    const uint32_t bits = frame.word(from);
    double value = 0;
    decode(format, &bits, {&value, 1});
    frame.write(to, std::bit_cast<uint32_t>(static_cast<float>(value)));
  };
}

// Of two sources, the first goes to the upper half.
Action cvt_from_f32(Syntax& syntax, const Format& format, bool is_pair) {
  syntax.need({"rn"});
  const bool saturates = syntax.take("satfinite");
  const bool clamps = syntax.take("relu");
  const Term to = syntax.scalar();
  Terms sources{syntax.scalar()};
  if (is_pair) sources.push_back(syntax.scalar());
  return [=, &format](Frame& frame) {
    uint32_t bits = 0;
    for (const Term& source : sources) {
      const float value = frame.real(source);
      bits = bits << 8 * format.bytes | encode(format, clamps && value <= 0 ? 0 : value, saturates);
    }
    frame.write(to, bits);
  };
}

Action cvt_pair(Syntax& syntax, const Format& to_format, const Format& from_format) {
  syntax.need({"rn"});
  const bool saturates = syntax.take("satfinite");
  const Term to = syntax.scalar();
  return [=, &to_format, &from_format, from = syntax.scalar()](Frame& frame) {
    const uint32_t bits = frame.word(from);
    std::array<double, 2> values{};
    decode(from_format, &bits, values);
    frame.write(to, encode(to_format, values[1], saturates) << 8 * to_format.bytes |
                        encode(to_format, values[0], saturates));
  };
}

Action cvt(Syntax& syntax) {
  const Names types{"f32", "tf32", "f16", "bf16", "f16x2", "bf16x2", "e4m3x2", "e5m2x2"};
  const std::string_view to = syntax.need_any(types);
  const std::string_view from = syntax.need_any(types);
  const bool is_pair = to.ends_with("x2");
  if (to == "tf32") return cvt_to_tf32(syntax);
  if (from == "f32" && to != "f32")
    return cvt_from_f32(syntax, is_pair ? format_of_pair(to) : format_named(to), is_pair);
  if (is_pair) return cvt_pair(syntax, format_of_pair(to), format_of_pair(from));
  syntax.expect(to == "f32" && from != "f32");
  return cvt_to_f32(syntax, format_named(from));
}

}  // namespace

Definitions conversion_instructions() { return {{"cvt", cvt}}; }

}  // namespace standin::ptx
