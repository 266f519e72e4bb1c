#include "views/lab_view.h"

#include <fmt/format.h>

#include "common/wire/convert.h"
#include "views/table.h"

namespace tunefarm {
namespace {

using wire::Progress;

std::string run_state(const Progress& campaign, const Progress::Run& run) {
  if (!run.error().empty()) return "failed: " + std::string(split(run.error(), '\n')[0]);
  if (run.finished()) return run.has_best_ms() ? "finished" : "finished: every variant failed";
  if (campaign.state() != Progress::RUNNING) return state_name(campaign);
  if (run.workers() == 0) return "waiting for a worker";
  if (run.finals()) return "in the finals";
  if (run.window() > 0 && run.workers() > run.window()) {
    return fmt::format("searching; --window {} leaves at least {} of its workers to others", run.window(),
                       run.workers() - run.window());
  }
  return run.busy() > 0 ? "searching" : "waiting for its turn";
}

std::string campaign_text(const Progress& campaign) {
  std::string text =
      fmt::format("campaign {}: {}, {}", campaign.campaign(), campaign.name(), state_name(campaign));
  const wire::Order& order = campaign.order();
  if (order.priority() != 0) text += fmt::format(", priority {}", order.priority());
  if (order.follow()) text += ", following the fleet";
  text += campaign.has_order() ? fmt::format(", from {}\n", order.submitter()) : ", of a `tune`\n";
  if (campaign.runs().empty())
    return fmt::format("{}  {}\n", text, what_it_waits_for(campaign).value_or("") + campaign.error());
  std::vector<Row> rows{{"device", "size", "trials", "failed", "best", "busy", "state"}};
  for (const Progress::Run& run : campaign.runs()) {
    rows.push_back(
        {from_wire(run.device()).label(), to_string(sizes_from(run.sizes())),
         run.has_planned() && !run.finished() ? fmt::format("{} of {}", run.done(), run.planned())
                                              : std::to_string(run.done()),
         std::to_string(run.failed()), run.has_best_ms() ? format_milliseconds(run.best_ms()) : "",
         run.finished() || has_ended(campaign) ? "" : fmt::format("{} of {}", run.busy(), run.workers()),
         run_state(campaign, run)});
  }
  return text + format_table(rows, /*indent=*/2);
}

}  // namespace

std::string state_name(const Progress& campaign) {
  return campaign.state() == Progress::BAD_INPUT ? "failed"
                                                 : lower_case(Progress::State_Name(campaign.state()));
}

std::string state_name(const wire::WorkerStatus& worker) {
  return lower_case(wire::WorkerStatus::State_Name(worker.state()));
}

std::string campaign_state_text(const Progress& campaign) {
  return fmt::format("campaign {}: {}, {}\n", campaign.campaign(), printable(campaign.name()),
                     state_name(campaign));
}

std::string campaign_id_text(const Progress& campaign) { return campaign.campaign() + "\n"; }

Json campaign_json(const Progress& campaign) {
  Json results = Json::array();
  for (const Progress::Run& run : campaign.runs()) {
    results.push_back({{"device", json_of(from_wire(run.device()))},
                       {"size", json_of(sizes_from(run.sizes()))},
                       {"done", run.done()},
                       {"planned", run.has_planned() ? Json(run.planned()) : Json()},
                       {"failed", run.failed()},
                       {"best_ms", run.has_best_ms() ? Json(run.best_ms()) : Json()},
                       {"workers", run.workers()},
                       {"busy", run.busy()},
                       {"finished", run.finished()},
                       {"state", run_state(campaign, run)},
                       {"notes", std::vector<std::string>(run.notes().begin(), run.notes().end())}});
  }
  const std::optional<std::string> waiting = what_it_waits_for(campaign);
  return {{"campaign", campaign.campaign()},
          {"problem", campaign.name()},
          {"state", state_name(campaign)},
          {"error", campaign.error().empty() ? Json() : Json(campaign.error())},
          {"waiting", waiting ? Json(*waiting) : Json()},
          {"priority", campaign.order().priority()},
          {"follow", campaign.order().follow()},
          {"submitter", campaign.order().submitter()},
          {"submitted_at", campaign.order().submitted_at()},
          {"results", std::move(results)}};
}

Json json_of(const wire::WorkerStatus& worker) {
  const auto if_any = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"name", worker.name()},
          {"device", json_of(from_wire(worker.device()))},
          {"state", state_name(worker)},
          {"campaign", if_any(worker.campaign())},
          {"activity", if_any(worker.activity())},
          {"reason", if_any(worker.reason())},
          {"quarantines", worker.quarantines()},
          {"results", worker.results()}};
}

Json status_json(const wire::FromCoordinator::Status& status, const std::string& coordinator) {
  Json workers = Json::array();
  for (const wire::WorkerStatus& worker : status.workers()) {
    workers.push_back(json_of(worker));
  }
  Json campaigns = Json::array();
  for (const Progress& campaign : status.campaigns()) campaigns.push_back(campaign_json(campaign));
  return {{"coordinator", coordinator}, {"workers", std::move(workers)}, {"campaigns", std::move(campaigns)}};
}

std::string status_text(const wire::FromCoordinator::Status& status, const std::string& coordinator) {
  constexpr int kMaxListedWorkers = 40;
  std::map<std::string, size_t> counts;
  std::vector<Row> rows{{"worker", "device", "results", "state"}};
  for (const wire::WorkerStatus& worker : status.workers()) {
    ++counts[state_name(worker)];
    // In a large fleet, only the workers whose state has a reason are listed.
    if (status.workers_size() > kMaxListedWorkers && worker.reason().empty()) continue;
    std::string state = state_name(worker);
    if (!worker.campaign().empty()) state += " with " + worker.campaign();
    if (!worker.reason().empty()) state += ": " + std::string(split(worker.reason(), '\n')[0]);
    rows.push_back(
        {worker.name(), from_wire(worker.device()).label(), std::to_string(worker.results()), state});
  }

  std::string text = fmt::format("coordinator {}: {} worker{}", coordinator, status.workers_size(),
                                 status.workers_size() == 1 ? "" : "s");
  for (const auto& [state, count] : counts) text += fmt::format(", {} {}", count, state);
  text += "\n" + (rows.size() > 1 ? format_table(rows, /*indent=*/2) : "");
  for (const Progress& campaign : status.campaigns()) text += "\n" + campaign_text(campaign);
  return printable(text + (status.campaigns().empty() ? "\nno campaigns\n" : ""));
}

}  // namespace tunefarm
