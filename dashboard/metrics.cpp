#include "dashboard/metrics.h"

#include <fmt/format.h>

#include "common/text.h"
#include "common/wire/convert.h"
#include "views/lab_view.h"

namespace tunefarm::dashboard {
namespace {

// Quotes a label's value. Once control characters are removed, JSON's escapes are those of Prometheus.
std::string label_value(std::string text) {
  std::ranges::replace(text, '\t', ' ');
  return dump(printable(std::move(text)));
}

std::string gauge(const char* name, const char* help, const std::map<std::string, double>& by_labels) {
  std::string text = fmt::format("# HELP tunefarm_{0} {1}\n# TYPE tunefarm_{0} gauge\n", name, help);
  for (const auto& [labels, value] : by_labels)
    text += fmt::format("tunefarm_{}{{{}}} {}\n", name, labels, value);
  return text;
}

}  // namespace

std::string metrics_of(const wire::FromCoordinator::Status& status) {
  std::map<std::string, double> workers;
  for (const wire::WorkerStatus& worker : status.workers()) {
    for (const std::string state : {"idle", "busy", "draining", "quarantined"}) {
      workers[fmt::format(R"(model={},backend={},state="{}")", label_value(worker.device().model()),
                          label_value(worker.device().backend()), state)] +=
          state == state_name(worker) ? 1 : 0;
    }
  }

  std::map<std::string, double> campaigns{{R"(state="running")", 0}, {R"(state="paused")", 0}};
  std::map<std::string, double> trials;
  std::map<std::string, double> failed;
  std::map<std::string, double> best;
  for (const wire::Progress& campaign : status.campaigns()) {
    if (!has_ended(campaign)) ++campaigns["state=" + label_value(state_name(campaign))];
    for (const wire::Progress::Run& run : campaign.runs()) {
      const Descriptor device = from_wire(run.device());
      const std::string labels =
          fmt::format(R"(campaign="{}",problem={},model={},class="{:.8}",size={})", campaign.campaign(),
                      label_value(campaign.name()), label_value(device.model), device.device_class(),
                      label_value(to_string(sizes_from(run.sizes()))));
      trials[labels] = static_cast<double>(run.done());
      failed[labels] = static_cast<double>(run.failed());
      if (run.has_best_ms()) best[labels] = run.best_ms() / 1000;
    }
  }

  return gauge("workers", "Connected workers.", workers) + gauge("campaigns", "Open campaigns.", campaigns) +
         gauge("trials", "Trials that have a result.", trials) +
         gauge("failed_trials", "Those that failed.", failed) +
         gauge("best_seconds", "The time of the best variant so far.", best);
}

}  // namespace tunefarm::dashboard
