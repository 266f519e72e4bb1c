// The flags of the commands that look after a store.
#include "cli/flags/command_line.h"

namespace tunefarm::cli {
namespace {

void add_supervisor(CommandLine& line) {
  auto& folder = line.flags<std::string>();
  line.command("supervise-store", "Keep a private Redis server", "",
               [&folder] { return supervise_server(folder); })
      .add_option("FOLDER", folder)
      ->required();
}

}  // namespace

void add_store_commands(CommandLine& line) { add_supervisor(line); }

}  // namespace tunefarm::cli
