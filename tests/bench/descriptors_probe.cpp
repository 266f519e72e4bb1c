// Identifies the reports on standard input, one JSON object a line, by the built-in rules.
#include <iostream>

#include "common/hardware/identity.h"
#include "common/json_value.h"
#include "common/text.h"

int main() {
  using namespace tunefarm;
  for (std::string line; std::getline(std::cin, line);) {
    const Json given = Json::parse(line);
    DeviceReport report{given.value("vendor", ""), given.value("name", ""), given.value("type", "unknown"),
                        tunefarm::unless_empty(given.value("board", ""))};
    if (given.contains("capability"))
      report.compute_capability = {given["capability"][0].get<int>(), given["capability"][1].get<int>()};
    const Descriptor found = identify(report, {given.value("version", "")}, DeviceRules());
    std::cout << Json{found.vendor, found.type, found.generation, found.model_key()} << '\n';
  }
}
