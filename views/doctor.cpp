#include "views/doctor.h"

#include <fmt/format.h>

#include <array>

#include "common/text.h"

namespace tunefarm {
namespace {

const char* diagnosis_state_name(app::Diagnosis::State state) {
  constexpr std::array kStateNames{"ok", "absent", "warning", "failed"};
  return kStateNames.at(static_cast<size_t>(state));
}

}  // namespace

std::string checkup_text(const app::Checkup& checkup) {
  std::string text;
  for (const auto& [subject, state, finding, advice] : checkup.diagnoses) {
    text += fmt::format("{:8} {:12} {}\n", diagnosis_state_name(state), subject,
                        printable(std::string(trimmed(finding))));
    if (advice) text += fmt::format("{:21} -> {}\n", "", *advice);
  }
  return text;
}

Json checkup_json(const app::Checkup& checkup) {
  Json checks = Json::array();
  for (const auto& [subject, state, finding, advice] : checkup.diagnoses)
    checks.push_back({{"check", subject},
                      {"state", diagnosis_state_name(state)},
                      {"finding", finding},
                      {"advice", advice.value_or("")}});
  return {{"ok", checkup.is_well()}, {"checks", std::move(checks)}};
}

}  // namespace tunefarm
