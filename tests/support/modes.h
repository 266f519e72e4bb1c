#pragma once

#include "tests/support/stocked.h"

namespace tunefarm::test {

// A lab with a real kernel whose variants, MODE=0 and so on, cost and err as the test says.
class WithModes : public Stocked {
 protected:
  // `cost` is the rounds of work of each item, and `wrong` says where the result is off. Both see MODE and n.
  static void write_kernel(const std::string& cost, const std::string& wrong = "0") {
    write({{"scale.cl",
            fmt::format(R"(__kernel void scale(int n, __global const float* x, __global float* out) {{
  const int i = get_global_id(0);
  if (i >= n) return;
  volatile float sum = 0;
  for (int round = 0; round < ({}); ++round) sum += x[i];
  out[i] = 2 * x[i] + (({}) ? 1 : 0);
}}
)",
                        cost, wrong)}});
  }
  static void write_problem(int modes) {
    write({{"scale.toml",
            replaced(kScaleToml, "[16, 32, 64]", fmt::format("[16]\nMODE = 'range({})'", modes))}});
  }

  static Json tune(const Words& more = {}) { return succeed(tune_scale() + more).json(); }
  static Json best(const Words& more = {}) { return succeed(Words{"best", "scale", "--json"} + more).json(); }
};

}  // namespace tunefarm::test
