#include "coordinator/report.h"

#include "common/wire/convert.h"

namespace tunefarm {

std::map<Status, size_t> RunReport::failures() const {
  std::map<Status, size_t> counts;
  for (const Trial& trial : trials) {
    if (!trial.outcome.ok()) ++counts[trial.outcome.status];
  }
  return counts;
}

std::optional<double> RunReport::baseline_ms() const {
  for (const Ledger::Standing& standing : standings) {
    if (standing.trial == 0) return standing.timing.time_ms;
  }
  if (trials.empty() || !trials[0].outcome.ok()) return std::nullopt;
  return trials[0].outcome.timing->time_ms;
}

RunReport read_report(Store& store, const wire::Progress::Run& run) {
  RunReport report{
      from_wire(run.device()), sizes_from(run.sizes()), {}, {}, {run.notes().begin(), run.notes().end()}};
  Ledger ledger;
  report.prior = {run.prior().begin(), run.prior().end()};
  // Only so far, for another command may have extended the campaign since.
  store.read_log(run.id(), run.log_length(), [&](const wire::LogEntry& entry) {
    ledger.apply(entry);
    report.trials.resize(ledger.extent());
    if (entry.has_measured()) {
      const wire::LogEntry::Measured& measured = entry.measured();
      report.trials[measured.trial()] = {config_from(measured.config()), from_wire(measured.outcome()),
                                         measured.reused()};
    } else if (entry.has_checked() && entry.checked().outcome().status() != wire::Outcome::OK) {
      report.trials[entry.checked().trial()].outcome = from_wire(entry.checked().outcome());
    }
  });
  report.trials.resize(ledger.prefix());
  report.standings = ledger.standings();
  return report;
}

}  // namespace tunefarm
