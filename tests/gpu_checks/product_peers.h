#pragma once

#include <tunefarm/runtime_cuda.hpp>

#include <cmath>
#include <map>

#include "backends/cuda/nvrtc.h"
#include "backends/library.h"
#include "tests/gpu_checks/application.h"
#include "tests/gpu_checks/report.h"

namespace tunefarm::bench {

// c[m, n] = a[m, k] times b, which is [k, n] or, if it is transposed, [n, k].
struct ProductShape {
  int64_t m, n, k;
  ElementType factors = ElementType::kFloat32;
  ElementType result = ElementType::kFloat32;
  bool is_b_transposed = false;

  [[nodiscard]] std::string sizes() const { return fmt::format("m={},n={},k={}", m, n, k); }
};

// One product of random matrices, by a bundle's kernel and by cuBLASLt. The latter uses tensor cores, but no
// tf32.
class ProductPeers {
 public:
  ProductPeers(Application& application, const ProductShape& shape)
      : shape(shape),
        a(application.random(shape.factors, shape.m * shape.k)),
        b(application.random(shape.factors, shape.k * shape.n)),
        ours(application.allocate(shape.result, shape.m * shape.n)),
        theirs(application.allocate(shape.result, shape.m * shape.n)),
        application_(application),
        workspace_(application.allocate(ElementType::kUint8, kWorkspaceBytes)) {
    for (const std::string& name : cuda::toolkit_libraries("libcublasLt.so")) {
      if (const Library library(name); library && !has_cublas()) describe_to_cublas(library);
    }
  }

  [[nodiscard]] bool has_cublas() const { return multiply_ != nullptr; }

  // Launches a built-in product. One of float8 gets scales of 1.
  void launch(const CudaKernel& kernel) const {
    const auto launch_with = [&](auto... scales) {
      kernel.launch(application_.stream(), {{"m", shape.m}, {"n", shape.n}, {"k", shape.k}},
                    {{"a", a.address}, {"b", b.address}, {"c", ours.address}, scales...});
    };
    if (a.type.bytes > 1) return launch_with();
    launch_with(CudaArg("scale_a", 1), CudaArg("scale_b", 1));
  }

  // cuBLAS works in columns, so it is given b and then a.
  void launch_cublas() const {
    static constexpr std::array<float, 2> kFloats{1, 0};
    static constexpr std::array<double, 2> kDoubles{1, 0};
    const auto scalar = [&](size_t which) -> const void* {
      if (shape.factors == ElementType::kFloat64) return &kDoubles.at(which);
      return &kFloats.at(which);
    };
    check(multiply_(handle_, product_, scalar(0), b.address, b_layout_, a.address, a_layout_, scalar(1),
                    theirs.address, c_layout_, theirs.address, c_layout_, nullptr, workspace_.address,
                    workspace_.bytes(), application_.stream()));
  }

  // Returns the errors of some thousand elements of a result against float64, relative to their values. Both
  // are roots of mean squares. `finish` gives the right value from a column and its sum.
  [[nodiscard]] double error_of(const Application::Buffer& result,
                                const std::function<double(int64_t, double)>& finish = {}) const {
    constexpr int kSamples = 4000;
    const Application::Contents left = application_.read(a);
    const Application::Contents right = application_.read(b);
    const Application::Contents found = application_.read(result);
    Random random(2);
    double errors = 0;
    double values = 0;
    for (int sample = 0; sample < kSamples; ++sample) {
      const auto at = static_cast<int64_t>(random.unit() * static_cast<double>(result.count));
      const int64_t row = at / shape.n;
      const int64_t column = at % shape.n;
      double sum = 0;
      for (int64_t l = 0; l < shape.k; ++l)
        sum += left[row * shape.k + l] *
               right[shape.is_b_transposed ? column * shape.k + l : l * shape.n + column];
      if (finish) sum = finish(column, sum);
      errors += std::pow(found[at] - sum, 2);
      values += sum * sum;
    }
    return std::sqrt(errors / values);
  }

  const ProductShape shape;
  const Application::Buffer a, b, ours, theirs;

 private:
  static constexpr int64_t kWorkspaceBytes = 32 << 20;

  static void check(int status) {
    require(status == 0, fmt::format("cuBLASLt fails with status {}", status));
  }

  // The numbers are those of cudaDataType, cublasComputeType_t and cublasLtMatmulDescAttributes_t.
  void describe_to_cublas(const Library& library) {
    using enum ElementType;
    const std::map<ElementType, int> codes{
        {kFloat32, 0}, {kFloat64, 1}, {kHalf, 2}, {kBfloat16, 14}, {kFloat8E4m3, 28}};
    constexpr int kInFloat32 = 68;
    constexpr int kInFloat64 = 70;
    constexpr int kTransposesFirst = 3;
    int (*create)(void**) = nullptr;
    int (*create_product)(void**, int, int) = nullptr;
    int (*set_attribute)(void*, int, const void*, size_t) = nullptr;
    int (*create_layout)(void**, int, int64_t, int64_t, int64_t) = nullptr;
    library.require(create, "cublasLtCreate");
    library.require(create_product, "cublasLtMatmulDescCreate");
    library.require(set_attribute, "cublasLtMatmulDescSetAttribute");
    library.require(create_layout, "cublasLtMatrixLayoutCreate");
    if (create(&handle_) != 0) return;

    const bool is_wide = shape.factors == kFloat64;
    const int32_t transposes = shape.is_b_transposed ? 1 : 0;
    check(create_product(&product_, is_wide ? kInFloat64 : kInFloat32,
                         codes.at(is_wide ? kFloat64 : kFloat32)));
    check(set_attribute(product_, kTransposesFirst, &transposes, sizeof transposes));
    const auto describe = [&](void*& layout, ElementType type, int64_t inner, int64_t outer) {
      check(create_layout(&layout, codes.at(type), inner, outer, inner));
    };
    describe(a_layout_, shape.factors, shape.k, shape.m);
    describe(b_layout_, shape.factors, shape.is_b_transposed ? shape.k : shape.n,
             shape.is_b_transposed ? shape.n : shape.k);
    describe(c_layout_, shape.result, shape.n, shape.m);
    library.require(multiply_, "cublasLtMatmul");
  }

  Application& application_;
  Application::Buffer workspace_;
  void* handle_ = nullptr;
  void* product_ = nullptr;
  void* a_layout_ = nullptr;
  void* b_layout_ = nullptr;
  void* c_layout_ = nullptr;
  int (*multiply_)(void*, void*, const void*, cuda::Address, void*, cuda::Address, void*, const void*,
                   cuda::Address, void*, cuda::Address, void*, const void*, cuda::Address, size_t,
                   cuda::Stream) = nullptr;
};

}  // namespace tunefarm::bench
