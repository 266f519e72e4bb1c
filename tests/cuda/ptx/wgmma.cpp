// wgmma, the asynchronous matrix product of a warpgroup. It reads its factors when it is issued and checks
// them when it is awaited, so they must be right all that time. Only then does the kernel get the sums.
#include <algorithm>

#include "tests/cuda/ptx/access.h"
#include "tests/cuda/ptx/fragments.h"

namespace standin::ptx {
namespace {

constexpr unsigned kGroupRows = 64;
constexpr unsigned kDepthBytes = 32;
constexpr uint32_t kPoisonedSum = 0xffffffff;

struct Factor {
  const Format* format;
  Terms source;  // a descriptor, or four registers
  Term sign, is_transposed;
};

struct GroupProduct {
  Shape shape;
  Terms sums;
  Factor a, b;
  Term keeps_sums;
};

// Where a factor lies in shared memory. Its lines are the rows of a, or the columns of b.
class Descriptor {
 public:
  explicit Descriptor(uint64_t bits)
      : start_(field(bits)),
        leading_(field(bits >> 16)),
        stride_(field(bits >> 32)),
        span_(std::array{16U, 128U, 64U, 32U}[bits >> 62]) {
    if (bits >> 49 & 7) fail_for_lack_of("descriptors with a base offset");
  }

  // A chunk runs along k. Eight lines lie a span apart, and the next eight a stride on.
  uint32_t along_depth(unsigned line, unsigned chunk) const {
    return at(line / 8 * stride_ + line % 8 * span_ + chunk * (is_swizzled() ? kChunkBytes : leading_));
  }

  // A chunk runs across eight lines, and eight steps of k lie a span apart.
  uint32_t across_lines(unsigned step, unsigned chunk) const {
    const unsigned bytes = chunk * kChunkBytes;
    const unsigned next_span = is_swizzled() ? leading_ : stride_;
    const unsigned next_steps = is_swizzled() ? stride_ : leading_;
    return at(bytes / span_ * next_span + bytes % span_ + step / 8 * next_steps + step % 8 * span_);
  }

 private:
  static uint32_t field(uint64_t bits) { return static_cast<uint32_t>(bits & 0x3fff) << 4; }
  bool is_swizzled() const { return span_ > kChunkBytes; }
  uint32_t at(uint32_t offset) const {
    return in_block(running.thread->block->rank, swizzled(start_ + offset, span_));
  }

  uint32_t start_, leading_, stride_, span_;
};

// A factor's values, either line by line or step by step of k.
struct FactorValues {
  std::vector<double> values;
  bool is_by_lines = true;
  Reading reading;

  void arrange(bool by_lines, unsigned depth) {
    if (by_lines == is_by_lines) return;
    const size_t columns = is_by_lines ? depth : values.size() / depth;
    const size_t rows = values.size() / columns;
    std::vector<double> turned(values.size());
    for (size_t row = 0; row < rows; ++row) {
      for (size_t column = 0; column < columns; ++column)
        turned[column * rows + row] = values[row * columns + column];
    }
    values = std::move(turned);
    is_by_lines = by_lines;
  }
};

Reading read_described(const Descriptor& descriptor, unsigned lines, unsigned depth, bool is_by_lines) {
  std::vector<uint32_t> addresses;
  addresses.reserve(lines * kDepthBytes / kChunkBytes);
  for (unsigned outer = 0; outer < (is_by_lines ? lines : depth); ++outer) {
    for (unsigned chunk = 0; chunk < (is_by_lines ? kDepthBytes / kChunkBytes : lines / 8); ++chunk)
      addresses.push_back(is_by_lines ? descriptor.along_depth(outer, chunk)
                                      : descriptor.across_lines(outer, chunk));
  }
  return read_async(std::move(addresses));
}

uint64_t read_uniform(Frames group, const Term& term) {
  const uint64_t value = group[0]->read(term);
  demand(
      std::all_of(group.begin(), group.end(), [&](const Frame* frame) { return frame->read(term) == value; }),
      CUDA_ERROR_ILLEGAL_INSTRUCTION, "an operand differs within the warpgroup");
  return value;
}

FactorValues values_of(const Factor& factor, unsigned lines, unsigned depth, Frames group) {
  FactorValues result{std::vector<double>(lines * depth), !group[0]->read(factor.is_transposed)};
  if (factor.source.size() == 1) {
    result.reading =
        read_described(Descriptor(read_uniform(group, factor.source[0])), lines, depth, result.is_by_lines);
    decode(*factor.format, result.reading.chunks.data(), result.values);
  } else {
    const size_t of_warp = result.values.size() / 4;
    for (size_t warp = 0; warp < 4; ++warp) {
      read_factor(group.subspan(warp * kLanes, kLanes), factor.source, *factor.format, depth,
                  std::span(result.values).subspan(warp * of_warp, of_warp));
    }
  }
  if (group[0]->word(factor.sign) != 1) {
    for (double& value : result.values) value = -value;
  }
  return result;
}

// Takes the sums from the kernel's variables, unless an earlier product has them still.
Sums& take_sums(const GroupProduct& product, Frames group) {
  const unsigned columns = product.shape.n;
  PendingOfWarpgroup& warpgroup = pending_of_warpgroup();
  demand(warpgroup.has_fenced, CUDA_ERROR_LAUNCH_FAILED, "no wgmma.fence has come before it");
  Sums& sums = warpgroup.sums[{group[0]->variable(product.sums[0]), columns}];
  if (sums.products++ > 0) return sums;
  sums.variables.resize(kGroupRows * columns);
  sums.values.resize(kGroupRows * columns);
  for (unsigned thread = 0; thread < kWarpgroupThreads; ++thread) {
    for (unsigned sum = 0; sum < product.sums.size(); ++sum) {
      const unsigned place = thread / kLanes * 16 * columns + place_of_sum(thread % kLanes, sum, columns);
      const uint32_t bits = group[thread]->word(product.sums[sum]);
      demand(sums.is_fenced || bits == std::bit_cast<uint32_t>(sums.values[place]), CUDA_ERROR_LAUNCH_FAILED,
             "its sums were written, and no wgmma.fence has followed");
      sums.variables[place] = group[thread]->variable(product.sums[sum]);
      sums.values[place] = std::bit_cast<float>(bits);
      group[thread]->write(product.sums[sum], kPoisonedSum);
    }
  }
  return sums;
}

void give_back(Sums& sums) {
  for (size_t place = 0; place < sums.values.size(); ++place) {
    demand(std::memcmp(sums.variables[place], &kPoisonedSum, sizeof(float)) == 0, CUDA_ERROR_LAUNCH_FAILED,
           "a sum was written while a wgmma had it");
    std::memcpy(sums.variables[place], &sums.values[place], sizeof(float));
  }
  sums.is_fenced = false;
}

void begin_product(const GroupProduct& product, Frames group) {
  const Shape& shape = product.shape;
  Sums& sums = take_sums(product, group);
  FactorValues a = values_of(product.a, shape.m, shape.k, group);
  FactorValues b = values_of(product.b, shape.n, shape.k, group);
  a.arrange(true, shape.k);
  b.arrange(false, shape.k);
  if (!read_uniform(group, product.keeps_sums)) std::fill(sums.values.begin(), sums.values.end(), 0.0F);
  add_product(a.values.data(), b.values.data(), sums.values.data(), shape.m, shape.n, shape.k);
  pending_of_warpgroup().products.add({&sums, std::move(a.reading), std::move(b.reading)});
}

Action wgmma_mma_async(Syntax& syntax) {
  syntax.need({"sync", "aligned", "f32"});
  GroupProduct product{syntax.need_shape()};
  product.sums = syntax.vector(product.shape.n / 2);
  for (Factor* factor : {&product.a, &product.b})
    *factor = {&format_named(syntax.need_any({"f16", "bf16", "tf32", "e4m3", "e5m2"})), syntax.vector()};
  product.keeps_sums = syntax.scalar();
  for (Factor* factor : {&product.a, &product.b}) factor->sign = syntax.scalar();
  for (Factor* factor : {&product.a, &product.b}) {
    if (factor->format->bytes == 2 && factor->source.size() == 1) factor->is_transposed = syntax.scalar();
  }
  syntax.expect(product.shape.m == kGroupRows && product.shape.k * product.a.format->bytes == kDepthBytes);
  for (const Term& sum : product.sums) syntax.expect(sum.kind == Term::kOutput);
  return [=](Frame& frame) {
    together(frame, kWarpgroupThreads, [&](Frames group) { begin_product(product, group); });
  };
}

Action wgmma_fence(Syntax& syntax) {
  syntax.need({"sync", "aligned"});
  return [](Frame& frame) {
    together(frame, kWarpgroupThreads, [](Frames) {
      pending_of_warpgroup().has_fenced = true;
      for (auto& [key, sums] : pending_of_warpgroup().sums) sums.is_fenced = true;
    });
  };
}

Action wgmma_commit_group(Syntax& syntax) {
  syntax.need({"sync", "aligned"});
  return [](Frame& frame) {
    together(frame, kWarpgroupThreads, [](Frames) { pending_of_warpgroup().products.commit(); });
  };
}

void finish_products(size_t groups_left) {
  Groups<Product>& products = pending_of_warpgroup().products;
  for (const Product& product : products.before_last(groups_left)) {
    check_unchanged(product.a, "a wgmma");
    check_unchanged(product.b, "a wgmma");
    if (--product.sums->products == 0) give_back(*product.sums);
  }
  products.drop_before_last(groups_left);
}

Action wgmma_wait_group(Syntax& syntax) {
  syntax.need({"sync", "aligned"});
  return [groups_left = syntax.scalar()](Frame& frame) {
    together(frame, kWarpgroupThreads, [&](Frames) { finish_products(frame.word(groups_left)); });
  };
}

}  // namespace

Definitions wgmma_instructions() {
  return {{"wgmma.mma_async", wgmma_mma_async},
          {"wgmma.fence", wgmma_fence},
          {"wgmma.commit_group", wgmma_commit_group},
          {"wgmma.wait_group", wgmma_wait_group}};
}

}  // namespace standin::ptx
