// The same from C, with small whole numbers, whose product is exact.
//   cc multiply.c $(pkg-config --cflags --libs tunefarm OpenCL) -o multiply && ./multiply gemm.json
#define CL_TARGET_OPENCL_VERSION 120
#include <stdio.h>
#include <stdlib.h>
#include <tunefarm/runtime.h>

enum { M = 37, N = 53, K = 29 };

static void check(cl_int code) {
  if (code == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL error %d\n", code);
  exit(2);
}

static cl_mem buffer_of(cl_context context, float* matrix, size_t bytes) {
  cl_int code;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, matrix, &code);
  check(code);
  return buffer;
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: multiply BUNDLE\n", stderr);
    return 2;
  }
  cl_platform_id platform;
  cl_device_id device;
  cl_int code;
  check(clGetPlatformIDs(1, &platform, NULL));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &code);
  check(code);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
  check(code);

  static float left[M * K], right[K * N], product[M * N];
  for (int i = 0; i < M * K; ++i) left[i] = (float)(i % 7 + 1);
  for (int i = 0; i < K * N; ++i) right[i] = (float)(i % 5 + 1);
  cl_mem a = buffer_of(context, left, sizeof left);
  cl_mem b = buffer_of(context, right, sizeof right);
  cl_mem c = buffer_of(context, product, sizeof product);

  const tunefarm_size sizes[] = {{"m", M}, {"n", N}, {"k", K}};
  const tunefarm_argument arguments[] = {tunefarm_buffer("a", a), tunefarm_buffer("b", b),
                                         tunefarm_buffer("c", c)};
  tunefarm_kernel* gemm;
  if (tunefarm_open(argv[1], "gemm", &gemm) != TUNEFARM_OK ||
      tunefarm_launch(gemm, queue, sizes, 3, arguments, 3, NULL, 0, NULL) != TUNEFARM_OK) {
    fprintf(stderr, "%s\n", tunefarm_last_error());
    return 2;
  }
  tunefarm_close(gemm);

  check(clEnqueueReadBuffer(queue, c, CL_TRUE, 0, sizeof product, product, 0, NULL, NULL));
  int wrong = 0;
  for (int i = 0; i < M * N; ++i) {
    float sum = 0;
    for (int l = 0; l < K; ++l) sum += left[i / N * K + l] * right[l * N + i % N];
    wrong += product[i] != sum;
  }
  printf("%d of %d elements are wrong\n", wrong, M * N);

  clReleaseMemObject(a);
  clReleaseMemObject(b);
  clReleaseMemObject(c);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return wrong != 0;
}
