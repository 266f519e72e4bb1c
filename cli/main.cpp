// The one place where exceptions become exit codes.
#include <spdlog/cfg/env.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/command_line.h"
#include "common/error.h"
#include "common/system.h"
#include "common/text.h"

namespace tunefarm::cli {
namespace {

// Sends the log to standard error, as standard output is for results. On a terminal, a log line first erases
// the progress line.
void set_up_logging() {
  const char* no_color = std::getenv("NO_COLOR");
  const bool is_plain = no_color != nullptr && *no_color != '\0';
  spdlog::set_default_logger(spdlog::stderr_color_mt(
      "tunefarm", is_plain ? spdlog::color_mode::never : spdlog::color_mode::automatic));
  spdlog::set_pattern(isatty(STDERR_FILENO) != 0 ? "\r\033[K%^%l%$: %v" : "%l: %v");
  spdlog::cfg::load_env_levels();
}

// Returns whether standard output's pipe was closed, as by `| head`. That is not an error to report.
bool has_lost_its_reader(const std::exception& error) {
  const auto* failure = dynamic_cast<const std::system_error*>(&error);
  return failure != nullptr && failure->code() == std::errc::broken_pipe && std::ferror(stdout) != 0;
}

int run_guarded(int argc, char** argv) {
  const auto report = [](const std::exception& error, int exit_code) {
    spdlog::error("{}", printable(error.what()));
    return exit_code;
  };
  try {
    const int exit_code = CommandLine().run(argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) throw_errno("cannot write the result");
    return exit_code;
  } catch (const InputError& error) {
    return report(error, kExitBadInput);
  } catch (const std::exception& error) {
    if (has_lost_its_reader(error)) return 128 + SIGPIPE;
    return report(error, received_stop_signal() ? 128 + *received_stop_signal() : kExitFailed);
  }
}

}  // namespace
}  // namespace tunefarm::cli

int main(int argc, char** argv) {
  prctl(PR_SET_NAME, "tunefarm");  // helpers are started as /proc/self/exe
  std::signal(SIGPIPE, SIG_IGN);   // hiredis writes to sockets that may be closed
  tunefarm::cli::set_up_logging();
  return tunefarm::cli::run_guarded(argc, argv);
}
