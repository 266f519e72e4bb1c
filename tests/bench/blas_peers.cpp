#include "tests/bench/blas_peers.h"

#include <clblast.h>

#define VIENNACL_WITH_OPENCL
#include <viennacl/linalg/prod.hpp>
#include <viennacl/matrix.hpp>

namespace tunefarm::bench {
namespace {

template <class Handle>
Handle of_queue(cl_command_queue queue, cl_command_queue_info what) {
  Handle handle = nullptr;
  clGetCommandQueueInfo(queue, what, sizeof(void*), &handle, nullptr);
  return handle;
}

void require_success(clblast::StatusCode status) {
  if (status != clblast::StatusCode::kSuccess)
    throw std::runtime_error("CLBlast fails with " + std::to_string(static_cast<int>(status)));
}

template <class Real>
void run_clblast(SquareProduct of) {
  const clblast::Transpose plain = clblast::Transpose::kNo;
  require_success(clblast::Gemm<Real>(clblast::Layout::kRowMajor, plain, plain, of.side, of.side, of.side, 1,
                                      of.a, 0, of.side, of.b, 0, of.side, 0, of.c, 0, of.side, &of.queue));
  clFinish(of.queue);
}

template <class Real>
void run_viennacl(const SquareProduct& of) {
  const viennacl::matrix<Real> a(of.a, of.side, of.side);
  const viennacl::matrix<Real> b(of.b, of.side, of.side);
  viennacl::matrix<Real> c(of.c, of.side, of.side);
  c = viennacl::linalg::prod(a, b);
  clFinish(of.queue);
}

}  // namespace

std::function<void()> by_clblast(const SquareProduct& product, const std::map<std::string, size_t>& tuned) {
  if (!tuned.empty()) {
    auto* const device = of_queue<cl_device_id>(product.queue, CL_QUEUE_DEVICE);
    const auto precision = product.is_float64 ? clblast::Precision::kDouble : clblast::Precision::kSingle;
    require_success(clblast::OverrideParameters(device, "Xgemm", precision, {tuned.begin(), tuned.end()}));
    // Or it might pass over the kernel that was tuned.
    require_success(
        clblast::OverrideParameters(device, "GemmRoutine", precision, {{"XGEMM_MIN_INDIRECT_SIZE", 0}}));
  }
  return [product] { (product.is_float64 ? run_clblast<double> : run_clblast<float>)(product); };
}

std::function<void()> by_viennacl(const SquareProduct& product) {
  viennacl::ocl::setup_context(0, of_queue<cl_context>(product.queue, CL_QUEUE_CONTEXT),
                               of_queue<cl_device_id>(product.queue, CL_QUEUE_DEVICE), product.queue);
  return [product] { (product.is_float64 ? run_viennacl<double> : run_viennacl<float>)(product); };
}

}  // namespace tunefarm::bench
