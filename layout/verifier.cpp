#include "layout/verifier.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "problem/hlo/rewrite.h"

namespace tunefarm::layout {
namespace {

using Index = std::vector<int64_t>;

// Calls `visit` for every index from `begin` up to but excluding `end`, in increments of `steps`. The first
// dimension varies fastest.
template <class Visit>
void for_each_index(const Index& begin, const Index& end, const Index& steps, const Visit& visit) {
  if (!std::ranges::equal(begin, end, std::less())) return;
  Index index = begin;
  for (size_t place = 0; place < index.size();) {
    visit(index);
    for (place = 0; place < index.size() && (index[place] += steps[place]) >= end[place]; ++place)
      index[place] = begin[place];
  }
}

// Shrinks a walk so that it is cheap to check, but keeps its edge cases. Each of the four most minor
// dimensions keeps a whole tile and a partial one, if it had them. A tile keeps its remainder beyond whole
// pieces of storage.
Walk reduced(Walk walk) {
  const size_t rank = std::clamp<size_t>(walk.sizes.size(), 2, 4);
  walk.sizes.resize(rank, 1);
  walk.tile.resize(rank, 1);
  for (size_t place = 0; place < rank; ++place) {
    const int64_t piece = std::max<int64_t>(walk.storage.piece_at(place), 2);
    int64_t& size = walk.sizes[place];
    int64_t& tile = walk.tile[place];
    const bool is_covered = tile >= size;
    if (tile > piece) tile = piece + tile % piece;
    if (size > 2 * piece) size = (size % piece == 0 ? 2 : 1) * piece + size % piece;
    if (is_covered) tile = std::max(tile, size);
  }
  return walk;
}

}  // namespace

std::optional<std::string> why_unfit(const Estimate& estimate) {
  for (const Estimate::Row& row : estimate.rows) {
    if (row.cost.misfit == nullptr) continue;
    return fmt::format("'{}', {} as {}{}{}, does not fit {}", row.operation->name,
                       row.operation->work.result.text(), row.placement, row.knob.empty() ? "" : " with ",
                       row.knob, row.cost.misfit);
  }
  return std::nullopt;
}

std::optional<std::string> why_not_whole(const Walk& walk) {
  constexpr int32_t kPadding = -1;
  const Index& sizes = walk.sizes;
  const Index origin(sizes.size());
  const Index ones(sizes.size(), 1);
  Index padded;
  for (size_t place = 0; place < sizes.size(); ++place)
    padded.push_back(rounded_up(sizes[place], walk.storage.piece_at(place)));
  const auto at = [&](std::vector<int32_t>& memory, const Index& index) -> int32_t& {
    return memory.at(static_cast<size_t>(offset_of(index, sizes, walk.storage)));
  };

  // Number the elements, and pack them into padded storage.
  std::vector<int32_t> packed(
      static_cast<size_t>(std::reduce(padded.begin(), padded.end(), int64_t{1}, std::multiplies())),
      kPadding);
  std::vector<int32_t> copied = packed;
  std::vector<int32_t> visits(packed.size());
  int32_t number = 0;
  for_each_index(origin, sizes, ones, [&](const Index& index) { at(packed, index) = number++; });

  // Copy them tile by tile. Memory moves in whole pieces of storage, so a tile that ends inside a piece takes
  // its neighbour's elements too.
  for_each_index(origin, sizes, walk.tile, [&](Index begin) {
    Index end = begin;
    for (size_t place = 0; place < end.size(); ++place) {
      const int64_t piece = walk.storage.piece_at(place);
      end[place] = std::min(rounded_up(begin[place] + walk.tile[place], piece), padded[place]);
      begin[place] -= begin[place] % piece;
    }
    for_each_index(begin, end, ones, [&](const Index& index) {
      at(copied, index) = at(packed, index);
      ++at(visits, index);
    });
  });

  // Every element must have arrived, and have been visited exactly once.
  std::optional<std::string> fault;
  number = 0;
  for_each_index(origin, sizes, ones, [&](const Index& index) {
    const bool is_lost = at(copied, index) != number++;
    if (!fault && (is_lost || at(visits, index) != 1)) {
      fault = fmt::format("in [{}] with tiles of [{}], the element at [{}] {}", fmt::join(sizes, ","),
                          fmt::join(walk.tile, ","), fmt::join(index, ","),
                          is_lost ? "is lost" : fmt::format("is visited {} times", at(visits, index)));
    }
  });
  return fault;
}

std::optional<std::string> why_inconsistent(const std::string& text, size_t visible) try {
  const hlo::Graph graph = hlo::graph_of(hlo::parse_module(text, "the module that is written back"), false);
  for (const hlo::Operation& operation : graph.operations) {
    for (const hlo::Link& link : operation.links) {
      const hlo::Order& has = graph.tensors[link.from].given;
      const hlo::Order needed = hlo::order_needed(link, has, graph.tensors[link.to].given, visible);
      if (hlo::is_copied(link) && needed != has)
        return fmt::format("'{}' needs {}, and is given {}", operation.name, hlo::to_text(needed),
                           hlo::to_text(has));
    }
  }
  return std::nullopt;
} catch (const InputError& error) {
  return error.what();
}

std::optional<std::string> Verifier::why_wrong(const Model& model, const Point& point) {
  const hlo::Graph& graph = model.graph();
  const std::vector<hlo::Order> orders = model.orders(point);
  for (size_t index = 0; index < orders.size(); ++index) {
    const hlo::Tensor& tensor = graph.tensors[index];
    if (tensor.is_fixed ? orders[index] != tensor.given
                        : !std::ranges::is_permutation(orders[index], tensor.given))
      return fmt::format("'{}' cannot be laid out {}", tensor.name, hlo::to_text(orders[index]));
  }

  for (size_t index = 0; index < graph.operations.size(); ++index) {
    if (graph.operations[index].work.kind == hlo::Work::Kind::kNone) continue;
    const Walk walk = reduced(model.walk(index, point));
    std::string key =
        fmt::format("{} {} {}", fmt::join(walk.sizes, ","), fmt::join(walk.tile, ","), walk.storage.text());
    if (whole_.contains(key)) continue;
    if (const std::optional<std::string> fault = why_not_whole(walk))
      return fmt::format("'{}': {}", graph.operations[index].name, *fault);
    whole_.insert(std::move(key));
  }
  return std::nullopt;
}

}  // namespace tunefarm::layout
