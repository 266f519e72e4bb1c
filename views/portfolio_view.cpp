#include "views/portfolio_view.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "views/table.h"

namespace tunefarm {

std::string format_portfolio(const Portfolio& portfolio) {
  std::vector<Row> variants;
  for (const Config& variant : portfolio.variants)
    variants.push_back({fmt::format("variant {}", variants.size() + 1), to_string(variant)});

  bool has_gaps = false;
  std::vector<std::string> unserved;
  for (const Portfolio::TunedSize& size : portfolio.sizes) {
    has_gaps = has_gaps || size.runnable() < portfolio.variants.size();
    if (size.runnable() == 0) unserved.push_back(to_string(size.sizes));
  }

  std::vector<Row> rule;
  for (const auto& [when, ranking] : portfolio.rule) {
    const std::string condition = when ? "if " + *when : "";
    rule.push_back({rule.empty() ? (when ? condition : "always") : "else " + condition,
                    fmt::format("variant {}", ranking[0] + 1)});
    for (size_t place = 1; has_gaps && place < ranking.size(); ++place)
      rule.back().back() +=
          (place == 1 ? "; where it cannot run, " : ", then ") + std::to_string(ranking[place] + 1);
  }

  const bool has_calls = portfolio.sizes[0].calls.has_value();
  return printable(fmt::format("{}'s portfolio for {} sizes on {}\n\n", portfolio.name,
                               portfolio.sizes.size(), portfolio.device.label())) +
         fmt::format(
             "{}\n{}\n  Against each size's own winner it loses {} ({}); at a size that is left out, {}.\n",
             format_table(variants, /*indent=*/2), format_table(rule, /*indent=*/2),
             format_share(portfolio.loss), has_calls ? "of the calls' total time" : "geometric mean",
             portfolio.expected_loss ? format_share(*portfolio.expected_loss) : "an unknown share") +
         (unserved.empty() ? ""
                           : fmt::format("  That leaves out where none of its variants can run: {}.\n",
                                         fmt::join(unserved, "; ")));
}

}  // namespace tunefarm
