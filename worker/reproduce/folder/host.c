// Runs one kernel variant and checks what it does. All that is particular to the variant is in trial.c.
// Usage, in this folder: [RUNS=count] ./host [device]
#define _DEFAULT_SOURCE

#include "host.h"

#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// The driver runs in a child process. This is what its parent needs to explain a crash or a time-out.
static struct {
  char step[200];
  double limit_s;
  int in_reference;
  int ended;  // by end_with(), and not by an exit() in the driver
} * progress;

// ---- Ending ----

static int report(enum status status, const char* evidence) {
  static const char* const names[] = {"wrong_result", "compile_error", "over_limits",
                                      "launch_error", "crash",         "timeout"};
  if (status == OK || status == CANNOT_RUN) {
    printf("%s: %s\n", status == OK ? "ok" : "cannot run", evidence);
    return status;
  }
  printf("%s%s: %s\n  while %s\n", progress->in_reference ? "cannot run: the reference has a " : "",
         names[status - WRONG_RESULT], evidence, progress->step);
  return progress->in_reference ? CANNOT_RUN : status;
}

void end_with(enum status status, const char* format, ...) {
  char evidence[1000];
  va_list values;
  va_start(values, format);
  vsnprintf(evidence, sizeof evidence, format, values);
  va_end(values);
  const int code = report(status, evidence);
  progress->ended = 1;
  _exit(code);
}

void step(double limit_s, const char* format, ...) {
  va_list values;
  va_start(values, format);
  vsnprintf(progress->step, sizeof progress->step, format, values);
  va_end(values);
  progress->limit_s = progress->in_reference ? trial.preparation_limit_s : limit_s;
  const double seconds = fmin(fmax(progress->limit_s, 1e-3), 1e8);
  const struct itimerval timer = {{0, 0}, {(time_t)seconds, (suseconds_t)(fmod(seconds, 1) * 1e6)}};
  setitimer(ITIMER_REAL, &timer, NULL);
}

void* allocate(size_t bytes) {
  void* memory = calloc(bytes + 1, 1);
  if (!memory) end_with(CANNOT_RUN, "no memory for %zu bytes", bytes);
  return memory;
}

char* read_file(const char* path, size_t bytes) {
  FILE* file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END) != 0)
    end_with(CANNOT_RUN, "%s cannot be read; run this in its folder", path);
  const size_t size = (size_t)ftell(file);
  if (bytes != SIZE_MAX && size != bytes)
    end_with(CANNOT_RUN, "%s has %zu bytes, not %zu", path, size, bytes);
  char* contents = allocate(size);
  rewind(file);
  if (fread(contents, 1, size, file) != size) end_with(CANNOT_RUN, "%s cannot be read", path);
  fclose(file);
  return contents;
}

// ---- Buffers ----

static int is_output(const struct argument* a) { return a->access == WRITE || a->access == READ_WRITE; }

static void create_buffers(const struct program* program) {
  for (struct argument* const* each = program->buffers; *each; ++each) {
    struct argument* a = *each;
    if (a->image) continue;  // the variant and the reference share inputs and outputs
    step(trial.preparation_limit_s, "allocating %zu bytes for %s", guarded_bytes(a), a->name);
    a->image = read_file(a->file, guarded_bytes(a));
    if (a->expected_file) a->expected = read_file(a->expected_file, bytes_of(a));
    create_buffer(a);
  }
}

static void reset_buffers(const struct program* program, int keep_scratch) {
  step(trial.preparation_limit_s, "filling the buffers");
  for (struct argument* const* each = program->buffers; *each; ++each) {
    const struct argument* a = *each;
    if (keep_scratch && a->access == SCRATCH && a->poisoned) continue;
    write_buffer(a);
  }
}

static void must_be_unchanged(const struct argument* a, const char* found, size_t at, size_t bytes,
                              const char* where) {
  if (memcmp(found + at, a->image + at, bytes) == 0) return;
  while (found[at] == a->image[at]) ++at;
  end_with(WRONG_RESULT, "%s[%lld] was written, %s", a->name,
           (long long)(at / a->type->bytes) - (long long)(trial.guard_bytes / a->type->bytes), where);
}

// Checks the guard zones and a read-only buffer. The caller frees the contents.
static char* read_back(const struct argument* a) {
  char* found = allocate(guarded_bytes(a));
  read_buffer(a, found);
  must_be_unchanged(a, found, 0, trial.guard_bytes, "before the start of the buffer");
  must_be_unchanged(a, found, trial.guard_bytes + bytes_of(a), trial.guard_bytes,
                    "past the end of the buffer");
  if (a->access == READ)
    must_be_unchanged(a, found, trial.guard_bytes, bytes_of(a), "but the buffer is read-only");
  return memmove(found, found + trial.guard_bytes, bytes_of(a));
}

// ---- Comparing ----

static double from_half(int code) {
  const int exponent = code >> 10, fraction = code & 1023;
  if (exponent == 31) return fraction ? NAN : INFINITY;
  return exponent == 0 ? ldexp(fraction, -24) : ldexp(1024 + fraction, exponent - 25);
}

static double from_e4m3(int code) { return code == 127 ? NAN : 256 * from_half(code << 7); }

static long double element(const struct argument* a, const char* contents, size_t index) {
  const size_t bytes = a->type->bytes;
  union {
    uint64_t bits;
    float f32;
    double f64;
  } e = {0};
  memcpy(&e, contents + index * bytes, bytes);  // little-endian, as the files are
  const uint64_t sign = (uint64_t)1 << (8 * bytes - 1);
  if (a->type->kind == UNSIGNED) return e.bits;
  if (a->type->kind == SIGNED) return (long double)(e.bits & ~sign) - (long double)(e.bits & sign);
  if (a->type->kind == BFLOAT) e.bits <<= 16;
  if (a->type->kind == BFLOAT || bytes == 4) return e.f32;
  if (bytes == 8) return e.f64;
  const int code = (int)(e.bits & ~sign);
  // An 8-bit REAL is the upper byte of a half.
  const double magnitude = a->type->kind == E4M3 ? from_e4m3(code) : from_half(bytes == 1 ? code << 8 : code);
  return e.bits & sign ? -magnitude : magnitude;
}

static int ascending(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

// rtol times the mean magnitude of what is expected, without zeros and values over 1000 times the first
// percentile.
static double default_atol(const struct argument* a) {
  if (a->type->kind < REAL) return 0;
  double* magnitudes = allocate(a->count * sizeof(double));
  size_t count = 0, kept = 0;
  for (size_t i = 0; i < a->count; ++i) {
    const double number = (double)element(a, a->expected, i);
    if (isfinite(number) && number != 0) magnitudes[count++] = fabs(number);
  }
  qsort(magnitudes, count, sizeof(double), ascending);
  double sum = 0;
  while (kept < count && magnitudes[kept] <= 1000 * magnitudes[count / 100]) sum += magnitudes[kept++];
  free(magnitudes);
  return kept ? a->rtol * sum / (double)kept : 0;
}

static int is_poison(const struct argument* a, const char* contents, size_t index) {
  const size_t at = index * a->type->bytes;
  return a->poisoned && memcmp(contents + at, a->image + trial.guard_bytes + at, a->type->bytes) == 0;
}

// An element passes where |actual - expected| <= atol + rtol |expected|. A NaN equals only a NaN, and poison
// only poison.
static void compare(struct argument* a, const char* actual) {
  if (memcmp(actual, a->expected, bytes_of(a)) == 0) return;
  if (a->atol < 0) a->atol = default_atol(a);
  size_t wrong = 0, first = 0;
  for (size_t i = 0; i < a->count; ++i) {
    const long double want = element(a, a->expected, i), got = element(a, actual, i);
    if (got == want || (isfinite(want) && fabsl(got - want) <= a->atol + a->rtol * fabsl(want))) continue;
    if (isnan(got) && isnan(want) && is_poison(a, actual, i) == is_poison(a, a->expected, i)) continue;
    if (wrong++ == 0) first = i;
  }
  if (wrong == 0) return;
  const int digits = a->type->kind < REAL ? 20 : a->type->bytes == 8 ? 17 : 9;
  char is[64] = "was never written", should[64] = "be left unwritten";
  if (!is_poison(a, actual, first)) snprintf(is, sizeof is, "is %.*Lg", digits, element(a, actual, first));
  if (!is_poison(a, a->expected, first))
    snprintf(should, sizeof should, "be %.*Lg", digits, element(a, a->expected, first));
  end_with(WRONG_RESULT, "%s[%zu] %s, but should %s (%zu of %zu elements are wrong; rtol %g, atol %g)",
           a->name, first, is, should, wrong, a->count, a->rtol, a->atol);
}

// Integers have no NaN, so their poison may by chance be the right answer. It is changed wherever it is.
static int make_poison_differ(void) {
  int changed = 0;
  for (struct argument* const* each = variant.buffers; *each; ++each) {
    struct argument* a = *each;
    for (size_t i = 0; a->expected && a->type->kind < REAL && i < a->count; ++i) {
      if (!is_poison(a, a->expected, i)) continue;
      a->image[trial.guard_bytes + i * a->type->bytes] ^= -1;
      changed = 1;
    }
  }
  return changed;
}

// ---- Running ----

static void create_kernels(const struct program* program, void* built) {
  for (struct launch* launch = program->launches; launch->name; ++launch) {
    step(trial.compile_limit_s, "preparing %s", launch->name);
    create_kernel(launch, built);
  }
}

static void run_reference(void) {
  reset_buffers(&reference, 0);
  run_launches(&reference, 0, 1);
  step(trial.preparation_limit_s, "reading its results");
  for (struct argument* const* each = reference.buffers; *each; ++each) {
    struct argument* a = *each;
    char* contents = read_back(a);
    if (is_output(a) && !a->expected_file && !a->unchecked) {
      free(a->expected);
      a->expected = contents;
    } else {
      free(contents);
    }
  }
}

static void compute_expected(void) {
  progress->in_reference = 1;
  if (reference.file) {
    create_buffers(&reference);
    // A reference in the kernel's own file may compile only with the variant's macros.
    void* built = build(&reference, reference.file, trial.reference_is_in_kernel);
    create_kernels(&reference, built ? built : build(&reference, variant.file, 0));
    run_reference();
  }
  if (make_poison_differ() && reference.file) run_reference();
  progress->in_reference = 0;
}

// A kernel may be wrong only at times. Where `runs` is 0, it runs 100 times, or fewer once it has run 4 times
// and for 10 s.
static void try_variant(const char* wanted_device, long runs) {
  step(trial.preparation_limit_s, "opening the device");
  open_device(wanted_device);
  create_buffers(&variant);
  create_kernels(&variant, build(&variant, variant.file, 0));
  compute_expected();
  const time_t start = time(NULL);
  long run = 0;
  while (runs ? run < runs : run < 4 || (run < 100 && time(NULL) - start < 10)) {
    ++run;
    reset_buffers(&variant, run == 2);  // once with scratch as the last run left it, as in an application
    run_launches(&variant, run <= 3, run);
    step(trial.preparation_limit_s, "checking run %ld", run);
    for (struct argument* const* each = variant.buffers; *each; ++each) {
      char* contents = read_back(*each);
      if ((*each)->expected) compare(*each, contents);
      free(contents);
    }
  }
  end_with(OK, "no failure in %ld run(s)", run);
}

int main(int argc, char** argv) {
  setvbuf(stdout, NULL, _IONBF, 0);
  const char* count = getenv("RUNS");
  const long runs = count ? atol(count) : 0;
  if (argc > 2 || (count && runs < 1)) return report(CANNOT_RUN, "usage: [RUNS=count] ./host [device]");
  progress = mmap(NULL, sizeof *progress, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const pid_t child = progress == MAP_FAILED ? -1 : fork();
  if (child == 0) try_variant(argv[1], runs);
  int ending = 0;
  if (child < 0 || waitpid(child, &ending, 0) < 0) return report(CANNOT_RUN, "no process could be started");
  if (progress->ended && WIFEXITED(ending)) return WEXITSTATUS(ending);

  char evidence[200];
  const int number = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
  if (number == SIGALRM) {
    snprintf(evidence, sizeof evidence, "it took over %g s", progress->limit_s);
  } else if (number != 0) {
    snprintf(evidence, sizeof evidence, "signal %d (%s)", number, strsignal(number));
  } else {
    snprintf(evidence, sizeof evidence, "the driver exited with the code %d", WEXITSTATUS(ending));
  }
  return report(number == SIGALRM ? TIMEOUT : CRASH, evidence);
}
