// The little of cuBLASLt that tests/gpu uses, worked out on the host.
#include <cublasLt.h>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstring>
#include <vector>

namespace {

// What the stand-in keeps behind the library's handles, which it never frees.
struct Product {
  cublasComputeType_t arithmetic;
  int32_t first_operation = CUBLAS_OP_N;
};
struct Layout {
  cudaDataType type;
  size_t rows, columns;
};

// Calls `action` with a value of the layout's type, and returns whether it is a known one.
template <class Action>
bool with_type(const Layout& layout, const Action& action) {
  if (layout.type == CUDA_R_64F) return action(double()), true;
  if (layout.type == CUDA_R_32F) return action(float()), true;
  if (layout.type == CUDA_R_16F) return action(__half()), true;
  if (layout.type == CUDA_R_16BF) return action(__nv_bfloat16()), true;
  if (layout.type == CUDA_R_8F_E4M3) return action(__nv_fp8_e4m3()), true;
  return false;
}

std::vector<double> read(const void* device_memory, const Layout& layout, CUstream stream) {
  std::vector<double> values;
  with_type(layout, [&]<class Element>(Element) {
    std::vector<Element> stored(layout.rows * layout.columns);
    cuMemcpyDtoHAsync(stored.data(), reinterpret_cast<CUdeviceptr>(device_memory),
                      sizeof(Element) * stored.size(), stream);
    cuStreamSynchronize(stream);
    using Wide = std::conditional_t<sizeof(Element) == sizeof(double), double, float>;
    for (const Element& element : stored) values.push_back(static_cast<Wide>(element));
  });
  return values;
}

void write(const std::vector<double>& values, void* device_memory, const Layout& layout, CUstream stream) {
  with_type(layout, [&]<class Element>(Element) {
    const std::vector<Element> stored(values.begin(), values.end());
    cuMemcpyHtoDAsync(reinterpret_cast<CUdeviceptr>(device_memory), stored.data(),
                      sizeof(Element) * stored.size(), stream);
    cuStreamSynchronize(stream);
  });
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* lightHandle) {
  static int handle = 0;
  *lightHandle = reinterpret_cast<cublasLtHandle_t>(&handle);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* matmulDesc, cublasComputeType_t computeType,
                                        cudaDataType_t scaleType) {
  const bool is_known = computeType == CUBLAS_COMPUTE_64F
                            ? scaleType == CUDA_R_64F
                            : computeType == CUBLAS_COMPUTE_32F && scaleType == CUDA_R_32F;
  if (!is_known) return CUBLAS_STATUS_NOT_SUPPORTED;
  *matmulDesc = reinterpret_cast<cublasLtMatmulDesc_t>(new Product{computeType});
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void* buf,
                                              size_t sizeInBytes) {
  if (attr != CUBLASLT_MATMUL_DESC_TRANSA || sizeInBytes != sizeof(int32_t))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  std::memcpy(&reinterpret_cast<Product*>(matmulDesc)->first_operation, buf, sizeInBytes);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* matLayout, cudaDataType type, uint64_t rows,
                                          uint64_t cols, int64_t ld) {
  const Layout layout{type, rows, cols};
  if (static_cast<uint64_t>(ld) != rows || !with_type(layout, [](auto) {}))
    return CUBLAS_STATUS_NOT_SUPPORTED;
  *matLayout = reinterpret_cast<cublasLtMatrixLayout_t>(new Layout(layout));
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t /*lightHandle*/, cublasLtMatmulDesc_t computeDesc,
                              const void* alpha, const void* A, cublasLtMatrixLayout_t Adesc, const void* B,
                              cublasLtMatrixLayout_t Bdesc, const void* beta, const void* /*C*/,
                              cublasLtMatrixLayout_t /*Cdesc*/, void* D, cublasLtMatrixLayout_t Ddesc,
                              const cublasLtMatmulAlgo_t* /*algo*/, void* /*workspace*/,
                              size_t /*workspaceSizeInBytes*/, cudaStream_t stream) {
  const auto& product = *reinterpret_cast<const Product*>(computeDesc);
  const auto& first = *reinterpret_cast<const Layout*>(Adesc);
  const auto& second = *reinterpret_cast<const Layout*>(Bdesc);
  const auto& result = *reinterpret_cast<const Layout*>(Ddesc);
  const auto scalar = [&](const void* at) {
    return product.arithmetic == CUBLAS_COMPUTE_64F ? *static_cast<const double*>(at)
                                                    : *static_cast<const float*>(at);
  };
  const bool transposes = product.first_operation == CUBLAS_OP_T;
  const size_t depth = second.rows;
  if ((transposes ? first.rows : first.columns) != depth ||
      (transposes ? first.columns : first.rows) != result.rows || second.columns != result.columns)
    return CUBLAS_STATUS_INVALID_VALUE;
  if (scalar(beta) != 0 || (first.type == CUDA_R_8F_E4M3 && !transposes)) return CUBLAS_STATUS_NOT_SUPPORTED;

  const std::vector<double> left = read(A, first, stream);
  const std::vector<double> right = read(B, second, stream);
  std::vector<double> sums(result.rows * result.columns);
  for (size_t at = 0; at < sums.size(); ++at) {
    const size_t row = at % result.rows;
    for (size_t l = 0; l < depth; ++l)
      sums[at] += scalar(alpha) * left[transposes ? row * depth + l : l * result.rows + row] *
                  right[at / result.rows * depth + l];
  }
  write(sums, D, result, stream);
  return CUBLAS_STATUS_SUCCESS;
}
