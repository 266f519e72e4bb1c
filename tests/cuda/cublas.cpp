// The little of cuBLAS that tests/gpu uses, worked out on the host.
#include <cublas_v2.h>
#include <cuda.h>

#include <vector>

namespace {

CUstream blas_stream = nullptr;

std::vector<float> matrix_at(const float* device_memory, int stride, int columns) {
  std::vector<float> numbers(static_cast<size_t>(stride) * static_cast<size_t>(columns));
  cuMemcpyDtoHAsync(numbers.data(), reinterpret_cast<CUdeviceptr>(device_memory),
                    sizeof(float) * numbers.size(), blas_stream);
  cuStreamSynchronize(blas_stream);
  return numbers;
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = reinterpret_cast<cublasHandle_t>(&blas_stream);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t /*handle*/, cudaStream_t stream) {
  blas_stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm(cublasHandle_t /*handle*/, cublasOperation_t turn_a, cublasOperation_t turn_b,
                           int m, int n, int k, const float* alpha, const float* a, int a_stride,
                           const float* b, int b_stride, const float* beta, float* c, int c_stride) {
  if (turn_a != CUBLAS_OP_N || turn_b != CUBLAS_OP_N || *beta != 0) return CUBLAS_STATUS_NOT_SUPPORTED;
  const std::vector<float> left = matrix_at(a, a_stride, k);
  const std::vector<float> right = matrix_at(b, b_stride, n);
  std::vector<float> product = matrix_at(c, c_stride, n);
  for (int column = 0; column < n; ++column) {
    for (int row = 0; row < m; ++row) {
      float sum = 0;
      for (int l = 0; l < k; ++l)
        sum += left.begin()[l * a_stride + row] * right.begin()[column * b_stride + l];
      product.begin()[column * c_stride + row] = *alpha * sum;
    }
  }
  cuMemcpyHtoDAsync(reinterpret_cast<CUdeviceptr>(c), product.data(), sizeof(float) * product.size(),
                    blas_stream);
  return cuStreamSynchronize(blas_stream) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS
                                                          : CUBLAS_STATUS_EXECUTION_FAILED;
}
