// Surveys, which sum up a buffer's elements in a few numbers. Like generator.c, which comes before it, this is compiled
// for the host and for every device. Its arithmetic is in integers, so no verdict depends on the device, or on the
// order in which elements are counted.

// A number that is not negative: `digits` times 2 to the power of `exponent`. Bit 62 is the highest that is set in the
// digits, unless they are 0. Arithmetic on it truncates.
struct Amount {
  U64 digits;
  I64 exponent;
};

// Which elements a survey counts. Each has a found, an expected and an initial value, of which a test may need only
// some.
enum Test {
  kUnequal,  // the found bits are not the expected ones
  kEqual,
  // The found value is not within the tolerance of the expected one. A NaN matches only a NaN, and poison only itself.
  kNotTolerated,
  kWritten,      // the expected value is not poison
  kFarFromZero,  // it is not poison, and a found 0 would not be tolerated
  kMagnitudes,   // every element; the tally sums up the expected magnitudes
  kChecksum      // every element; the tally's sum is a hash of the expected bits
};

struct Question {
  struct Format format;
  // Only elements whose expected magnitude lies within these bounds are counted.
  U64 least;
  U64 most;
  struct Amount atol;
  struct Amount rtol;
  I64 sum_exponent;  // magnitudes are added up in units of 2 to this power
  int test;
  int has_poison;      // an element that has its initial value is poison
  int stops_at_first;  // only the tally's `first` is wanted, and whether its `count` is 0
  int unused;          // makes the size a multiple of 8 for every compiler
};

struct Tally {
  U64 count;
  U64 first;  // the lowest index that was counted; kMagnitudes and kChecksum leave it out
  // For kMagnitudes, these are the sum and the greatest of them. For kNotTolerated, they are how many elements miss by
  // more than kNarrowMiss times the tolerance, and the bits of the float64 atol with which all would pass.
  U64 sum;
  U64 greatest;
};

enum { kNarrowMiss = 3 };

TOOL struct Tally empty_tally(void) {
  const struct Tally none = {0, ~(U64)0, 0, 0};
  return none;
}

TOOL struct Tally merged(struct Tally one, struct Tally other) {
  const struct Tally both = {one.count + other.count, one.first < other.first ? one.first : other.first,
                             one.sum + other.sum, one.greatest > other.greatest ? one.greatest : other.greatest};
  return both;
}

TOOL U64 shifted_down(U64 digits, I64 places) { return places > 63 ? 0 : digits >> places; }

TOOL struct Amount amount_from(U64 digits, I64 exponent) {
  const struct Amount zero = {0, -100000};  // its exponent is below that of any other
  if (digits == 0) return zero;
  const int zeros = LEADING_ZEROS(digits);
  const struct Amount amount = {digits << zeros >> 1, exponent - zeros + 1};
  return amount;
}

// These two return the digits and the exponent of a finite magnitude.
TOOL U64 digits_in(const struct Format* format, U64 magnitude) {
  const U64 one = (U64)1 << format->fraction_bits;
  return (magnitude & (one - 1)) | (magnitude >= one ? one : 0);
}
TOOL I64 exponent_in(const struct Format* format, U64 magnitude) {
  const I64 field = (I64)(magnitude >> format->fraction_bits);
  return (field > 0 ? field - 1 : 0) + format->min_exponent - format->fraction_bits;
}

TOOL struct Amount amount_in(const struct Format* format, U64 magnitude) {
  return amount_from(digits_in(format, magnitude), exponent_in(format, magnitude));
}

TOOL int exceeds(struct Amount one, struct Amount other) {
  return one.exponent != other.exponent ? one.exponent > other.exponent : one.digits > other.digits;
}

// Returns the sum of two amounts or, with `subtracts`, how far they are apart.
TOOL struct Amount combined(struct Amount one, struct Amount other, int subtracts) {
  const int is_larger = exceeds(one, other);
  const I64 exponent = is_larger ? one.exponent : other.exponent;
  const U64 larger = is_larger ? one.digits : other.digits;
  const U64 smaller =
      shifted_down(is_larger ? other.digits : one.digits, exponent - (is_larger ? other.exponent : one.exponent));
  return amount_from(subtracts ? larger - smaller : larger + smaller, exponent);
}

TOOL struct Amount product_of(struct Amount one, struct Amount other) {
  return amount_from(HIGH_PRODUCT(one.digits << 1, other.digits << 1), one.exponent + other.exponent + 62);
}

// Returns the tally of one element if its error is above atol + rtol * wanted, and an empty one otherwise.
TOOL struct Tally miss_by(const struct Question* question, U64 index, struct Amount error, struct Amount wanted) {
  const U64 infinity = 0x7ff0000000000000UL;
  const struct Amount relative = product_of(question->rtol, wanted);
  const struct Amount allowed = combined(question->atol, relative, 0);
  if (!exceeds(error, allowed)) return empty_tally();

  const struct Amount needed = combined(error, relative, 1);
  const U64 needed_bits = nearest_magnitude(needed.digits, (int)needed.exponent, 52, -1022);
  const U64 is_wide = exceeds(error, product_of(allowed, amount_from(kNarrowMiss, 0))) ? 1 : 0;
  const struct Tally miss = {1, index, is_wide, needed_bits < infinity ? needed_bits : infinity};
  return miss;
}

// Returns how far two integers are apart. With the sign bit flipped, their bits are ordered as their values are.
TOOL struct Amount distance_of_integers(const struct Format* format, U64 one, U64 other) {
  const U64 first = one ^ format->integer_sign;
  const U64 second = other ^ format->integer_sign;
  return amount_from(first > second ? first - second : second - first, 0);
}

// Returns the tally of one element if |found - expected| > atol + rtol * |expected|, and an empty one otherwise.
TOOL struct Tally miss_of(const struct Question* question, U64 index, U64 found, U64 expected, U64 initial) {
  const struct Format* format = &question->format;
  const int is_poison = question->has_poison && (found == initial || expected == initial);
  if (found == expected) return empty_tally();
  if (!format->is_real) {
    const struct Tally unwritten = {1, index, 1, 0};
    if (is_poison) return unwritten;
    return miss_by(question, index, distance_of_integers(format, found, expected),
                   distance_of_integers(format, expected, 0));
  }

  const U64 got = found & format->magnitude_mask;
  const U64 want = expected & format->magnitude_mask;
  if (got > format->largest_finite || want > format->largest_finite) {
    const struct Tally infinitely_far = {1, index, 1, 0x7ff0000000000000UL};
    const int are_nans = got > format->largest_number && want > format->largest_number;
    return are_nans && !is_poison ? empty_tally() : infinitely_far;
  }

  const struct Amount wanted = amount_in(format, want);
  const int have_one_sign = (found ^ expected) <= format->magnitude_mask;
  return miss_by(question, index, combined(amount_in(format, got), wanted, have_one_sign), wanted);
}

// It has no branches, so that the host's compiler can vectorize it.
TOOL struct Tally magnitude_of(const struct Question* question, U64 expected) {
  const struct Format* format = &question->format;
  const U64 magnitude = expected & format->magnitude_mask;
  const U64 is_counted = (U64)(question->least <= magnitude) & (U64)(magnitude <= question->most);
  const int raised = 62 - format->fraction_bits;
  const U64 places = (U64)(question->sum_exponent - exponent_in(format, magnitude) + raised);
  const U64 units = digits_in(format, magnitude) << raised >> (places < 63 ? places : 63);
  const struct Tally one = {is_counted, ~(U64)0, units & (0 - is_counted), magnitude & (0 - is_counted)};
  return one;
}

// Returns the tally of one element. The bits of its values must be those of the element, and no more.
TOOL struct Tally tally_of(const struct Question* question, U64 index, U64 found, U64 expected, U64 initial) {
  const int test = question->test;
  if (test == kMagnitudes) return magnitude_of(question, expected);
  if (test == kChecksum) {
    const struct Tally term = {1, ~(U64)0, draw_64_bits(expected, index), 0};
    return term;
  }

  const U64 magnitude = expected & question->format.magnitude_mask;
  const int is_written = !question->has_poison || expected != initial;
  if (magnitude < question->least || magnitude > question->most) return empty_tally();
  if (test == kNotTolerated || (test == kFarFromZero && is_written))
    return miss_of(question, index, test == kFarFromZero ? 0 : found, expected, initial);
  const struct Tally one = {1, index, 0, 0};
  if (test == kUnequal && found != expected) return one;
  if (test == kEqual && found == expected) return one;
  if (test == kWritten && is_written) return one;
  return empty_tally();
}

// The argument of the devices' kernels, which work on the elements from `begin` up to `end`.
struct Job {
  struct Pattern pattern;
  struct Question question;
  U64 begin;
  U64 end;
  // These are the byte offsets of element 0 in the kernel's buffers. Where one is negative, the pattern gives the
  // values instead.
  I64 found_at;
  I64 expected_at;
  I64 initial_at;
};

enum { kMaxGroupSize = 128 };
