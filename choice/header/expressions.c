// This part evaluates the problem file's expressions by Python's rules, on 64-bit integers.

typedef enum { TFH_INTEGER, TFH_FLOAT, TFH_TEXT, TFH_LIST } tfh_kind;

typedef struct tfh_value {
  tfh_kind kind;
  int64_t integer;  // also a list's length
  double floating;
  const char* text;
  const struct tfh_value* items;
} tfh_value;

// clang-format off
typedef enum {
  TFH_CONSTANT, TFH_NAME, TFH_LOOP_NAME, TFH_MAKE_LIST, TFH_INDEX, TFH_CHOICE, TFH_FOR, TFH_IF, TFH_YIELD,
  TFH_OR, TFH_AND, TFH_NOT, TFH_NEGATE, TFH_INVERT, TFH_CHAIN,
  TFH_EQUAL, TFH_UNEQUAL, TFH_LESS, TFH_AT_MOST, TFH_GREATER, TFH_AT_LEAST, TFH_IN, TFH_NOT_IN,
  TFH_ADD, TFH_SUBTRACT, TFH_MULTIPLY, TFH_DIVIDE, TFH_FLOOR_DIVIDE, TFH_MODULO, TFH_POWER,
  TFH_SHIFT_LEFT, TFH_SHIFT_RIGHT, TFH_BIT_AND, TFH_BIT_OR, TFH_BIT_XOR,
  TFH_CALL_MIN, TFH_CALL_MAX, TFH_CALL_ABS, TFH_CALL_CEIL_DIV, TFH_CALL_RANGE, TFH_CALL_LIST, TFH_CALL_LEN,
  TFH_CALL_SUM, TFH_CALL_ANY, TFH_CALL_ALL, TFH_CALL_INT, TFH_CALL_FLOAT
} tfh_op;
// clang-format on

typedef struct {
  int first, count;
} tfh_span;

// A span of indices holds its children. Of a leaf, `first` is the constant, the variable or the loop.
typedef struct {
  tfh_op op;
  tfh_span children;
} tfh_node;

typedef struct tfh_block {
  struct tfh_block* earlier;
  tfh_value items[1];
} tfh_block;

typedef struct tfh_loop {
  tfh_value item;
  int depth;
  const struct tfh_loop* outer;
} tfh_loop;

typedef struct {
  const tfh_node* nodes;
  const int* indices;
  const tfh_value* constants;
  double (*power)(double, double);  // NULL where every exponent is whole
  tfh_value* variables;
  const tfh_loop* loop;
  tfh_block* lists;  // of the current expression
  int64_t elements;
  int failed;  // values mean nothing once it is set
} tfh_machine;

static inline tfh_value tfh_integer(int64_t number) {
  const tfh_value value = {TFH_INTEGER, number, 0, NULL, NULL};
  return value;
}

static inline tfh_value tfh_fail(tfh_machine* m) {
  m->failed = 1;
  return tfh_integer(0);
}

static inline tfh_value tfh_float(tfh_machine* m, double number) {
  const tfh_value value = {TFH_FLOAT, 0, number, NULL, NULL};
  return number - number == 0 ? value : tfh_fail(m);
}

static inline tfh_value tfh_list(const tfh_value* items, int64_t length) {
  const tfh_value value = {TFH_LIST, items ? length : 0, 0, NULL, items};
  return value;
}

static inline tfh_value* tfh_new_items(tfh_machine* m, int64_t count) {
  const int64_t max_elements = 4000000;
  tfh_block* block = NULL;
  if (count <= max_elements - m->elements) block = (tfh_block*)calloc((size_t)count + 2, sizeof(tfh_value));
  if (!block) {
    m->failed = 1;
    return NULL;
  }
  m->elements += count;
  block->earlier = m->lists;
  m->lists = block;
  return block->items;
}

static inline void tfh_free_lists(tfh_machine* m) {
  while (m->lists) {
    tfh_block* block = m->lists;
    m->lists = block->earlier;
    free(block);
  }
  m->elements = 0;
}

static inline int tfh_truth(tfh_value v) {
  return v.kind == TFH_FLOAT ? v.floating != 0 : v.kind == TFH_TEXT ? v.text[0] != 0 : v.integer != 0;
}

static inline double tfh_number(tfh_machine* m, tfh_value v) {
  m->failed |= v.kind > TFH_FLOAT;
  return v.kind == TFH_FLOAT ? v.floating : (double)v.integer;
}

// Returns an integer, or the length of a list.
static inline int64_t tfh_need(tfh_machine* m, tfh_value v, tfh_kind kind) {
  return v.kind == kind ? v.integer : tfh_fail(m).integer;
}

static inline int tfh_fits_integer(double x) {
  return -9223372036854775808.0 < x && x < 9223372036854775808.0;
}

static inline int tfh_equal(tfh_value a, tfh_value b) {
  if (a.kind == TFH_INTEGER && b.kind == TFH_FLOAT) return (double)a.integer == b.floating;
  if (a.kind == TFH_FLOAT && b.kind == TFH_INTEGER) return (double)b.integer == a.floating;
  if (a.kind != b.kind || a.integer != b.integer || a.floating != b.floating) return 0;
  for (int64_t i = 0; a.kind == TFH_LIST && i < a.integer; ++i) {
    if (!tfh_equal(a.items[i], b.items[i])) return 0;
  }
  return a.kind != TFH_TEXT || strcmp(a.text, b.text) == 0;
}

static inline int tfh_less(tfh_machine* m, tfh_value a, tfh_value b) {
  if (a.kind == TFH_INTEGER && b.kind == TFH_INTEGER) return a.integer < b.integer;
  if (a.kind == TFH_TEXT && b.kind == TFH_TEXT) return strcmp(a.text, b.text) < 0;
  const double left = tfh_number(m, a);
  return left < tfh_number(m, b);
}

static inline int tfh_contains(tfh_machine* m, tfh_value whole, tfh_value part) {
  if (whole.kind == TFH_TEXT && part.kind == TFH_TEXT) return strstr(whole.text, part.text) != NULL;
  for (int64_t i = tfh_need(m, whole, TFH_LIST); i-- > 0;) {
    if (tfh_equal(whole.items[i], part)) return 1;
  }
  return 0;
}

static inline int64_t tfh_multiply(tfh_machine* m, int64_t a, int64_t b) {
  const int overflows = a > 0 ? (b > 0 ? a > INT64_MAX / b : b < INT64_MIN / a)
                              : a < 0 && (b > 0 ? a < INT64_MIN / b : b < INT64_MAX / a);
  return overflows ? tfh_fail(m).integer : a * b;
}

static inline int64_t tfh_whole_power(tfh_machine* m, int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2) result = tfh_multiply(m, result, base);
    if (exponent > 1) base = tfh_multiply(m, base, base);
  }
  return result;
}

static inline tfh_value tfh_float_power(tfh_machine* m, double base, double exponent) {
  if (base == 0 && exponent < 0) return tfh_fail(m);
  if (m->power) return tfh_float(m, m->power(base, exponent));
  if (!tfh_fits_integer(exponent)) return tfh_fail(m);
  long double result = 1, factor = base;
  for (int64_t rest = (int64_t)exponent; rest != 0; rest /= 2, factor *= factor) {
    if (rest % 2) result *= factor;
  }
  return tfh_float(m, (double)(exponent < 0 ? 1 / result : result));
}

// The remainder has the divisor's sign. Each subtraction is exact, so this needs no fmod, and no -lm.
static inline double tfh_remainder(double a, double b) {
  const double divisor = b < 0 ? -b : b;
  double rest = a < 0 ? -a : a, step = divisor;
  while (step <= rest / 2) step *= 2;
  for (; step >= divisor; step /= 2) rest -= rest >= step ? step : 0;
  if (a < 0) rest = -rest;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

static inline tfh_value tfh_on_floats(tfh_machine* m, tfh_op op, double a, double b) {
  if (op == TFH_ADD) return tfh_float(m, a + b);
  if (op == TFH_SUBTRACT) return tfh_float(m, a - b);
  if (op == TFH_MULTIPLY) return tfh_float(m, a * b);
  if (op == TFH_POWER) return tfh_float_power(m, a, b);
  if (op > TFH_POWER || b == 0) return tfh_fail(m);
  if (op == TFH_DIVIDE) return tfh_float(m, a / b);
  if (op == TFH_MODULO) return tfh_float(m, tfh_remainder(a, b));
  const double quotient = (a - tfh_remainder(a, b)) / b;
  if (quotient == 0 || !(-4e15 < quotient && quotient < 4e15)) return tfh_float(m, quotient);
  return tfh_float(m, (double)(int64_t)(quotient + (quotient < 0 ? -0.5 : 0.5)));
}

static inline tfh_value tfh_on_integers(tfh_machine* m, tfh_op op, int64_t a, int64_t b) {
  if (op == TFH_ADD)
    return (b > 0 ? a > INT64_MAX - b : a < INT64_MIN - b) ? tfh_fail(m) : tfh_integer(a + b);
  if (op == TFH_SUBTRACT)
    return (b < 0 ? a > INT64_MAX + b : a < INT64_MIN + b) ? tfh_fail(m) : tfh_integer(a - b);
  if (op == TFH_MULTIPLY) return tfh_integer(tfh_multiply(m, a, b));
  if (op == TFH_FLOOR_DIVIDE || op == TFH_MODULO) {
    if (b == 0) return tfh_fail(m);
    if (b == -1) return tfh_integer(op == TFH_MODULO ? 0 : tfh_multiply(m, a, -1));
    const int rounds_down = a % b != 0 && (a < 0) != (b < 0);
    return tfh_integer(op == TFH_MODULO ? a % b + (rounds_down ? b : 0) : a / b - rounds_down);
  }
  if (op == TFH_SHIFT_LEFT || op == TFH_SHIFT_RIGHT) {
    if (b < 0) return tfh_fail(m);
    if (op == TFH_SHIFT_LEFT) return tfh_integer(tfh_multiply(m, a, tfh_whole_power(m, 2, b)));
    const int64_t count = b > 63 ? 63 : b;
    return tfh_integer(a < 0 ? ~(~a >> count) : a >> count);
  }
  if (op > TFH_SHIFT_RIGHT) return tfh_integer(op == TFH_BIT_AND ? a & b : op == TFH_BIT_OR ? a | b : a ^ b);
  if (op == TFH_POWER && b >= 0) return tfh_integer(tfh_whole_power(m, a, b));
  return tfh_on_floats(m, op, (double)a, (double)b);
}

static inline tfh_value tfh_apply(tfh_machine* m, tfh_op op, tfh_value a, tfh_value b) {
  if (op == TFH_EQUAL || op == TFH_UNEQUAL) return tfh_integer(tfh_equal(a, b) == (op == TFH_EQUAL));
  if (op == TFH_LESS || op == TFH_AT_LEAST) return tfh_integer(tfh_less(m, a, b) == (op == TFH_LESS));
  if (op == TFH_GREATER || op == TFH_AT_MOST) return tfh_integer(tfh_less(m, b, a) == (op == TFH_GREATER));
  if (op == TFH_IN || op == TFH_NOT_IN) return tfh_integer(tfh_contains(m, b, a) == (op == TFH_IN));
  if (a.kind == TFH_INTEGER && b.kind == TFH_INTEGER) return tfh_on_integers(m, op, a.integer, b.integer);
  if (op == TFH_ADD && a.kind == TFH_LIST) {
    const int64_t length = a.integer + tfh_need(m, b, TFH_LIST);
    tfh_value* items = tfh_new_items(m, length);
    for (int64_t i = 0; items && i < length; ++i)
      items[i] = i < a.integer ? a.items[i] : b.items[i - a.integer];
    return tfh_list(items, length);
  }
  const double left = tfh_number(m, a);
  return tfh_on_floats(m, op, left, tfh_number(m, b));
}

static inline tfh_value tfh_negative(tfh_machine* m, tfh_value v) {
  return tfh_apply(m, TFH_SUBTRACT, tfh_integer(0), v);
}

static inline tfh_value tfh_range(tfh_machine* m, const tfh_value* given, int64_t count) {
  const int64_t start = count > 1 ? tfh_need(m, given[0], TFH_INTEGER) : 0;
  const int64_t stop = tfh_need(m, given[count > 1], TFH_INTEGER);
  const int64_t step = count > 2 ? tfh_need(m, given[2], TFH_INTEGER) : 1;
  if (step == 0) return tfh_fail(m);
  if (step > 0 ? start >= stop : start <= stop) return tfh_list(NULL, 0);
  const uint64_t more = step > 0 ? ((uint64_t)stop - (uint64_t)start - 1) / (uint64_t)step
                                 : ((uint64_t)start - (uint64_t)stop - 1) / (0 - (uint64_t)step);
  if (more >= 1000000) return tfh_fail(m);
  tfh_value* items = tfh_new_items(m, (int64_t)more + 1);
  for (uint64_t i = 0; items && i <= more; ++i)
    items[i] = tfh_integer(i ? items[i - 1].integer + step : start);
  return tfh_list(items, (int64_t)more + 1);
}

static inline tfh_value tfh_call(tfh_machine* m, tfh_op op, tfh_value given) {
  const tfh_value first = given.items[0];
  if (op == TFH_CALL_RANGE) return tfh_range(m, given.items, given.integer);
  if (op == TFH_CALL_ABS) return tfh_number(m, first) < 0 ? tfh_negative(m, first) : first;
  if (op == TFH_CALL_CEIL_DIV)
    return tfh_negative(m, tfh_apply(m, TFH_FLOOR_DIVIDE, tfh_negative(m, first), given.items[1]));
  if (op == TFH_CALL_FLOAT) return tfh_float(m, tfh_number(m, first));
  if (op == TFH_CALL_INT) {
    if (first.kind == TFH_INTEGER) return first;
    return first.kind == TFH_FLOAT && tfh_fits_integer(first.floating) ? tfh_integer((int64_t)first.floating)
                                                                       : tfh_fail(m);
  }
  const tfh_value list = given.integer == 1 ? first : given;
  const int64_t length = tfh_need(m, list, TFH_LIST);
  if (op == TFH_CALL_LIST) return list;
  if (op == TFH_CALL_LEN) return tfh_integer(length);
  if (op <= TFH_CALL_MAX && length == 0) return tfh_fail(m);
  tfh_value result = op <= TFH_CALL_MAX ? list.items[0] : tfh_integer(op == TFH_CALL_ALL);
  for (int64_t i = op <= TFH_CALL_MAX; i < length; ++i) {
    const tfh_value item = list.items[i];
    if (op == TFH_CALL_MIN && tfh_less(m, item, result)) result = item;
    if (op == TFH_CALL_MAX && tfh_less(m, result, item)) result = item;
    if (op == TFH_CALL_SUM) result = tfh_apply(m, TFH_ADD, result, item);
    if (op == TFH_CALL_ANY) result.integer |= tfh_truth(item);
    if (op == TFH_CALL_ALL) result.integer &= tfh_truth(item);
  }
  return result;
}

static inline tfh_value tfh_run(tfh_machine* m, int index);

typedef struct {
  tfh_value* items;
  int64_t length, room;
} tfh_growing_list;

static inline void tfh_collect(tfh_machine* m, int clause, tfh_growing_list* list) {
  const tfh_op op = m->nodes[clause].op;
  const int* child = m->indices + m->nodes[clause].children.first;
  const tfh_value head = tfh_run(m, child[0]);
  if (op == TFH_IF && tfh_truth(head)) tfh_collect(m, child[1], list);
  for (int64_t i = 0; op == TFH_FOR && i < tfh_need(m, head, TFH_LIST) && !m->failed; ++i) {
    const tfh_loop loop = {head.items[i], m->loop ? m->loop->depth + 1 : 0, m->loop};
    m->loop = &loop;
    tfh_collect(m, child[1], list);
    m->loop = loop.outer;
  }
  if (op != TFH_YIELD || m->failed) return;
  if (list->length == list->room) {
    tfh_value* items = tfh_new_items(m, list->room = 2 * list->room + 8);
    if (!items) return;
    if (list->items) memcpy(items, list->items, (size_t)list->length * sizeof *items);
    list->items = items;
  }
  list->items[list->length++] = head;
}

static inline tfh_value tfh_run(tfh_machine* m, int index) {
  const tfh_op op = m->nodes[index].op;
  const tfh_span span = m->nodes[index].children;
  if (m->failed) return tfh_integer(0);
  if (op == TFH_CONSTANT) return m->constants[span.first];
  if (op == TFH_NAME) return m->variables[span.first];
  if (op == TFH_LOOP_NAME) {
    const tfh_loop* loop = m->loop;
    while (loop->depth != span.first) loop = loop->outer;
    return loop->item;
  }
  if (op == TFH_FOR) {
    tfh_growing_list list = {NULL, 0, 0};
    tfh_collect(m, index, &list);
    return tfh_list(list.items, list.length);
  }
  const int* child = m->indices + span.first;
  if (op == TFH_MAKE_LIST || op >= TFH_CALL_MIN) {
    tfh_value* items = tfh_new_items(m, span.count);
    for (int i = 0; items && i < span.count; ++i) items[i] = tfh_run(m, child[i]);
    if (m->failed) return tfh_integer(0);
    return op == TFH_MAKE_LIST ? tfh_list(items, span.count) : tfh_call(m, op, tfh_list(items, span.count));
  }
  tfh_value left = tfh_run(m, child[0]);
  if (op == TFH_NOT) return tfh_integer(!tfh_truth(left));
  if (op == TFH_NEGATE) return tfh_negative(m, left);
  if (op == TFH_INVERT) return tfh_integer(~tfh_need(m, left, TFH_INTEGER));
  if (op == TFH_CHOICE) return tfh_run(m, child[tfh_truth(left) ? 1 : 2]);
  if (op == TFH_OR || op == TFH_AND) {
    for (int i = 1; i < span.count && tfh_truth(left) == (op == TFH_AND); ++i) left = tfh_run(m, child[i]);
    return left;
  }
  if (op == TFH_CHAIN) {
    for (int i = 1; i < span.count; ++i) {
      const tfh_value right = tfh_run(m, m->indices[m->nodes[child[i]].children.first]);
      if (!tfh_apply(m, m->nodes[child[i]].op, left, right).integer) return tfh_integer(0);
      left = right;
    }
    return tfh_integer(1);
  }
  const tfh_value right = tfh_run(m, child[1]);
  if (op != TFH_INDEX) return tfh_apply(m, op, left, right);
  const int64_t length = tfh_need(m, left, TFH_LIST);
  const int64_t position = tfh_need(m, right, TFH_INTEGER);
  if (position < -length || position >= length) return tfh_fail(m);
  return left.items[position < 0 ? position + length : position];
}

// A list in the result lasts until the next call.
static inline tfh_value tfh_evaluate(tfh_machine* m, int expression) {
  tfh_free_lists(m);
  return tfh_run(m, expression);
}
