#pragma once

#include <list>

#include "common/text.h"
#include "tests/support/sandbox.h"

namespace tunefarm::test {

// Waits until the command has logged the text so many times.
inline testing::AssertionResult says(const Command& command, const std::string& text, int times = 1) {
  const bool said = eventually([&] {
    const std::string log = command.err();
    size_t at = 0;
    for (int seen = 0; seen < times && at != std::string::npos; ++seen)
      at = log.find(text, seen == 0 ? 0 : at + 1);
    return at != std::string::npos;
  });
  return said ? testing::AssertionSuccess() : testing::AssertionFailure() << "its log is:\n" << command.err();
}

inline testing::AssertionResult fails(const Ending& ending, int code, const std::string& text) {
  if (ending.code == code && ending.err.find(text) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "expected '" << text << "', but it ended with " << ending.code
                                     << ":\n"
                                     << ending.err;
}

// A sandbox with recordings of four GPUs, in which commands run in the background until the test ends.
class Lab : public Sandbox {
 protected:
  Lab() {
    for (const auto& [file, model] : models_) write({{file, made_up_cache(model)}});
  }

  Command& start(const Words& words) { return commands_.emplace_back(words); }
  Command& start_with(const char* variable, const std::string& value, const Words& words) {
    setenv(variable, value.c_str(), 1);
    Command& command = start(words);
    unsetenv(variable);
    return command;
  }

  Command& coordinator(const Words& more = {}) {
    Command& command = start(Words{"coordinator", "--listen", port_.url("tcp")} + more);
    EXPECT_TRUE(says(command, "active at"));
    return command;
  }

  // A trial takes about half a second times `delay`. Returns once its first device is at work.
  Command& worker(const std::string& recording, const std::string& delay = "0", const Words& more = {}) {
    Command& command =
        start_with("SPDLOG_LEVEL", "debug",
                   Words{"worker", "--device", "replay:" + recording, "--replay-delay", delay} + more);
    EXPECT_TRUE(says(command, "working for"));
    return command;
  }

  // The flags of one who has nothing but that invitation.
  static Words invite(const std::string& role) {
    EXPECT_EQ(run({"invite", role, "--role", role, "--output", role + ".invitation"}).code, 0);
    return {"--invitation", role + ".invitation", "--data-dir", "home of " + role};
  }

  static Words submit_a100(const Words& more = {}) {
    return Words{"submit", "--device", "replay:a100.json", "--json"} + more;
  }

  // Waits until `status --json` has a value at that place, for which the matcher holds.
  static testing::AssertionResult shows(const std::string& pointer, const testing::Matcher<Json>& matcher) {
    Ending last{};
    const Json::json_pointer place(pointer);
    const bool shown = eventually([&] {
      last = run({"status", "--json"});
      return last.code == 0 && last.json().contains(place) && matcher.Matches(last.json().at(place));
    });
    return shown ? testing::AssertionSuccess() : testing::AssertionFailure() << last.out << last.err;
  }
  static testing::AssertionResult has_done(int trials) {
    return shows("/campaigns/0/results/0/done", testing::Ge(trials));
  }

  // Waits until a worker with that --health-file has read all that the coordinator has sent it by now.
  static void await_heartbeats(const std::string& health_file) {
    for (int beat = 0; beat < 2; ++beat) {
      std::filesystem::remove(health_file);
      ASSERT_TRUE(eventually([&] { return std::filesystem::exists(health_file); }));
    }
  }

  [[nodiscard]] pid_t only(const std::string& command_line) const {
    std::map<pid_t, std::string> found;
    const auto is_alone = [&] {
      found = processes();
      std::erase_if(found, [&](const auto& process) { return !process.second.starts_with(command_line); });
      return found.size() == 1;
    };
    if (!eventually(is_alone)) throw std::runtime_error("not exactly one process is " + command_line);
    return found.begin()->first;
  }

  // Kills the sandbox's runners: those of its devices, and those that compile.
  void kill_runners() const {
    for (const auto& [pid, command_line] : processes()) {
      if (command_line.starts_with("tunefarm runner")) kill(pid, SIGKILL);
    }
  }

  // The trials of a `tune` with one worker and an empty store.
  static std::vector<Json> trials_alone(const std::string& recording, const Words& search) {
    return column(run(Words{"tune", "--device", "replay:" + recording, "--no-warm-start", "--json",
                            "--data-dir", random_token()} +
                      search)
                      .result(),
                  "/config");
  }

  const Files models_{{"a100.json", "NVIDIA A100"},
                      {"k40.json", "NVIDIA Tesla K40m"},
                      {"mi250x.json", "AMD Instinct MI250X"},
                      {"w6600.json", "AMD Radeon PRO W6600"}};
  const Port port_;

 private:
  std::list<Command> commands_;
};

}  // namespace tunefarm::test
