// c = a * b, in tiles. tunefarm puts a.bin and b.bin in the working folder, and compares c.bin.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int least(int one, int other) { return one < other ? one : other; }

static void multiply(int n, const float* restrict a, const float* restrict b, float* restrict c) {
  memset(c, 0, sizeof(float) * n * n);
  for (int j0 = 0; j0 < n; j0 += TILE_J)
    for (int k0 = 0; k0 < n; k0 += TILE_K)
      for (int i = 0; i < n; ++i)
        for (int k = k0; k < least(k0 + TILE_K, n); ++k)
          for (int j = j0; j < least(j0 + TILE_J, n); ++j) c[i * n + j] += a[i * n + k] * b[k * n + j];
}

static float* load(const char* name, size_t count) {
  float* numbers = malloc(sizeof(float) * count);
  FILE* file = fopen(name, "rb");
  if (!numbers || !file || fread(numbers, sizeof(float), count, file) != count) {
    perror(name);
    exit(1);
  }
  fclose(file);
  return numbers;
}

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e3 * now.tv_sec + 1e-6 * now.tv_nsec;
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const int n = atoi(argv[1]);
  const size_t count = (size_t)n * n;
  float *a = load("a.bin", count), *b = load("b.bin", count), *c = load("c.bin", count);

  multiply(n, a, b, c);  // to warm up
  printf("{\"time_ms\": [");
  for (int sample = 0; sample < 3; ++sample) {
    const double start = now_ms();
    multiply(n, a, b, c);
    printf("%s%.9g", sample > 0 ? ", " : "", now_ms() - start + 1e-6);  // a time is never 0
  }
  printf("]}\n");

  FILE* file = fopen("c.bin", "wb");
  return !file || fwrite(c, sizeof(float), count, file) != count || fclose(file) != 0;
}
