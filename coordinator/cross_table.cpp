#include "coordinator/cross_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/statistics.h"
#include "common/wire/convert.h"
#include "search/dispatch/portfolio.h"

namespace tunefarm {

namespace {

// Returns by how much the device was slower in a finished run's race than in its trials, and at least 1.
double slowdown_in_race(const RunLog& log) {
  std::vector<double> ratios;
  for (const RunLog::Standing& racer : log.standings())
    ratios.push_back(racer.timing.time_ms / log.time_ms(racer.trial));
  return ratios.empty() ? 1 : std::max(1.0, median_of(std::move(ratios)));
}

}  // namespace

void CrossTable::add(size_t size, const Run& run) {
  const std::vector<Profile> standings = run.leaderboard().standings();
  std::set<std::string> raced;
  for (const Profile& standing : standings) raced.insert(config_key(standing.config));
  // A variant that did not race has the time of its trial, which may have met a faster card.
  const double slowdown = slowdown_in_race(run.run_log());
  Portfolio::TunedSize row{run.setup().sizes};
  for (size_t variant = 0; variant < pool_.size(); ++variant) {
    const std::optional<Outcome> result = run.leaderboard().result_of(pool_[variant].config);
    if (result && !result->ok()) failed_.insert(variant);
    const bool has_raced = raced.contains(config_key(pool_[variant].config));
    if (has_raced) checked_.insert(variant);
    row.times_ms.push_back(result && result->ok()
                               ? std::optional(result->timing->time_ms * (has_raced ? 1 : slowdown))
                               : std::nullopt);
  }

  if (standings.empty()) return;
  const Profile& winner = standings[0];
  row.best_ms = winner.timing.time_ms;
  // One time that the device cannot reach would decide the choice for all sizes.
  if (run.run_log().is_below_floor(run.run_log().standings()[0].trial, row.best_ms)) {
    ++doubted_sizes_;
    return;
  }
  if (!calls_.empty()) row.calls = calls_.at(size);
  rows_[size] = std::move(row);

  // The heading comes from the first size that has a row.
  if (rows_.begin()->first != size) return;
  heading_ = {.name = winner.name,
              .source_hash = winner.source_hash,
              .campaign = winner.campaign,
              .device = winner.device,
              .verified = winner.verified,
              .recipe_hash = winner.recipe_hash,
              .verification = winner.verification};
}

std::optional<std::string> CrossTable::publish(size_t max_variants, Context& context) const {
  // A size has no row where its winner's time is below what the device can reach.
  const std::string doubt =
      fmt::format("{} of the sizes, whose times the device cannot reach", doubted_sizes_);
  if (rows_.size() < 2)
    return doubted_sizes_ > 0 ? std::optional("there is no portfolio without " + doubt) : std::nullopt;

  // Choose among the variants that were checked at some size and failed at none.
  Portfolio all = heading_;
  std::vector<size_t> sound;
  std::ranges::set_difference(checked_, failed_, std::back_inserter(sound));
  for (const size_t variant : sound) all.variants.push_back(pool_[variant].config);
  for (const auto& entry : rows_) {
    std::vector<std::optional<double>>& times_ms = all.sizes.emplace_back(entry.second).times_ms;
    times_ms.clear();
    for (const size_t variant : sound) times_ms.push_back(entry.second.times_ms[variant]);
  }
  std::optional<Portfolio> portfolio = narrow_portfolio(all, max_variants);
  if (!portfolio) return "there is no portfolio: each size's leaders fail at another";

  // Compare with the stored portfolio, so that an unchanged one is not written again.
  bool is_stored = false;
  for (const Portfolio& stored : context.store.portfolios_of(all.name)) {
    if (stored.id() != portfolio->id()) continue;
    if (stored.verified && !portfolio->verified)
      return "the stored portfolio stays: it is verified, and this campaign's is not";
    portfolio->finished_at = stored.finished_at;
    is_stored = to_wire(stored).SerializeAsString() == to_wire(*portfolio).SerializeAsString();
  }
  portfolio->finished_at = static_cast<int64_t>(context.now);
  if (!is_stored) context.store.put_portfolio(*portfolio);

  std::vector<std::string> notes;
  if (doubted_sizes_ > 0) notes.push_back("the portfolio leaves out " + doubt);
  if (!failed_.empty())
    notes.push_back(
        fmt::format("the portfolio leaves out {} of the leaders, which failed at some size", failed_.size()));
  const auto unserved = std::ranges::count_if(
      portfolio->sizes, [](const Portfolio::TunedSize& size) { return size.runnable() == 0; });
  if (unserved > 0)
    notes.push_back(fmt::format("no variant of the portfolio can run at {} of its sizes", unserved));
  if (notes.empty()) return std::nullopt;
  return fmt::format("{}", fmt::join(notes, "; "));
}

}  // namespace tunefarm
