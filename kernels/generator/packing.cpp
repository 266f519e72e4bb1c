// Loop fusion. Steps over the same elements share their launches, unless one needs another's finished result.
#include <algorithm>

#include "kernels/generator/families.h"
#include "kernels/generator/row_fusion.h"

namespace tunefarm::kernels {
namespace {

bool reads(const std::vector<const Element*>& elements, const std::string& operand) {
  return std::ranges::count(elements, operand, &Element::operand) > 0;
}

// Returns whether `reader` still sees the right values of `writer`'s target when the two are fused. A
// work-item can rely only on elements that it has itself just written or is about to overwrite, never on
// those of other work-items. Scalars are written last, after the loops.
bool sees_in_time(const Step& reader, const Step& writer, bool writer_is_later) {
  const std::string& written = writer.target.operand;
  if (writer.kind == Step::Kind::kTotal) {
    return writer_is_later ||
           !(reads(reader.read_in_reductions(), written) ||
             (reader.kind != Step::Kind::kTotal && reads(reader.value.elements(), written)));
  }
  const auto is_another = [&](const Element* read) {
    return read->operand == written && *read != writer.target;
  };
  if (std::ranges::any_of(reader.value.elements(), is_another)) return false;
  return reader.kind == Step::Kind::kTotal ? std::ranges::none_of(reader.read_in_reductions(), is_another)
                                           : !reads(reader.read_in_reductions(), written);
}

// Returns whether `later` fits into the loops of `first`. Products and transpositions are never fused, and
// a pack of one pass is complete.
bool has_same_loops(const Step& first, const Step& later) {
  using enum Step::Kind;
  if (first.kind == kOnePass || first.kind == kProduct || later.kind == kProduct ||
      transposed_in(first) != nullptr || transposed_in(later) != nullptr)
    return false;
  if (first.kind == kRows || first.kind == kColumns) {
    return later.kind == kMap ? later.target.indices == first.target.indices &&
                                    later.extent(Axis::kRow) == first.extent(Axis::kRow) &&
                                    later.extent(Axis::kColumn) == first.extent(Axis::kColumn)
                              : later.kind == first.kind && later.extents == first.extents;
  }
  return (later.kind == kMap || later.kind == kTotal) &&
         (!has_loops(first) || !has_loops(later) || first.extents == later.extents);
}

bool can_join(const Pack& pack, const Step& step) {
  size_t reductions = step.reductions.size();
  for (const Step& member : pack) reductions += member.reductions.size();
  return reductions <= kMaxReductions && has_same_loops(leader_of(pack), step) &&
         std::ranges::all_of(pack, [&](const Step& member) {
           return sees_in_time(step, member, false) && sees_in_time(member, step, true);
         });
}

}  // namespace

std::vector<Pack> pack_steps(const std::vector<Step>& steps) {
  std::vector<Pack> packs;
  for (Pack& fused : fuse_rows(steps)) {
    if (fused[0].kind == Step::Kind::kOnePass) {
      packs.push_back(std::move(fused));
      continue;
    }
    const Step& step = fused[0];
    auto pack = packs.rbegin();
    const auto can_pass = [&](const Step& other) { return are_independent(step, other); };
    while (pack != packs.rend() && !can_join(*pack, step))
      pack = std::ranges::all_of(*pack, can_pass) ? pack + 1 : packs.rend();
    (pack != packs.rend() ? *pack : packs.emplace_back()).push_back(step);
  }
  return packs;
}

}  // namespace tunefarm::kernels
