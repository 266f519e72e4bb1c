#include "cli/output.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

namespace tunefarm::cli {

void print_text(std::string_view text) { fmt::print("{}", text); }

void print_json(const Json& document) { fmt::print("{}\n", dump(document, 2)); }

const Reporter& log_reporter() {
  static const Reporter reporter{.debug = [](const std::string& text) { spdlog::debug("{}", text); },
                                 .info = [](const std::string& text) { spdlog::info("{}", text); },
                                 .warn = [](const std::string& text) { spdlog::warn("{}", text); }};
  return reporter;
}

}  // namespace tunefarm::cli
