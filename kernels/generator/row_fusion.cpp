// Steps can share one pass over a matrix if each row's work needs nothing that they write for another row.
#include "kernels/generator/row_fusion.h"

#include <set>

#include "kernels/generator/families.h"

namespace tunefarm::kernels {
namespace {

// The matrix, or the batch, that the steps of a pass go through.
struct Frame {
  size_t rank;
  std::array<Extent, 4> extents;  // by axis

  bool operator==(const Frame&) const = default;
};

// Returns the frame of a row reduction, or of a map over a matrix.
Frame frame_of(const Step& step) {
  if (step.kind != Step::Kind::kRows) return {step.target.indices.size(), step.extents};
  return {step.target.indices.size() + 1,
          {step.extent(Axis::kRow), step.extent(Axis::kColumn), step.extent(Axis::kDepth)}};
}

// Returns whether the step is a map with one element for each row of the frame.
bool maps_rows(const Step& step, const Frame& frame) {
  return step.kind == Step::Kind::kMap && step.target.indices.size() + 1 == frame.rank &&
         step.extent(Axis::kRow) == frame.extents[0] && step.extent(Axis::kColumn) == frame.extents[1];
}

// Returns the step in the frame's loops, or nullopt if it has others.
std::optional<Step> in_frame(Step step, const Frame& frame) {
  const bool reduces = step.kind == Step::Kind::kRows;
  if ((!reduces && step.kind != Step::Kind::kMap) || transposed_in(step) != nullptr || has_diagonal(step))
    return std::nullopt;
  const bool is_per_row = reduces || maps_rows(step, frame);
  if ((reduces || !is_per_row) && frame_of(step) != frame) return std::nullopt;

  // The columns of a step with one result for each row are the frame's rows, and so on for each axis.
  const auto shift_axes = [](Element& element) {
    for (Index& index : element.indices) index.axis = static_cast<Axis>(static_cast<int>(index.axis) - 1);
  };
  if (is_per_row) {
    shift_axes(step.target);
    Step::each_term(step, [&](Term& term) { shift_axes(term.element); });
  }
  step.kind = Step::Kind::kOnePass;
  step.extents = frame.extents;
  return step;
}

// Returns whether `user` touches the target of `writer` only at the element that `writer` writes.
bool keeps_to_own_element(const Step& user, const Step& writer) {
  std::vector<const Element*> touched = user.read();
  touched.push_back(&user.target);
  return std::ranges::all_of(touched, [&](const Element* element) {
    return element->operand != writer.target.operand || *element == writer.target;
  });
}

bool can_share_pass(const Pack& pack, const Step& step) {
  size_t reductions = step.reductions.size();
  for (const Step& member : pack) reductions += member.reductions.size();
  return reductions <= kMaxReductions && std::ranges::all_of(pack, [&](const Step& member) {
           return keeps_to_own_element(step, member) && keeps_to_own_element(member, step);
         });
}

// Returns whether work along a row needs what the pack has computed from that row's totals. Other packs make
// one pass in the simpler families.
bool returns_to_row(const Pack& pack) {
  std::set<std::string> from_totals;
  const auto has_total = [&](const std::vector<const Element*>& elements) {
    return std::ranges::any_of(elements,
                               [&](const Element* read) { return from_totals.contains(read->operand); });
  };
  for (const Step& step : pack) {
    if (has_total(is_along_row(step.target) ? step.read() : step.read_in_reductions())) return true;
    if (!step.reductions.empty() || has_total(step.read())) from_totals.insert(step.target.operand);
  }
  return false;
}

// A pack of one pass, and the other steps as they must run around it.
struct Split {
  std::vector<Step> before;
  Pack fused;
  std::vector<Step> after;
};

// Fuses all that can share a pass with the first step.
Split split_at_first(const std::vector<Step>& steps) {
  const Frame frame = frame_of(steps[0]);
  Split split;
  for (const Step& step : steps) {
    const auto can_pass = [&](const std::vector<Step>& others) {
      return std::ranges::all_of(others, [&](const Step& other) { return are_independent(step, other); });
    };
    std::optional<Step> framed = in_frame(step, frame);
    if (!can_pass(split.after)) {
      split.after.push_back(step);
    } else if (framed && can_share_pass(split.fused, *framed)) {
      split.fused.push_back(std::move(*framed));
    } else {
      (can_pass(split.fused) ? split.before : split.after).push_back(step);
    }
  }
  return split;
}

}  // namespace

bool is_along_row(const Element& element) {
  return std::ranges::count(element.indices, Axis::kColumn, &Index::axis) > 0;
}

std::vector<Pack> fuse_rows(std::vector<Step> steps) {
  std::vector<Pack> packs;
  while (!steps.empty()) {
    const Frame frame = frame_of(steps[0]);
    Split split = frame.rank >= 2 && in_frame(steps[0], frame) ? split_at_first(steps) : Split();
    if (!returns_to_row(split.fused)) {
      packs.push_back({std::move(steps[0])});
      steps.erase(steps.begin());
      continue;
    }
    std::ranges::move(fuse_rows(std::move(split.before)), std::back_inserter(packs));
    packs.push_back(std::move(split.fused));
    steps = std::move(split.after);
  }
  return packs;
}

}  // namespace tunefarm::kernels
