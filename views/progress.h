#pragma once

#include <string>

#include "common/json_value.h"
#include "common/wire/messages.pb.h"

namespace tunefarm {

// Returns one line on a campaign's progress, which details `run`. The time left is estimated from the pace
// since `earlier`, a former state of that run.
std::string progress_text(const wire::Progress& progress, const wire::Progress::Run& run,
                          const wire::Progress::Run& earlier);
// Returns the campaign's progress with a line of text, as --json-progress shows it.
Json progress_json(const wire::Progress& progress, const std::string& text);

}  // namespace tunefarm
