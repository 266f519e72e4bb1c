// mma.sync, the matrix product of a warp.
#include <cmath>

#include "tests/cuda/ptx/fragments.h"
#include "tests/cuda/ptx/syntax.h"

namespace standin::ptx {
namespace {

constexpr unsigned kWarpRows = 16;
constexpr unsigned kWarpColumns = 8;
constexpr unsigned kMostDepth = 32;

struct WarpProduct {
  Shape shape;
  const Format *a_format, *b_format;
  Terms d, a, b, c;
};

void add_to_sums(const Shape& shape, const double* a, const double* b_transposed, float* sums) {
  std::array<double, kMostDepth * kWarpColumns> b;
  for (unsigned step = 0; step < shape.k; ++step) {
    for (unsigned column = 0; column < shape.n; ++column)
      b[step * shape.n + column] = b_transposed[column * shape.k + step];
  }
  add_product(a, b.data(), sums, shape.m, shape.n, shape.k);
}

// Doubles are rounded to the nearest, as by a chain of fused operations.
void add_to_sums(const Shape& shape, const double* a, const double* b_transposed, double* sums) {
  for (unsigned row = 0; row < shape.m; ++row) {
    for (unsigned column = 0; column < shape.n; ++column) {
      double& sum = sums[row * shape.n + column];
      for (unsigned step = 0; step < shape.k; ++step)
        sum = std::fma(a[row * shape.k + step], b_transposed[column * shape.k + step], sum);
    }
  }
}

template <class Sum, class Bits>
void multiply(const WarpProduct& product, Frames warp) {
  const Shape& shape = product.shape;
  std::array<double, kWarpRows * kMostDepth> a;
  std::array<double, kWarpColumns * kMostDepth> b;
  std::array<Sum, kWarpRows * kWarpColumns> sums;
  read_factor(warp, product.a, *product.a_format, shape.k, {a.data(), shape.m * shape.k});
  read_factor(warp, product.b, *product.b_format, shape.k, {b.data(), shape.n * shape.k});
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    for (unsigned sum = 0; sum < product.c.size(); ++sum)
      sums[place_of_sum(lane, sum, shape.n)] =
          std::bit_cast<Sum>(static_cast<Bits>(warp[lane]->read(product.c[sum])));
  }
  add_to_sums(shape, a.data(), b.data(), sums.data());
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    for (unsigned sum = 0; sum < product.d.size(); ++sum)
      warp[lane]->write(product.d[sum], std::bit_cast<Bits>(sums[place_of_sum(lane, sum, shape.n)]));
  }
}

Action mma(Syntax& syntax) {
  syntax.need({"sync", "aligned", "row", "col"});
  const Shape shape = syntax.need_shape();
  const bool is_double = syntax.need_any({"f32", "f64"}) == "f64";
  const Names factor_types{"f16", "bf16", "tf32", "e4m3", "e5m2", "f64"};
  const Format& a = format_named(syntax.need_any(factor_types));
  const Format& b = format_named(syntax.need_any(factor_types));
  syntax.need({is_double ? "f64" : "f32"});
  syntax.expect(shape.n == kWarpColumns && shape.k <= kMostDepth &&
                (shape.m == kWarpRows || (is_double && shape.m == 8)));
  const unsigned sums = shape.m * shape.n / kLanes;
  const unsigned elements = kLanes * elements_per_register(a);
  const WarpProduct product{shape,
                            &a,
                            &b,
                            syntax.vector(sums),
                            syntax.vector(shape.m * shape.k / elements),
                            syntax.vector(shape.n * shape.k / elements),
                            syntax.vector(sums)};
  const auto work = is_double ? multiply<double, uint64_t> : multiply<float, uint32_t>;
  return [=](Frame& frame) { together(frame, kLanes, [&](Frames warp) { work(product, warp); }); };
}

}  // namespace

void read_factor(Frames warp, const Terms& registers, const Format& format, unsigned depth,
                 std::span<double> factor) {
  const unsigned register_bytes = std::max(4U, format.bytes);
  const size_t bands = factor.size() / depth / 8;
  std::array<char, kWarpRows * 16 * sizeof(double)> bytes;
  for (size_t place = 0; place < registers.size(); ++place) {
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      const size_t row = place % bands * 8 + lane / 4;
      const size_t along = place / bands * 4 + lane % 4;
      const uint64_t bits = warp[lane]->read(registers[place]);
      char* const to = &bytes[row * depth * format.bytes + along * register_bytes];
      register_bytes == 4 ? std::memcpy(to, &bits, 4) : std::memcpy(to, &bits, 8);
    }
  }
  decode(format, bytes.data(), factor);
}

Definitions mma_instructions() { return {{"mma", mma}}; }

}  // namespace standin::ptx
