#pragma once

#include "tests/support/sandbox.h"

namespace tunefarm::test {

class WithSimulator : public Sandbox {
 protected:
  void SetUp() override {
    TUNEFARM_REQUIRE(
        std::filesystem::exists(std::filesystem::path(TUNEFARM_BINARY).parent_path() / "libtunefarm-sim.so"),
        "the headers of Oclgrind are not installed")
  }

  static Words tune_on(const std::string& device, const std::string& problem = "scale.toml") {
    return {"tune", problem, "--device", "sim:" + device, "--strategy", "exhaustive", "--json"};
  }

  // The scale problem with this body, in groups of 64, for MODE from 0 on. Its item is `i`.
  static void write_modes(int modes, const std::string& body) {
    edit("scale.toml", "[16, 32, 64]", "[64]\nMODE = \"range(" + std::to_string(modes) + ")\"");
    write({{"scale.cl",
            "__kernel void scale(int n, __global float* x, __global float* out) {\n"
            "  const int i = get_global_id(0), own = get_local_id(0);" +
                body + "}\n"}});
  }
};

}  // namespace tunefarm::test
