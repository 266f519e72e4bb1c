#pragma once

#include <functional>
#include <string>

namespace tunefarm {

// Receives what a command has to say while it runs, apart from its result. By default, all is dropped. A
// command may call it from any of its threads.
struct Reporter {
  using Callback = std::function<void(const std::string&)>;

  Callback debug = [](const std::string&) {};
  Callback info = [](const std::string&) {};
  Callback warn = [](const std::string&) {};
};

}  // namespace tunefarm
