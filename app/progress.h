#pragma once

#include <functional>
#include <optional>
#include <string>

#include "common/wire/messages.pb.h"

namespace tunefarm {

// Receives a campaign's progress while a command waits for it.
struct ProgressListener {
  // This is called once a lab's coordinator has accepted a submission.
  std::function<void(const wire::Progress&)> on_submitted = [](const wire::Progress&) {};
  std::function<void(const wire::Progress&)> on_update = [](const wire::Progress&) {};
  // This is called when the waiting ends. Updates begin again if the results then cannot be read.
  std::function<void()> on_end = [] {};
};

bool has_ended(const wire::Progress& campaign);
// Returns why the campaign is blocked, if it is.
std::optional<std::string> what_it_waits_for(const wire::Progress& campaign);

}  // namespace tunefarm
