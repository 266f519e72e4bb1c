#include "dashboard/report_file.h"

#include <fmt/format.h>

#include <set>

#include "dashboard/pages.h"
#include "dashboard/summary.h"

namespace tunefarm::dashboard {
namespace {

// Returns a run's data for the report: its summary, and rows for up to `max_rows` of the best trials and as
// many failures. The finalists, the best few and the first few failures of each cause are also included in
// full, with their samples and logs.
Json run_for_report(StoreReader& store, const wire::Run& run, const Catalog& known, size_t max_rows) {
  constexpr size_t kWholeOfAKind = 10;
  Digest digest(run);
  digest.catch_up(store);
  std::set<size_t> whole;
  std::set<size_t> rows;
  for (size_t rank = 0; rank < std::min(digest.ranking().size(), max_rows); ++rank)
    (rank < kWholeOfAKind ? whole : rows).insert(digest.ranking()[rank]);
  for (const RunResult::Finalist& finalist : digest.result().finalists) {
    if (finalist.trial) whole.insert(*finalist.trial);
  }

  std::vector<size_t> seen(digest.causes().size());
  for (size_t trial = 0, failures = 0; trial < digest.trials().size(); ++trial) {
    if (!digest.run_log().stands(trial) || digest.run_log().passed(trial)) continue;
    if (seen[digest.trials()[trial].cause]++ < kWholeOfAKind) whole.insert(trial);
    if (failures++ < max_rows) rows.insert(trial);
  }

  rows.insert(whole.begin(), whole.end());
  Json data{{"summary", checked_summary_of(digest, known, store)},
            {"trials", Json::array()},
            {"whole", Json::array()}};
  for (const size_t trial : rows) data["trials"].push_back(digest.brief_of(trial));
  for (const size_t trial : whole) data["whole"].push_back(digest.whole_of(store, trial));
  return data;
}

// Serializes JSON with every '<' escaped, so that no text from a user can close the script element that holds
// it.
std::string as_script(const Json& data) {
  std::string text;
  for (const char letter : dump(data))
    text += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  return text;
}

}  // namespace

std::string report_file_of(StoreReader& store, const StoredCampaign& campaign) {
  constexpr size_t kMaxRows = 30'000;
  Json data{{"campaign", heading_of(campaign)}, {"runs", Json::array()}};
  const bool needs_catalog = !campaign.runs.empty() && wrong_results_version(store, campaign).has_value();
  const Catalog known = needs_catalog ? catalog_of(store, campaign) : Catalog();
  for (const wire::Run& run : campaign.runs)
    data["runs"].push_back(run_for_report(store, run, known, kMaxRows / campaign.runs.size() + 1));
  return page_with(fmt::format(
      R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<style>{}</style>
<script type="application/json" id="report">{}</script>
<script>{}</script>)",
      style_sheet(), as_script(data), script()));
}

}  // namespace tunefarm::dashboard
