#include "app/progress.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "common/wire/convert.h"

namespace tunefarm {
namespace {

using wire::Progress;

std::string selection_text(const wire::Selection& selection) {
  std::string text;
  const auto add = [&](const char* kind, const auto& wanted) {
    if (!wanted.empty()) text += fmt::format(", {} {}", kind, fmt::join(wanted, " or "));
  };
  add("vendor", selection.vendors());
  add("type", selection.types());
  add("generation", selection.generations());
  add("model", selection.models());
  add("back end", selection.backends());
  return text;
}

}  // namespace

bool has_ended(const Progress& campaign) {
  return campaign.state() != Progress::RUNNING && campaign.state() != Progress::PAUSED;
}

std::optional<std::string> what_it_waits_for(const Progress& campaign) {
  if (has_ended(campaign)) return std::nullopt;
  if (campaign.state() == Progress::PAUSED)
    return "paused until `tunefarm resume " + campaign.campaign() + "`";
  if (campaign.runs().empty())
    return "waiting for a worker that can run it" + selection_text(campaign.order().selection());
  std::set<std::string> absent;
  for (const Progress::Run& run : campaign.runs()) {
    if (!run.finished() && run.workers() == 0) absent.insert(from_wire(run.device()).label());
  }
  if (absent.empty()) return std::nullopt;
  return fmt::format("waiting for a worker with {}", fmt::join(absent, ", and one with "));
}

}  // namespace tunefarm
