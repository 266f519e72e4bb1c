#include "runtime/asking.h"

#include <fmt/format.h>

#include "choice/chain.h"
#include "choice/freshness.h"
#include "common/json_value.h"
#include "runtime/failure.h"

namespace tunefarm::runtime {
namespace {

// Returns the catalog as it was when that source was the latest. Its problem file is gone, so only the caller
// can tell which configurations it allows.
Catalog as_of_source(Catalog catalog, const SourceHash& source_hash) {
  catalog.source_hash = source_hash;
  catalog.problem = nullptr;
  assume_newest_data(catalog);
  return catalog;
}

std::string json_for_caller(const Answer& answer) {
  const Profile* profile = answer.profile;
  return dump(Json{{"config", json_of(answer.config)},
                   {"match", to_string(answer.match)},
                   {"size_tuned", answer.size_was_tuned},
                   {"finished", profile != nullptr && profile->is_finished && !profile->cut_short_after},
                   {"pinned", answer.is_pinned},
                   {"verified", answer.verified}});
}

}  // namespace

void offer_answers(const Catalog& catalog, const CallersQuestion& question) {
  if (catalog.source_hash != question.source_hash)
    return offer_answers(as_of_source(catalog, question.source_hash), question);

  const Question asked{
      .device = question.device, .is_described = true, .size_changes = question.sizes, .must_launch = true};
  const Choice choice = choose(catalog, asked, [&](const Answer& answer) -> std::optional<std::string> {
    if (question.accepts(json_for_caller(answer))) return std::nullopt;
    return "the caller has refused it";
  });
  if (!choice.answer) {
    throw Error(TUNEFARM_NO_VARIANT,
                fmt::format("no configuration of '{}' is known for {} at {}", catalog.name,
                            question.device.label(), to_string(question.sizes)));
  }
}

}  // namespace tunefarm::runtime
