#include "views/layout_advice.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "views/layout_comparison.h"
#include "views/table.h"

namespace tunefarm {
namespace {

std::string orders_text(const Proposal::Orders& orders) {
  std::vector<std::string> parts;
  parts.reserve(orders.size());
  for (const auto& [place, order] : orders) parts.push_back(fmt::format("{}={}", place, hlo::to_text(order)));
  return fmt::to_string(fmt::join(parts, " "));
}

Json orders_json(const Proposal::Orders& orders) {
  Json all = Json::array();
  for (const auto& [place, order] : orders) all.push_back({{"index", place}, {"minor_to_major", order}});
  return all;
}

}  // namespace

std::string layout_advice_text(const app::LayoutAdvice& advice) {
  std::vector<Row> rows{
      {"", "time", "speed-up", "arguments", "results", "constraints"},
      {"as XLA compiles it", format_milliseconds(1000 * advice.baseline_seconds), "", "", "", ""}};
  for (const Proposal& proposal : advice.proposals) {
    rows.push_back({fmt::format("proposal {}", rows.size() - 1), format_milliseconds(1000 * proposal.seconds),
                    format_speedup(proposal.speedup), orders_text(proposal.arguments),
                    orders_text(proposal.results), orders_text(proposal.constraints)});
  }
  return format_table(rows, /*indent=*/2) + remarks_on_gain(advice.baseline_seconds, advice.compilers_saving);
}

Json layout_advice_json(const app::LayoutAdvice& advice) {
  Json proposals = Json::array();
  for (const Proposal& proposal : advice.proposals) {
    proposals.push_back({{"time_ms", 1000 * proposal.seconds},
                         {"speedup", proposal.speedup ? Json(*proposal.speedup) : Json()},
                         {"arguments", orders_json(proposal.arguments)},
                         {"results", orders_json(proposal.results)},
                         {"constraints", orders_json(proposal.constraints)}});
  }
  return {{"device", advice.device},
          {"time_ms", 1000 * advice.baseline_seconds},
          {"compiler_only_ms", 1000 * advice.compilers_saving},
          {"proposals", std::move(proposals)}};
}

}  // namespace tunefarm
