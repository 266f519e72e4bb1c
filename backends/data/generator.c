// The counter-based generator: an element's bits are a function of a pattern and an index. The host, OpenCL C and
// CUDA all compile this file, after defining its capitalized words, and get the same bits. It needs neither float64
// nor half.

// How an element type lays out its bits. A magnitude is an element's bits without its sign, so magnitudes are ordered
// as their values are. An integer's magnitude is all of its bits.
struct Format {
  U64 magnitude_mask;
  U64 largest_finite;  // as a magnitude
  U64 largest_number;  // infinity, where the type has one; any larger magnitude is a NaN
  U64 integer_sign;    // the sign bit of a signed integer, and 0 for any other type
  int bytes;
  int is_real;
  int fraction_bits;
  int min_exponent;  // of a normal number
};

// All but the first two kinds draw a whole number, `low` plus up to `last_step` times `stride`. The narrow kinds do so
// in 32 bits, which is several times as fast.
enum PatternKind {
  kMaskedBits,  // `low`, with random bits wherever `random_mask` has ones
  kPermutation,
  kNarrowIntegers,
  kWideIntegers,
  kNarrowFloats,  // float32 elements that are 0 or normal
  kWideReals
};

struct Pattern {
  struct Format format;
  U64 seed;
  U64 random_mask;
  U64 low;
  U64 stride;
  U64 last_step;  // a permutation's is its largest value
  // A real is the drawn number, brought within these bounds, times 2 to the power of `exponent`.
  I64 least;
  I64 most;
  U64 zeros_until;  // with `has_zeros`, all elements before this index are zeros, and so is a quarter of the others
  int kind;
  int exponent;
  int has_either_sign;
  int has_zeros;
};

// Returns the output of the SplitMix64 generator at the index.
TOOL U64 draw_64_bits(U64 seed, U64 index) {
  U64 bits = seed + (index + 1) * 0x9e3779b97f4a7c15UL;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9UL;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebUL;
  return bits ^ (bits >> 31);
}

// Returns Wellons's "triple32" hash of the index. Half of the seed enters between two rounds, so that no sequence is a
// shifted copy of another.
TOOL U32 draw_32_bits(U64 seed, U64 index) {
  U32 bits = (U32)index + (U32)seed;
  bits = (bits ^ (bits >> 17)) * 0xed5ad4bbU;
  bits ^= (U32)(seed >> 32) + (U32)(index >> 32);
  bits = (bits ^ (bits >> 11)) * 0xac4c1b51U;
  bits = (bits ^ (bits >> 15)) * 0x31848babU;
  return bits ^ (bits >> 14);
}

// Returns the magnitude that is nearest to `digits` times 2 to the power of `exponent`, with ties to even. The digits
// must be below 2^63.
TOOL U64 nearest_magnitude(U64 digits, int exponent, int fraction_bits, int min_exponent) {
  if (digits == 0) return 0;
  const int zeros = LEADING_ZEROS(digits);
  const U64 aligned = digits << (zeros - 1);
  const int leading = exponent + 63 - zeros;
  const int binade = leading > min_exponent ? leading : min_exponent;
  const int dropped = 62 - fraction_bits + (binade - leading);
  if (dropped > 63) return 0;
  const U64 kept = (aligned + ((U64)1 << (dropped - 1)) - 1 + ((aligned >> dropped) & 1)) >> dropped;
  return ((U64)(binade - min_exponent) << fraction_bits) + kept;
}

TOOL U64 nearest_real(const struct Format* format, I64 number, int exponent) {
  const U64 digits = (U64)(number < 0 ? -number : number);
  return nearest_magnitude(digits, exponent, format->fraction_bits, format->min_exponent) |
         (number < 0 ? format->magnitude_mask + 1 : 0);
}

// Returns the index's place in a random permutation. Each round permutes the numbers below a power of two, and a
// result that is too large is permuted again ("cycle walking").
TOOL U64 permuted(const struct Pattern* pattern, U64 index) {
  const int width = 64 - LEADING_ZEROS(pattern->last_step | 1);
  const U64 mask = ((U64)1 << width) - 1;
  do {
    for (int turn = 0; turn < 4; ++turn) {
      const U64 key = draw_64_bits(pattern->seed, (U64)turn);
      index = (index * (key | 1) + (key >> 32)) & mask;
      index ^= index >> (width / 2 + 1);
    }
  } while (index > pattern->last_step);
  return index;
}

TOOL U64 masked_element(const struct Pattern* pattern, U64 index) {
  if (pattern->format.bytes == 8) return pattern->low | (draw_64_bits(pattern->seed, index) & pattern->random_mask);
  return (U32)pattern->low | (draw_32_bits(pattern->seed, index) & (U32)pattern->random_mask);
}

TOOL U32 narrow_element(const struct Pattern* pattern, U64 index) {
  const U32 bits = draw_32_bits(pattern->seed, index);
  const U32 steps = NARROW_HIGH_PRODUCT(bits, (U32)pattern->last_step + 1);
  int number = (int)((U32)pattern->low + steps * (U32)pattern->stride);
  number = number < (int)pattern->least ? (int)pattern->least : number;
  number = number > (int)pattern->most ? (int)pattern->most : number;
  number = (bits & (U32)pattern->has_either_sign) != 0 ? -number : number;
  if (pattern->kind == kNarrowIntegers) return (U32)number;
  // Every device rounds this conversion as IEEE 754 prescribes.
  return BITS_OF_NEAREST_FLOAT(number) + (number == 0 ? 0 : (U32)pattern->exponent << 23);
}

TOOL U64 wide_element(const struct Pattern* pattern, U64 index) {
  const U64 bits = draw_64_bits(pattern->seed, index);
  const U64 steps = pattern->last_step == ~(U64)0 ? bits : HIGH_PRODUCT(bits, pattern->last_step + 1);
  const U64 drawn = pattern->low + steps * pattern->stride;
  const int is_negated = (int)(bits & 1) & pattern->has_either_sign;
  if (pattern->kind == kWideIntegers) return is_negated ? 0 - drawn : drawn;
  I64 number = (I64)drawn < pattern->least ? pattern->least : (I64)drawn;
  number = number > pattern->most ? pattern->most : number;
  return nearest_real(&pattern->format, is_negated ? -number : number, pattern->exponent);
}

// Returns the element at the index, in the low bytes of the result.
TOOL U64 element_of(const struct Pattern* pattern, U64 index) {
  if (pattern->has_zeros && (index < pattern->zeros_until || draw_32_bits(~pattern->seed, index) >> 30 == 0)) return 0;
  if (pattern->kind == kMaskedBits) return masked_element(pattern, index);
  if (pattern->kind == kNarrowIntegers || pattern->kind == kNarrowFloats) return narrow_element(pattern, index);
  if (pattern->kind != kPermutation) return wide_element(pattern, index);
  const U64 place = permuted(pattern, index);
  return pattern->format.is_real ? nearest_real(&pattern->format, (I64)place, 0) : place;
}
