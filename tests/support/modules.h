#pragma once

#include "common/system.h"
#include "layout/verifier.h"
#include "search/search.h"
#include "simulator/gpu.h"
#include "tests/support/problems.h"

namespace tunefarm::test {

inline std::string constructs() {
  return read_file(TUNEFARM_SOURCE "/tests/problems/constructs.hlo", 1 << 20);
}

inline Problem load_module(const std::string& text, const Method& method = {}) {
  ProblemFiles files("", "m.hlo");
  files.add("m.hlo", text);
  return load_problem(files, {.method = method});
}

inline std::string entry_of(const std::string& lines) {
  return "HloModule m\nENTRY main {\n" + lines + "\n}\n";
}

// What `auto` ends with.
struct TunedModule {
  TunedModule(const std::string& text, const std::string& device_name, const Method& method = {})
      : device(sim::find_simulated(device_name)),
        problem(load_module(text, method)),
        space(space_of(problem, {}, &device)) {
    Search search(space, opening_of(problem, space), {});
    while (search.propose()) point = search.points().back();
    before = model().estimate(search.points()[0]);
    after = model().estimate(point);
  }

  [[nodiscard]] const layout::Model& model() const { return *space.model(); }
  [[nodiscard]] std::string text() const { return model().rewritten(point); }
  [[nodiscard]] const layout::Estimate::Row& row(const std::string& name) const {
    return *std::ranges::find(after.rows, name, [](const auto& each) { return each.operation->name; });
  }

  Descriptor device;
  Problem problem;
  Space space;
  Point point;
  layout::Estimate before;
  layout::Estimate after;
};

}  // namespace tunefarm::test
