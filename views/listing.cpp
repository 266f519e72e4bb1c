#include "views/listing.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "choice/bundle.h"
#include "common/csv.h"
#include "views/assurance.h"
#include "views/cut_short.h"
#include "views/portfolio_view.h"
#include "views/table.h"
#include "views/trial_json.h"

namespace tunefarm {
namespace {

std::string listed_state_name(Listed::State state) {
  constexpr std::array kNames{"winner", "unfinished", "pinned", "pinned for all sizes", "retired"};
  return kNames.at(static_cast<size_t>(state));
}

bool is_stale(const Listed& listed) { return !listed.retired_at && !listed.notes.empty(); }

// Returns the notes. Those of a retired profile begin with when it was retired.
std::vector<std::string> notes_of(const Listed& listed) {
  std::vector<std::string> notes = listed.notes;
  if (!listed.retired_at) return notes;
  for (std::string& note : notes) note.insert(0, format_moment(*listed.retired_at) + ": ");
  return notes;
}

}  // namespace

Json json_of(const Listed& listed) {
  const Profile& profile = listed.profile;
  Json object{
      {"problem", profile.name}, {"device", json_of(profile.device)}, {"size", json_of(profile.sizes)}};
  object.update(listed.is_timed ? json_of(profile)
                                : Json{{"config", json_of(profile.config)}, {"time_ms", nullptr}});
  object.update({{"state", listed_state_name(listed.state)},
                 {"stale", is_stale(listed)},
                 {"cut_short_after", cut_short_json(profile.cut_short_after)},
                 {"notes", notes_of(listed)},
                 {"verified", profile.verified},
                 {"checked", checked_json(profile.assurance, profile.checked_sizes)},
                 {"source_hash", profile.source_hash.stored()},
                 {"campaign", profile.campaign},
                 {"finished_at", profile.finished_at}});
  return object;
}

std::string profiles_csv(const std::vector<Listed>& listed) {
  std::vector<Config> rows;
  for (const auto& [profile, state, notes, retired_at, is_timed] : listed) {
    const Descriptor& device = profile.device;
    const auto timed = [](double time_ms) { return time_ms > 0 ? Value(time_ms) : Value(""); };
    rows.push_back(with_settings({{"problem", Value(profile.name)},
                                  {"vendor", Value(device.vendor)},
                                  {"type", Value(device.type)},
                                  {"generation", Value(device.generation)},
                                  {"model", Value(device.model)},
                                  {"backend", Value(device.backend)},
                                  {"driver", Value(device.driver)},
                                  {"state", Value(listed_state_name(state))},
                                  {"stale", Value(fmt::format("{}", fmt::join(notes, "; ")))},
                                  {"verified", Value(profile.verified)},
                                  {"time_ms", timed(profile.timing.time_ms)},
                                  {"low_ms", timed(profile.timing.low_ms)},
                                  {"high_ms", timed(profile.timing.high_ms)},
                                  {"finished_at", Value(profile.finished_at)}},
                                 profile.sizes, profile.config));
    if (profile.timing.energy_mj) rows.back().emplace_back("energy_mj", Value(*profile.timing.energy_mj));
    if (profile.cut_short_after)
      rows.back().emplace_back("cut_short_after", Value(static_cast<int64_t>(*profile.cut_short_after)));
  }
  CsvWriter writer(rows);
  for (const Config& row : rows) writer.add(row);
  return writer.text();
}

std::string profiles_text(const app::ProfileList& list) {
  std::vector<Row> rows{{"problem", "device", "back end", "size", "state", "time", "metrics", "since",
                         "configuration", "checked", "note"}};
  for (const Listed& each : list.profiles) {
    const Profile& profile = each.profile;
    rows.push_back({profile.name, profile.device.label(), profile.device.backend, to_string(profile.sizes),
                    listed_state_name(each.state) + (is_stale(each) ? ", STALE" : "") +
                        (profile.cut_short_after ? ", CUT SHORT" : ""),
                    each.is_timed ? format_milliseconds(profile.timing.time_ms) : "",
                    to_string(profile.timing.metrics), format_moment(profile.finished_at),
                    to_string(profile.config), profile.assurance ? checked_in_brief(*profile.assurance) : "",
                    fmt::format("{}", fmt::join(notes_of(each), "; "))});
  }
  std::string text = list.profiles.empty() ? "No profiles.\n" : format_table(rows);
  for (const Portfolio& portfolio : list.portfolios) text += "\n" + format_portfolio(portfolio);
  return text;
}

Json profiles_json(const app::ProfileList& list) {
  Json document{{"profiles", Json::array()}, {"portfolios", Json::array()}};
  for (const Listed& each : list.profiles) document["profiles"].push_back(json_of(each));
  for (const Portfolio& portfolio : list.portfolios) {
    document["portfolios"]
        .emplace_back(Json{{"problem", portfolio.name}, {"device", json_of(portfolio.device)}})
        .update(json_of(portfolio));
  }
  return document;
}

}  // namespace tunefarm
