// This part declares a problem's tables, and plans a variant from them. An int that names an expression is
// the index of its node, or -1 if there is none.

typedef struct {
  const char* name;
  const char* type;
  tunefarm_access access;
  int bytes;
  int is_signed;
  int fraction_bits;  // 0 for an integer
  int count;
  tunefarm_fill fill;
  int value;  // of a scalar or a constant fill
} tfh_argument;

typedef struct {
  const char* kernel;
  int when;
  int counts_groups;
  tfh_span local, extent, arguments;  // of indices
} tfh_launch;

typedef struct {
  const char* config;
  int first_setting;  // among the constants
} tfh_variant;

// The next types are the table of decisions, from a candidate up to a group of devices.
typedef struct {
  int variant;
  tfh_span conditions;  // of indices: expressions over the sizes, which must all hold
  tfh_span verified;    // of indices: it is verified where one of these holds
  const char* reference;
} tfh_candidate;

typedef struct {
  int when;
  tfh_span candidates;  // best first
} tfh_branch;

// A row has what was tuned at one size.
typedef struct {
  int first_size;  // among the constants; one of -1 is not known
  tfh_span branches;
} tfh_row;

typedef enum { TFH_ALL_ROWS, TFH_TUNED_HERE, TFH_NEAREST, TFH_NEAREST_FIRST } tfh_selection;

typedef struct {
  tfh_selection selection;  // which rows are tried
  tfh_span rows;
} tfh_step;

// A group has the steps for the devices with its names. A name that is NULL may be anything.
typedef struct {
  const char* match;
  tunefarm_device device;
  tfh_span failed;  // of indices: the variants that later groups must not give to these devices
  tfh_span steps;
} tfh_group;

// Expressions see the sizes, the parameters, then the device's vendor, type, generation and limits.
struct tunefarm_problem {
  const char* name;
  const char* backend;  // "opencl" or "cuda"
  int size_count;
  const char* const* size_names;

  int parameter_count, variant_count, argument_count, launch_count, group_count;
  tfh_span domains;  // of indices: for each parameter its values, where they depend on the size or device
  tfh_span constraints, macros, options;  // of indices; the last two are pieces of text
  const char* const* source;              // pieces, then NULL
  double (*power)(double, double);
  const tfh_value* constants;
  const int* indices;
  const tfh_node* nodes;
  const tfh_argument* arguments;
  const tfh_launch* launches;
  const tfh_variant* variants;
  const tfh_candidate* candidates;
  const tfh_branch* branches;
  const tfh_row* rows;
  const tfh_step* steps;
  const tfh_group* groups;
};

static inline size_t tfh_count(tfh_machine* m, int expression, double minimum) {
  const double count = tfh_number(m, tfh_evaluate(m, expression));
  if (count >= minimum && count <= 281474976710656.0 && count <= (double)(SIZE_MAX / 8) &&
      (double)(size_t)count == count) {
    return (size_t)count;
  }
  m->failed = 1;
  return 1;
}

static inline void tfh_append(tfh_machine* m, char** text, size_t* length, const char* piece) {
  const size_t more = strlen(piece);
  char* longer = (char*)realloc(*text, *length + more + 1);
  m->failed |= !longer;
  if (!longer) return;
  memcpy(longer + *length, piece, more + 1);
  *text = longer;
  *length += more;
}

static inline void tfh_print_float(double number, char* digits, size_t room) {
  for (int precision = 15; precision <= 17; ++precision) {
    snprintf(digits, room, "%.*g", precision, number);
    if (strtod(digits, NULL) == number) break;
  }
  char* end = digits + strspn(digits, "-0123456789");
  if (*end == 0) memcpy(end, ".0", 3);
  if (*end != 'e') *end = '.';  // whatever the locale's is
}

static inline char* tfh_expand(tfh_machine* m, tfh_span pieces, const char* const* rest) {
  char* text = NULL;
  size_t length = 0;
  tfh_append(m, &text, &length, "");
  for (int i = 0; i < pieces.count; ++i) {
    const tfh_value value = tfh_evaluate(m, m->indices[pieces.first + i]);
    char digits[40];
    snprintf(digits, sizeof digits, "%lld", (long long)value.integer);
    if (value.kind == TFH_FLOAT) tfh_print_float(value.floating, digits, sizeof digits);
    m->failed |= value.kind == TFH_LIST;
    tfh_append(m, &text, &length, value.kind == TFH_TEXT ? value.text : digits);
  }
  for (; rest && *rest; ++rest) tfh_append(m, &text, &length, *rest);
  return text;
}

// Returns the bits of the nearest IEEE number of this format.
static inline uint64_t tfh_float_bits(tfh_machine* m, double number, int bits, int fraction_bits) {
  const uint64_t one = (uint64_t)1 << fraction_bits, infinity = ((uint64_t)1 << (bits - 1)) - one;
  uint64_t wide;
  memcpy(&wide, &number, sizeof wide);
  const int exponent = (int)(wide >> 52 & 2047) - 1023 + (int)(infinity / one / 2);
  const int dropped = 52 - fraction_bits + (exponent < 1 ? 1 - exponent : 0);
  if (bits == 64) return wide;
  uint64_t magnitude = 0;
  if (dropped < 55) {
    const uint64_t digits = (wide << 12 >> 12) | (uint64_t)1 << 52;
    const uint64_t rounded =
        (digits + ((uint64_t)1 << (dropped - 1)) - 1 + (digits >> dropped & 1)) >> dropped;
    magnitude = rounded + (exponent < 1 ? 0 : (uint64_t)(exponent - 1) * one);
  }
  m->failed |= magnitude >= infinity;
  return wide >> 63 << (bits - 1) | magnitude;
}

static inline uint64_t tfh_integer_bits(tfh_machine* m, tfh_value value, int bits, int is_signed) {
  if (value.kind == TFH_FLOAT && tfh_fits_integer(value.floating) &&
      (double)(int64_t)value.floating == value.floating)
    value = tfh_integer((int64_t)value.floating);
  const int64_t number = tfh_need(m, value, TFH_INTEGER);
  const int64_t maximum = bits == 64 ? INT64_MAX : ((int64_t)1 << (bits - is_signed)) - 1;
  m->failed |= number > maximum || number < (is_signed ? -maximum - 1 : 0);
  return (uint64_t)number;
}

static inline void tfh_bind_argument(tfh_machine* m, const tfh_argument* spec,
                                     tunefarm_plan_argument* bound) {
  bound->name = spec->name;
  bound->type = spec->type;
  bound->access = spec->access;
  bound->count = spec->access == TUNEFARM_SCALAR ? 1 : tfh_count(m, spec->count, 0);
  bound->bytes = bound->count * (size_t)spec->bytes;
  bound->fill = spec->fill;
  if (spec->value < 0) return;
  const tfh_value value = tfh_evaluate(m, spec->value);
  const uint64_t bits = spec->fraction_bits
                            ? tfh_float_bits(m, tfh_number(m, value), 8 * spec->bytes, spec->fraction_bits)
                            : tfh_integer_bits(m, value, 8 * spec->bytes, spec->is_signed);
  const uint16_t one = 1;
  const int is_little_endian = *(const unsigned char*)&one;
  for (int i = 0; i < spec->bytes; ++i)
    bound->value[is_little_endian ? i : spec->bytes - 1 - i] = (unsigned char)(bits >> 8 * i);
}

// Returns 0 if the launch has nothing to do.
static inline int tfh_bind_launch(tfh_machine* m, const tfh_launch* spec, tunefarm_plan_launch* bound) {
  if (spec->when >= 0 && !tfh_truth(tfh_evaluate(m, spec->when))) return 0;
  memset(bound, 0, sizeof *bound);
  bound->kernel = spec->kernel;
  bound->dimensions = (unsigned)spec->extent.count;
  bound->argument_count = (size_t)spec->arguments.count;
  bound->arguments = m->indices + spec->arguments.first;
  for (int axis = 0; axis < spec->extent.count; ++axis) {
    const size_t local = spec->local.count ? tfh_count(m, m->indices[spec->local.first + axis], 1) : 1;
    const size_t extent = tfh_count(m, m->indices[spec->extent.first + axis], 0);
    if (extent == 0) return 0;
    const size_t groups = spec->counts_groups ? extent : (extent + local - 1) / local;
    m->failed |= groups > ((uint64_t)1 << 48) / local || groups > SIZE_MAX / local;
    bound->local[axis] = spec->local.count ? local : 0;
    bound->global[axis] = groups * local;
  }
  return 1;
}

static inline int tfh_meets_constraints(tfh_machine* m, const tunefarm_problem* p) {
  for (int i = 0; i < p->domains.count; ++i) {
    const int domain = m->indices[p->domains.first + i];
    if (domain < 0) continue;
    const tfh_value values = tfh_evaluate(m, domain), setting = m->variables[p->size_count + i];
    if (!(values.kind == TFH_LIST ? tfh_contains(m, values, setting) : tfh_equal(values, setting))) return 0;
  }
  for (int i = 0; i < p->constraints.count; ++i) {
    if (!tfh_truth(tfh_evaluate(m, m->indices[p->constraints.first + i]))) return 0;
  }
  return !m->failed;
}

// Returns 0, with an empty plan, if the variant cannot run at the machine's size and on its device.
static inline int tfh_plan(tfh_machine* m, const tunefarm_problem* p, int variant, tunefarm_plan* plan) {
  for (int i = 0; i < p->parameter_count; ++i)
    m->variables[p->size_count + i] = p->constants[p->variants[variant].first_setting + i];
  m->failed = 0;
  if (!tfh_meets_constraints(m, p)) return 0;
  plan->config = p->variants[variant].config;
  plan->source = tfh_expand(m, p->macros, p->source);
  plan->options = tfh_expand(m, p->options, NULL);
  plan->arguments = (tunefarm_plan_argument*)calloc((size_t)p->argument_count + 1, sizeof *plan->arguments);
  plan->launches = (tunefarm_plan_launch*)calloc((size_t)p->launch_count + 1, sizeof *plan->launches);
  m->failed |= !plan->arguments || !plan->launches;
  for (int i = 0; i < p->argument_count && !m->failed; ++i)
    tfh_bind_argument(m, &p->arguments[i], &plan->arguments[plan->argument_count++]);
  for (int i = 0; i < p->launch_count && !m->failed; ++i)
    plan->launch_count += (size_t)tfh_bind_launch(m, &p->launches[i], &plan->launches[plan->launch_count]);
  if (m->failed) tunefarm_release_plan(plan);
  return !m->failed;
}
