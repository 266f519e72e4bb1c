// A user's device rules, as the commands and their runners find them.
#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

class DeviceRulesFile : public Sandbox {
 protected:
  DeviceRulesFile() {
    setenv("XDG_CONFIG_HOME", (root_ / "config").c_str(), 1);
    std::filesystem::create_directories("config/tunefarm");
  }
  ~DeviceRulesFile() override {
    unsetenv("XDG_CONFIG_HOME");
    unsetenv("TUNEFARM_DEVICE_RULES");
  }

  static void write_rules(const std::string& text) { write({{"config/tunefarm/devices.toml", text}}); }
  static Json first_device() { return run({"devices", "--json"}).json()["devices"].at(0); }
};

TEST_F(DeviceRulesFile, TheRuleThatDevicesOffersReachesTheRunners) {
  write_rules("[[rule]]\nname = '*'\ngeneration = 'unknown'\n");
  const std::string advice = run({"devices"}).out;
  ASSERT_THAT(advice, AllOf(HasSubstr("config/tunefarm/devices.toml"), HasSubstr("[[rule]]")));
  const std::string rule = first_device()["rule"];
  EXPECT_THAT(advice, HasSubstr(rule));
  write_rules(replaced(rule, "generation = \"unknown\"", "generation = 'mine'"));
  EXPECT_EQ(first_device()["generation"], "mine");

  write({{"other.toml", "[[rule]]\nname = '*'\ngeneration = 'other'\n"}});
  setenv("TUNEFARM_DEVICE_RULES", "other.toml", 1);
  EXPECT_EQ(run(tune_scale() + Words{"--budget", "1"}).result()["device"]["generation"], "other");
}

TEST_F(DeviceRulesFile, AMistakeOrAMissingFileIsBadInput) {
  write_rules("[[rule]]\nname = 'x'\ngeneraton = 'y'\n");
  const Ending mistaken = run({"devices"});
  EXPECT_EQ(mistaken.code, 2);
  EXPECT_THAT(mistaken.err, HasSubstr("devices.toml:3: "));
  EXPECT_THAT(run(tune_scale()).err, HasSubstr("devices.toml:3: "));
  setenv("TUNEFARM_DEVICE_RULES", "absent.toml", 1);
  const Ending missing = run({"devices"});
  EXPECT_EQ(missing.code, 2);
  EXPECT_THAT(missing.err, HasSubstr("absent.toml: "));
}

TEST_F(DeviceRulesFile, ALaterRuleLetsStoredResultsBeBorrowed) {
  write({{"rocket.json", R"({"device_name": "Rocket 91", "kernel_name": "k", "problem_size": 1,
      "tune_params_keys": ["a"], "tune_params": {"a": [1, 2]},
      "cache": {"1": {"a": 1, "time": 2.0}, "2": {"a": 2, "time": 1.0}}})"}});
  ASSERT_EQ(run({"import", "rocket.json"}).code, 0);
  const Words ask{"best", "k", "--model", "Rocket 92", "--json"};
  EXPECT_EQ(run(ask).json()["match"], "compatibility");
  write_rules("[[rule]]\nname = 'rocket 9?'\nvendor = 'acme'\ntype = 'gpu'\ngeneration = 'nine'\n");
  const Json answer = run(ask).json();
  EXPECT_EQ(answer["match"], "generation");
  EXPECT_EQ(answer["config"]["a"], 2);
  EXPECT_EQ(run({"best", "k", "--model", "ROCKET-91", "--json"}).json()["match"], "exact");
}

}  // namespace
}  // namespace tunefarm::test
