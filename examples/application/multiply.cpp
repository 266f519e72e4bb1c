// Multiplies two matrices with a tuned gemm on the first OpenCL device, and checks the product.
//   tunefarm tune gemm --device opencl && tunefarm export gemm --device opencl -o gemm.json
//   cmake -B build && cmake --build build && build/multiply gemm.json 301 199 67
#define CL_TARGET_OPENCL_VERSION 120
#include <tunefarm/runtime.hpp>

#include <cmath>
#include <iostream>
#include <random>

namespace {

void check(cl_int code) {
  if (code != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(code));
}

std::vector<float> random_matrix(size_t elements, unsigned seed) {
  std::mt19937 engine(seed);
  std::vector<float> matrix(elements);
  for (float& element : matrix) element = std::uniform_real_distribution<float>(-1, 1)(engine);
  return matrix;
}

cl_mem buffer_of(cl_context context, std::vector<float>& matrix) {
  cl_int code = CL_SUCCESS;
  cl_mem buffer =
      clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, matrix.size() * sizeof(float), matrix.data(), &code);
  check(code);
  return buffer;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) throw std::runtime_error("usage: multiply BUNDLE M N K");
  const size_t m = std::stoul(argv[2]);
  const size_t n = std::stoul(argv[3]);
  const size_t k = std::stoul(argv[4]);

  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  cl_int code = CL_SUCCESS;
  check(clGetPlatformIDs(1, &platform, nullptr));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, &code);
  check(code);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &code);
  check(code);

  std::vector<float> left = random_matrix(m * k, 1);
  std::vector<float> right = random_matrix(k * n, 2);
  std::vector<float> product(m * n, NAN);
  cl_mem a = buffer_of(context, left);
  cl_mem b = buffer_of(context, right);
  cl_mem c = buffer_of(context, product);

  const tunefarm::Kernel gemm(argv[1], "gemm");
  gemm.launch(queue, {{"m", m}, {"n", n}, {"k", k}}, {{"a", a}, {"b", b}, {"c", c}});

  check(
      clEnqueueReadBuffer(queue, c, CL_TRUE, 0, m * n * sizeof(float), product.data(), 0, nullptr, nullptr));
  size_t wrong = 0;
  for (size_t i = 0; i < m * n; ++i) {
    double sum = 0;
    for (size_t l = 0; l < k; ++l) sum += static_cast<double>(left[i / n * k + l]) * right[l * n + i % n];
    if (!(std::abs(product[i] - sum) <= 1e-6 * static_cast<double>(k))) ++wrong;
  }
  const tunefarm_choice& choice = gemm.choose(queue, {{"m", m}, {"n", n}, {"k", k}});
  std::cout << choice.config << "\nmatch: " << choice.match << ", at "
            << (choice.size_was_tuned ? "a tuned" : "an untuned") << " size\n"
            << wrong << " of " << m * n << " elements are wrong\n";

  for (cl_mem buffer : {a, b, c}) clReleaseMemObject(buffer);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
