#include "choice/answer_json.h"

#include "choice/assurance_format.h"
#include "choice/bundle.h"
#include "choice/result_json.h"

namespace tunefarm {
namespace {

Json padding_json(const std::optional<Padding>& padding) {
  if (!padding) return {};
  return {{"multiples", json_of(padding->multiples)},
          {"size", json_of(padding->padded)},
          {"wasted_memory", padding->wasted_memory},
          {"wasted_flops", or_null(padding->wasted_flops)}};
}

}  // namespace

const Profile* own_profile(const Answer& answer) {
  return answer.size_was_tuned && !answer.is_pinned ? answer.profile : nullptr;
}

std::optional<size_t> cut_short_after(const Answer& answer) {
  return answer.profile != nullptr ? answer.profile->cut_short_after : std::nullopt;
}

std::optional<std::string> advice_for(const Choice& choice) {
  if (choice.answer && choice.answer->match == Match::kExact) {
    if (choice.answer->stale.empty()) return std::nullopt;
    return "`tunefarm recheck` verifies and re-times it here";
  }
  if (choice.device.generation != "unknown") return std::nullopt;
  return "this device's generation is unknown. Tune it with `tunefarm tune PROBLEM --device DEVICE`, and "
         "contribute its "
         "description: what `tunefarm devices --json` and `tunefarm probe` give, and a rule as in "
         "docs/devices.md";
}

Json answer_json(const Catalog& catalog, const Choice& choice, bool explains) {
  const Answer& answer = *choice.answer;
  const Profile* own = own_profile(answer);
  Json object = own != nullptr ? json_of(*own)
                               : Json{{"config", json_of(answer.config)},
                                      {"time_ms", answer.time ? Json(answer.time->time_ms) : Json()}};
  Json lenders = Json::array();
  for (const Descriptor& device : answer.borrowed_from) lenders.push_back(json_of(device));
  object.update({{"match", to_string(answer.match)},
                 {"finished", is_finished(answer)},
                 {"cut_short_after", cut_short_json(cut_short_after(answer))},
                 {"problem", catalog.name},
                 {"file", catalog.origin ? Json(*catalog.origin) : Json()},
                 {"size", json_of(answer.sizes)},
                 {"device", json_of(own != nullptr && answer.stale.empty() ? own->device : choice.device)},
                 {"verified", answer.verified},
                 {"checked", checked_json(answer.assurance, answer.checked_sizes)},
                 {"size_tuned", answer.size_was_tuned},
                 {"pinned", answer.is_pinned},
                 {"stale", !answer.stale.empty()},
                 {"differences", answer.stale},
                 {"from", choice.steps.back().result},
                 {"borrowed_from", lenders},
                 {"worst_slowdown", or_null(answer.worst_slowdown)},
                 {"expected_loss", or_null(answer.expected_loss)},
                 {"measured", answer.time ? Json{{"device", json_of(answer.time->device)},
                                                 {"size", json_of(answer.time->sizes)}}
                                          : Json()},
                 {"padding", padding_json(padding_for(catalog, choice, answer.sizes))},
                 {"portfolio", answer.branch ? json_of(*answer.portfolio) : Json()},
                 {"advice", advice_for(choice).value_or("")}});

  if (const Profile* profile = answer.profile) {
    object.update({{"checked_sizes", json_of(profile->checked_sizes)},
                   {"source_hash", profile->source_hash.stored()},
                   {"campaign", profile->campaign},
                   {"finished_at", profile->finished_at}});
  }
  for (const Choice::Step& step : explains ? choice.steps : std::vector<Choice::Step>())
    object["steps"].push_back({{"step", step.name}, {"result", step.result}});
  return object;
}

Json no_answer_json(const Padding& padding) {
  return {{"config", nullptr}, {"padding", padding_json(padding)}};
}

}  // namespace tunefarm
