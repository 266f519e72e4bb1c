// The little of cuBLAS that tests/gpu uses, worked out on the host.
#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_fp16.h>

#include <vector>

namespace {

CUstream blas_stream = nullptr;

template <class Element>
std::vector<float> floats_at(const void* device_memory, size_t count) {
  std::vector<Element> numbers(count);
  cuMemcpyDtoHAsync(numbers.data(), reinterpret_cast<CUdeviceptr>(device_memory), sizeof(Element) * count,
                    blas_stream);
  cuStreamSynchronize(blas_stream);
  return {numbers.begin(), numbers.end()};
}

std::vector<float> matrix_at(const void* device_memory, cudaDataType type, int stride, int columns) {
  const size_t count = static_cast<size_t>(stride) * static_cast<size_t>(columns);
  return type == CUDA_R_16F ? floats_at<__half>(device_memory, count)
                            : floats_at<float>(device_memory, count);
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

cublasStatus_t cublasSgemmEx(cublasHandle_t /*handle*/, cublasOperation_t transa, cublasOperation_t transb,
                             int m, int n, int k, const float* alpha, const void* a, cudaDataType Atype,
                             int lda, const void* b, cudaDataType Btype, int ldb, const float* beta, void* c,
                             cudaDataType Ctype, int ldc) {
  if (transa != CUBLAS_OP_N || transb != CUBLAS_OP_N || *beta != 0 || Ctype != CUDA_R_32F)
    return CUBLAS_STATUS_NOT_SUPPORTED;
  const std::vector<float> left = matrix_at(a, Atype, lda, k);
  const std::vector<float> right = matrix_at(b, Btype, ldb, n);
  std::vector<float> product = matrix_at(c, Ctype, ldc, n);
  for (int column = 0; column < n; ++column) {
    for (int row = 0; row < m; ++row) {
      float sum = 0;
      for (int l = 0; l < k; ++l) sum += left.begin()[l * lda + row] * right.begin()[column * ldb + l];
      product.begin()[column * ldc + row] = *alpha * sum;
    }
  }
  cuMemcpyHtoDAsync(reinterpret_cast<CUdeviceptr>(c), product.data(), sizeof(float) * product.size(),
                    blas_stream);
  return cuStreamSynchronize(blas_stream) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS
                                                          : CUBLAS_STATUS_EXECUTION_FAILED;
}
