#pragma once

#include <string>

#include "worker/phases.h"
#include "worker/runner/devices/command/process.h"

// What became of a user's program, as the failure of a variant.
namespace tunefarm::command {

// Returns the ends of the process's standard output and error, as evidence.
std::string last_words_of(const Process& process);
// Returns whether a program's words are those with which a driver refuses a card that another process holds.
bool says_card_is_taken(std::string_view words);

// Throws the VariantFailure that describes the event, unless the process has answered or exited with 0.
void throw_if_failed(const Process& process, Process::Event event, const std::string& program,
                     Phase::Kind phase, const TimeLimits& limits);

}  // namespace tunefarm::command
