#include "worker/runner/devices/command/failures.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstring>

#include "backends/accelerator.h"
#include "common/text.h"

namespace tunefarm::command {

std::string last_words_of(const Process& process) {
  constexpr size_t kMaxBytes = 4000;
  std::string words;
  for (const std::string* text : {&process.output(), &process.errors()}) {
    const std::string_view end =
        trimmed(std::string_view(*text).substr(text->size() - std::min(text->size(), kMaxBytes)));
    if (!end.empty()) words += "\n" + std::string(end);
  }
  return words;
}

bool says_card_is_taken(std::string_view words) {
  return words.find("busy or unavailable") != std::string_view::npos;
}

void throw_if_failed(const Process& process, Process::Event event, const std::string& program,
                     Phase::Kind phase, const TimeLimits& limits) {
  const bool is_build = phase == Phase::COMPILING;
  const Status status = is_build ? Status::kCompileError : Status::kLaunchError;
  if (event == Process::Event::kLine) return;

  if (event == Process::Event::kTimeUp) {
    Outcome outcome = timed_out(phase, limits);
    if (phase == Phase::STARTING)
      outcome.evidence = fmt::format("its first reply took over {:g} s (--compile-timeout and --timeout)",
                                     limits.compile_s + limits.launch_s);
    outcome.evidence += last_words_of(process);
    throw VariantFailure(std::move(outcome));
  }
  if (event == Process::Event::kFlood) {
    throw VariantFailure(status, fmt::format("{} printed more than the limit of {} MiB{}", program,
                                             Process::kMaxOutputBytes >> 20, last_words_of(process)));
  }

  const Process::Ending& ending = process.ending();
  if (ending.start_error != 0) {
    // The failure is machine-bound: the program may be installed later, or on another worker.
    throw VariantFailure(
        failure(status, fmt::format("cannot start '{}': {}", program, std::strerror(ending.start_error))),
        /*is_machine_bound=*/true);
  }
  if (ending.status == 0) return;
  const std::string how = fmt::format("{} ended with {}", program, describe_exit(ending.status));
  if (is_build)
    throw VariantFailure(status, fmt::format("{}\n{}{}", how, process.errors(), process.output()));
  const std::string words = last_words_of(process);
  throw VariantFailure(failure(WIFSIGNALED(ending.status) ? Status::kCrash : status, how + words),
                       /*is_machine_bound=*/says_card_is_taken(words));
}

}  // namespace tunefarm::command
