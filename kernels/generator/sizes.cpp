#include "kernels/generator/sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "kernels/generator/families.h"

namespace tunefarm::kernels {
namespace {

// What a size is used for. Of several uses, the one that is listed last here wins. kCopies, as for a count of
// repmat, is also the default. kLayout is a leading dimension, a stride or an offset.
enum class Use : uint8_t { kCopies, kLayout, kVector, kDepth, kMatrix, kBatch };

// Classifies each size by the extents that it appears in.
std::map<std::string, Use> uses_of_sizes(const Draft& draft) {
  std::map<std::string, Use> uses;
  const auto note = [&](const Extent& extent, Use use) {
    if (extent.sizes.size() == 1) uses[extent.sizes[0]] = std::max(uses[extent.sizes[0]], use);
  };

  // First classify the sizes that are the only size in some extent.
  for (const Operand& operand : draft.program.operands) {
    for (const std::optional<Extent>& layout : {operand.leading, operand.stride, operand.offset})
      note(layout.value_or(Extent()), Use::kLayout);
    for (const Extent& extent : operand.shape) note(extent, Use::kVector);
  }
  for (const Step& step : draft.steps) {
    const bool is_matrix = step.extent(Axis::kRow) != Extent() || step.extent(Axis::kDepth) != Extent();
    note(step.extent(Axis::kBatch), Use::kBatch);
    const bool reduces_lines = step.kind == Step::Kind::kRows || step.kind == Step::Kind::kColumns;
    note(step.extent(Axis::kRow), reduces_lines ? Use::kBatch : Use::kMatrix);
    note(step.extent(Axis::kColumn), is_matrix ? Use::kMatrix : Use::kVector);
    note(step.extent(Axis::kDepth), Use::kDepth);
  }

  // If an input's extent is a product of sizes with no other use, make the first one long.
  for (const Operand& operand : draft.program.operands) {
    for (const Extent& extent : operand.shape) {
      const auto is_short = [&](const std::string& size) { return uses[size] == Use::kCopies; };
      if (!extent.sizes.empty() && std::ranges::all_of(extent.sizes, is_short) && operand.is_input)
        uses[extent.sizes[0]] = Use::kVector;
    }
  }

  // A size in a matrix's shape is a matrix dimension, even if only as a factor of a repeated extent.
  for (const Operand& operand : draft.program.operands) {
    for (const Extent& extent : operand.shape.size() > 1 ? operand.shape : Shape()) {
      for (const std::string& size : extent.sizes) {
        if (uses[size] == Use::kVector) uses[size] = Use::kMatrix;
      }
    }
  }
  return uses;
}

// Evaluates an extent, saturating at INT32_MAX.
int64_t value_at(const Extent& extent, const Sizes& sizes) {
  int64_t value = extent.factor;
  for (const std::string& size : extent.sizes) {
    if (__builtin_mul_overflow(value, sizes.at(size), &value)) return INT32_MAX;
  }
  return std::min<int64_t>(value, INT32_MAX);
}

// A leading dimension or a stride that an operand declares.
struct NamedStep {
  Extent step;
  Extent dense;                 // the value that would leave no gaps
  bool may_interleave = false;  // set for the stride of a read-only operand, which may be below `dense`
};

std::vector<NamedStep> named_steps(const Program& program) {
  std::vector<NamedStep> all;
  for (const Operand& operand : program.operands) {
    const Shape extents = operand.extents_in_memory();
    if (operand.leading) all.push_back({*operand.leading, extents.back()});
    if (operand.stride) {
      all.push_back({*operand.stride,
                     extents.size() == 1 ? Extent() : extents[1] * operand.steps_in_memory()[1],
                     !operand.is_written});
    }
  }
  return all;
}

// Returns an upper bound on `sizes` after padding, so that strides can leave room for it. A variant that runs
// at the main size pads a size by no more than its main value.
Sizes with_padding(Sizes sizes, const Sizes& main, const Draft& draft) {
  std::set<std::string> padded;
  for (const auto& entry : draft.multiples) padded.insert(entry.first.sizes.begin(), entry.first.sizes.end());
  for (const std::string& size : padded) sizes[size] += main.at(size);
  return sizes;
}

// Returns the sizes that are lengths of reduced rows, if one pass holds them.
std::set<std::string> row_lengths(const Draft& draft) {
  std::set<std::string> lengths;
  for (const Step& step : draft.steps) {
    const std::vector<std::string>& factors = step.extent(Axis::kDepth).sizes;
    if (has_one_pass(draft) && step.kind == Step::Kind::kRows && !factors.empty()) lengths.insert(factors[0]);
  }
  return lengths;
}

// Returns whether all operands are small enough at these sizes for a quick check.
bool are_small(const Program& program, const Sizes& sizes) {
  constexpr int64_t kMaxElements = 1 << 22;
  return std::ranges::all_of(program.operands, [&](const Operand& operand) {
    Extent elements;
    for (const Extent& extent : operand.shape) elements = elements * extent;
    return value_at(elements, sizes) <= kMaxElements;
  });
}

}  // namespace

ChosenSizes choose_sizes(const Draft& draft, const Sizes& wanted, bool is_padded) {
  std::map<std::string, Use> uses = uses_of_sizes(draft);
  const auto has = [&](Use use) {
    return std::ranges::any_of(uses, [&](const auto& entry) { return entry.second == use; });
  };
  const bool has_product = std::ranges::count(draft.steps, Step::Kind::kProduct, &Step::kind) > 0;
  const int64_t side = has(Use::kBatch) ? 128 : has_product || has(Use::kCopies) ? 1024 : 4096;

  // Each size gets four values: one for the main size, and three for verification. Matrix dimensions take the
  // rows of `sides` in turn, so that the matrices for verification are not all square.
  using Four = std::array<int64_t, 4>;
  const std::array<Four, 3> sides{{{side, 1, 67, 257}, {side, 1, 131, 127}, {side, 1, 37, 65}}};
  std::vector<Sizes> all(4);
  size_t matrix_sides = 0;
  for (const std::string& size : draft.program.sizes) {
    const std::map<Use, Four> by_use{{Use::kCopies, {4, 1, 3, 2}},
                                     {Use::kLayout, {0, 0, 3, 1}},
                                     {Use::kVector, {1 << 22, 1, 1031, 4097}},
                                     {Use::kDepth, {side, 1, 1031, 33}},
                                     {Use::kBatch, {64, 1, 3, 2}}};
    const Four values =
        uses[size] == Use::kMatrix ? sides.at(matrix_sides++ % sides.size()) : by_use.at(uses[size]);
    for (size_t i = 0; i < all.size(); ++i)
      all.at(i)[size] = i == 0 && wanted.contains(size) ? wanted.at(size) : values.at(i);
  }

  // A kernel of one pass has other code for the part of a row that it cannot hold.
  std::vector<int64_t> gaps{0, 0, 5, 1};
  if (const std::set<std::string> lengths = row_lengths(draft); !lengths.empty()) {
    constexpr int64_t kBeyondAnyRoom = 70'001;
    Sizes long_rows;
    for (const std::string& size : draft.program.sizes)
      long_rows[size] = lengths.contains(size) ? kBeyondAnyRoom : 2;
    if (are_small(draft.program, long_rows)) {
      all.insert(all.end() - 1, long_rows);
      gaps.insert(gaps.end() - 1, 2);
    }
  }

  // Make the declared strides valid. A stride that is a size of its own is raised to the dense value plus a
  // gap. A constant stride instead caps the size that it must span.
  ChosenSizes chosen;
  for (const auto& [step, dense, may_interleave] : named_steps(draft.program)) {
    const Extent minimum = may_interleave ? Extent() : dense;
    chosen.conditions.push_back(fmt::format("{} >= {}", step.text(), minimum.text()));
    const bool bounds_a_size = step.sizes.empty() && minimum.sizes.size() == 1;
    const bool is_free = step.sizes.size() == 1 && uses[step.sizes[0]] == Use::kLayout;
    if (!bounds_a_size && !is_free) continue;
    const std::string& size = is_free ? step.sizes[0] : minimum.sizes[0];
    for (size_t i = wanted.contains(size) ? 1 : 0; i < all.size(); ++i) {
      const Sizes roomy = is_padded && i > 0 ? with_padding(all.at(i), all[0], draft) : all.at(i);
      int64_t& value = all.at(i)[size];
      value = is_free ? std::max(value, value_at(dense, roomy) + gaps.at(i))
                      : std::min(value, step.factor / minimum.factor);
    }
  }

  // Every extent must fit an int. One that is a single size does already.
  std::set<std::string> products;
  for (const Step& step : draft.steps) {
    for (const Extent& extent : step.extents) {
      if (extent.sizes.size() != 1 || extent.factor != 1) products.insert(extent.text());
    }
  }
  products.erase("1");
  for (const std::string& product : products) chosen.conditions.push_back(product + " < 2**31");

  chosen.main = all[0];
  if (!chosen.main.empty()) chosen.to_verify.assign(all.begin() + 1, all.end());
  return chosen;
}

}  // namespace tunefarm::kernels
