#include "views/campaign_results.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "choice/assurance_format.h"
#include "choice/bundle.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "views/assurance.h"
#include "views/cut_short.h"
#include "views/layout_comparison.h"
#include "views/portfolio_view.h"
#include "views/table.h"
#include "views/trial_json.h"
#include "views/wall_clock.h"

namespace tunefarm {
namespace {

using RunResults = app::CampaignResults::Run;

// Returns the declared work at the run's size, or nothing if none is declared or the run's times are in
// doubt.
std::optional<double> amount_at(const std::optional<Expression>& amount, const RunReport& report) {
  return amount ? unless_in_doubt(amount->number(scope_of(report.sizes)), report.assurance) : std::nullopt;
}

// Returns the share of the roofline that the winner reaches, unless there is none or its time is in doubt.
std::optional<double> roofline_share(const RunResults& run) {
  if (!run.roofline || run.report.standings.empty() || doubt_in(run.report.assurance)) return std::nullopt;
  return run.roofline->time_ms / run.report.standings[0].timing.time_ms;
}

// Caches and tensor cores let a kernel pass the probed roofline. Beyond this share it says nothing any more.
constexpr double kMaxRooflineShare = 3;

std::string remark_on_roofline(const app::Roofline& roofline, double share) {
  const std::string peak =
      fmt::format("{:.1f} {}", roofline.peak, roofline.is_of_memory ? "GB/s" : "GFLOP/s");
  if (share <= kMaxRooflineShare)
    return fmt::format("  The winner reaches {:.0f}% of the roofline, which the probed {} set.\n",
                       100 * share, peak);
  return fmt::format(
      "  The winner is {:.0f} times as fast as the probed {} allow. Unless {}, check `{}`, and that the "
      "inputs "
      "make it do all its work.\n",
      share, peak,
      roofline.is_of_memory ? "its data stays in a cache" : "it uses faster units than were probed",
      roofline.is_of_memory ? "bytes" : "flops");
}

const RunReport::Trial& first_with(const RunReport& report, Status status) {
  return *std::ranges::find(report.trials, status,
                            [](const RunReport::Trial& trial) { return trial.outcome.status; });
}

// Returns whether the winner's whole interval lies below that of the default, which is no tie. A race alone
// can be misled where the machine is busy.
bool beats_default(const RunReport& report) {
  if (report.standings.empty() || !report.baseline || report.baseline->is_tie) return false;
  const Timing& winner = report.standings[0].timing;
  const Timing& usual = report.baseline->timing;
  return winner.score() < usual.score() && (winner.cost.has_value() || winner.high_ms < usual.low_ms);
}

Json run_json(const Problem& problem, const RunResults& results) {
  const RunReport& report = results.report;
  Json finalists = Json::array();
  Json ties = Json::array();
  for (const auto& [trial, config, timing, is_tie] : report.standings) {
    finalists.push_back(
        json_of(config, timing, amount_at(problem.flops, report), amount_at(problem.bytes, report)));
    if (is_tie) ties.push_back(json_of(config));
  }
  Json best = finalists.empty() ? Json() : finalists[0];
  if (report.baseline && !finalists.empty())
    best["speedup"] = report.baseline->timing.time_ms / report.standings[0].timing.time_ms;
  if (!finalists.empty()) best["finished"] = report.finished;
  if (const std::optional<double> share = roofline_share(results); share && *share <= kMaxRooflineShare)
    best["roofline"] = {{"share", *share},
                        {"bound", results.roofline->is_of_memory ? "memory" : "arithmetic"}};

  Json failures = Json::object();
  for (const auto& [status, count] : report.failures()) failures[to_string(status)] = count;
  Json prior = Json::array();
  for (const wire::PriorSummary& source : report.prior) {
    prior.push_back({{"device", json_of(from_wire(source.device()))},
                     {"size", json_of(sizes_from(source.sizes()))},
                     {"trials", source.trials()},
                     {"other_source", source.other_source()}});
  }
  Json trials = Json::array();
  for (const RunReport::Trial& trial : report.trials) trials.push_back(json_of(report, trial));

  Json run{{"device", json_of(report.device)},
           {"size", json_of(report.sizes)},
           {"verified", problem.verified && !report.device.is_replay() && !doubt_in(report.assurance)},
           {"checked", checked_json(report.assurance, results.checked_sizes)},
           {"finished", report.finished},
           {"cut_short_after", cut_short_json(results.cut_short_after)},
           {"error", report.error.empty() ? Json() : Json(report.error)},
           {"recheck",
            report.recheck.empty() ? Json() : Json{{"moved", report.has_moved}, {"finding", report.recheck}}},
           {"warm_start", prior},
           {"best", best},
           {"finalists", finalists},
           {"ties", ties},
           {"beats_default", beats_default(report)},
           {"settled", !report.never_settled},
           {"failures", failures},
           {"notes", report.notes},
           {"stored_trials", results.stored_trials},
           {"trials", std::move(trials)}};
  if (problem.module() && !finalists.empty())
    run.update(layout_comparison_json({problem, report.device, report.standings[0].config}),
               /*merge_objects=*/true);
  return run;
}

std::string label_of(const RunReport& report, const RunReport::Standing& standing, size_t place) {
  std::string label = std::to_string(place + 1);
  if (place == 0) label = report.finished ? "winner" : "best so far";
  if (standing.is_tie) label += ", a tie";
  if (!standing.trial) return label + " (of another search)";
  return report.is_search && *standing.trial == RunLog::kBaselineTrial ? label + " (default)" : label;
}

std::string standings_table(const Problem& problem, const RunReport& report) {
  const std::optional<RunReport::Standing>& baseline = report.baseline;
  std::vector<Row> rows{{"", "time", "95% interval", "clock", "energy", "GFLOP/s", "GB/s", "speed-up",
                         "metrics", "configuration"}};
  const auto add = [&](const std::string& label, const RunReport::Standing& standing) {
    const Timing& timing = standing.timing;
    rows.push_back({label, format_milliseconds(timing.time_ms),
                    timing.samples_ms.size() > 1 ? format_interval(timing) : "", format_clock(timing),
                    format_energy(timing), format_rate(amount_at(problem.flops, report), timing.time_ms),
                    format_rate(amount_at(problem.bytes, report), timing.time_ms),
                    baseline ? fmt::format("{:.2f}x", baseline->timing.time_ms / timing.time_ms) : "",
                    to_string(timing.metrics), to_string(standing.config)});
  };
  for (size_t place = 0; place < report.standings.size(); ++place)
    add(label_of(report, report.standings[place], place), report.standings[place]);
  if (baseline && std::ranges::count(report.standings, baseline->trial, &RunReport::Standing::trial) == 0)
    add(baseline->is_tie ? "default, a tie" : "default", *baseline);

  const RunReport::Trial* first = report.is_search ? report.find(RunLog::kBaselineTrial) : nullptr;
  if (first == nullptr || first->outcome.ok()) return format_table(rows, /*indent=*/2);
  return format_table(rows, /*indent=*/2) +
         fmt::format("  The default failed: {}.\n", to_string(first->outcome.status));
}

std::string failures_table(const RunReport& report) {
  constexpr size_t kMaxShown = 160;
  std::vector<Row> rows{{"failures", "count", "the first", ""}};
  for (const auto& [status, count] : report.failures()) {
    const RunReport::Trial& first = first_with(report, status);
    rows.push_back({to_string(status), std::to_string(count), report.id_of(first),
                    fmt::format("{}: {}", in_brief(first.config),
                                split(first.outcome.evidence, '\n')[0].substr(0, kMaxShown))});
  }
  return format_table(rows, /*indent=*/2);
}

std::string remarks_on_winner(const Problem& problem, const RunResults& results) {
  const RunReport& report = results.report;
  if (report.device.is_replay()) return "  Replayed from a recording.\n";
  std::string text = problem.verified ? "" : "  Outputs were NOT verified.\n";
  if (const std::optional<std::string> doubt = doubt_in(report.assurance))
    text += fmt::format("  The winner is NOT verified: {}.\n", *doubt);
  if (const std::optional<double> share = roofline_share(results))
    text += remark_on_roofline(*results.roofline, *share);

  // A simulated device's sizes are told with its analysis, below.
  const RunReport::Trial* winner = report.winning_trial();
  const bool has_analysis = winner != nullptr && winner->outcome.analysis;
  if (report.assurance) {
    for (const std::string& sentence :
         sentences_of(*report.assurance, has_analysis ? std::vector<Sizes>() : results.checked_sizes))
      text += fmt::format("  {}\n", sentence);
  }
  if (!has_analysis) return text;
  const Analysis& analysis = *winner->outcome.analysis;
  text +=
      fmt::format("  These times are a model's. The winner is bound by {}; `tunefarm explain` says more.\n",
                  analysis.bottleneck);
  if (analysis.verified_sizes.empty()) return text;
  return text + fmt::format("  Its {} were checked at {}.\n",
                            problem.verified ? "results, races and bounds" : "races and bounds",
                            format_sizes(analysis.verified_sizes));
}

std::string run_text(const Problem& problem, const RunResults& results) {
  const RunReport& report = results.report;
  const size_t reused = results.stored_trials;
  std::string text = printable(
      fmt::format("\n{}{} on {}: {} trials{}{}\n\n", problem.name,
                  report.sizes.empty() ? "" : " at " + to_string(report.sizes), report.device.label(),
                  report.trials.size(), reused > 0 ? fmt::format(", {} of them from the store", reused) : "",
                  report.finished ? "" : ", UNFINISHED"));
  if (!report.recheck.empty())
    text += fmt::format("  {}: {}.\n\n", report.has_moved ? "Searched again" : "Holds",
                        printable(report.recheck));
  if (!report.standings.empty() && problem.module()) {
    text += layout_comparison_text({problem, report.device, report.standings[0].config}) + "\n";
  } else if (!report.standings.empty()) {
    text += fmt::format("{}{}\n", standings_table(problem, report),
                        printable(remarks_on_winner(problem, results)));
  }
  if (results.cut_short_after)
    text += fmt::format("  The search was {}.\n\n", cut_short_text(*results.cut_short_after));
  if (!report.failures().empty()) text += fmt::format("{}\n", failures_table(report));
  std::vector<Row> sources{{"warm start from", "trials", "size", "source"}};
  for (const wire::PriorSummary& source : report.prior) {
    sources.push_back({from_wire(source.device()).label(), std::to_string(source.trials()),
                       to_string(sizes_from(source.sizes())), source.other_source() ? "earlier" : ""});
  }
  if (!report.prior.empty()) text += fmt::format("{}\n", format_table(sources, /*indent=*/2));
  return text;
}

void add_condition_warnings(const RunReport& report, std::vector<Remark>& remarks) {
  if (report.never_settled) {
    remarks.push_back(
        {Remark::Level::kWarning, fmt::format("{} never settled: the finalists were timed in slow spells, "
                                              "side by side, and may be faster in quiet",
                                              printable(report.device.model))});
  }
  for (const auto& [condition, what] : {std::pair{"throttled_samples", "it was throttled, even after pauses"},
                                        {"other_processes", "other processes had it open"}}) {
    size_t count = 0;
    for (const RunReport::Trial& trial : report.trials) {
      const auto found = trial.outcome.conditions.find(condition);
      if (found != trial.outcome.conditions.end() && found->second > 0) ++count;
    }
    if (count == 0) continue;
    remarks.push_back(
        {Remark::Level::kWarning, printable(fmt::format("{} of {} trials on {} were timed while {}", count,
                                                        report.trials.size(), report.device.model, what))});
  }
}

// Says why a run has no winner: the failure counts, and the first compiler log or else the first failure.
std::string failure_of(const RunReport& report) {
  if (!report.error.empty()) return printable(fmt::format("on {}: {}", report.device.label(), report.error));
  if (report.trials.empty())
    return printable(fmt::format("no trial on {} ended within the budget, so no profile is stored",
                                 report.device.label()));

  const std::map<Status, size_t> failures = report.failures();
  std::vector<std::string> counts;
  counts.reserve(failures.size());
  for (const auto& [status, count] : failures) {
    counts.push_back(fmt::format("{} {}", count, to_string(status)));
  }
  const RunReport::Trial& first = failures.contains(Status::kCompileError)
                                      ? first_with(report, Status::kCompileError)
                                      : report.trials.at(0);
  return fmt::format("every variant failed on {} ({}), so no profile is stored. The first {}, of {}:\n{}",
                     report.device.label(), fmt::join(counts, ", "),
                     first.outcome.status == Status::kCompileError ? "compiler log" : "failure",
                     in_brief(first.config), printable(std::string(trimmed(first.outcome.evidence))));
}

}  // namespace

std::string results_text(const app::CampaignResults& results) {
  std::string text;
  for (const RunResults& run : results.runs) text += run_text(results.problem, run);
  for (const Portfolio& portfolio : results.portfolios) text += format_portfolio(portfolio) + "\n";
  if (results.wall_clock) text += wall_clock_text(*results.wall_clock) + "\n";
  return text;
}

Json results_json(const app::CampaignResults& results) {
  Json runs = Json::array();
  for (const RunResults& run : results.runs) {
    const std::string text = run_text(results.problem, run);
    runs.emplace_back(run_json(results.problem, run))["report"] = trimmed(text);
  }
  Json portfolios = Json::array();
  for (const Portfolio& portfolio : results.portfolios)
    portfolios.emplace_back(json_of(portfolio))["device"] = json_of(portfolio.device);

  Json document{{"campaign", results.campaign},
                {"problem", results.problem.name},
                {"finished", results.is_finished()},
                {"portfolios", std::move(portfolios)},
                {"results", std::move(runs)}};
  if (results.wall_clock) document["profile"] = wall_clock_json(*results.wall_clock);
  return document;
}

std::vector<Remark> results_remarks(const app::CampaignResults& results) {
  std::vector<Remark> remarks;
  for (const app::CampaignResults::Run& run : results.runs) {
    for (const std::string& note : run.report.notes)
      remarks.push_back({Remark::Level::kInfo, printable(note)});
    add_condition_warnings(run.report, remarks);
    if (const std::optional<std::string> doubt = doubt_in(run.report.assurance)) {
      remarks.push_back(
          {Remark::Level::kWarning,
           printable(fmt::format("the winner on {} is not verified: {}", run.report.device.model, *doubt))});
    }
    if (run.has_failed()) remarks.push_back({Remark::Level::kError, failure_of(run.report)});
  }
  if (!results.has_succeeded() && !results.has_failed_run())
    remarks.push_back({Remark::Level::kError, "no variant has passed yet"});
  return remarks;
}

}  // namespace tunefarm
