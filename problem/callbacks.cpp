#include "problem/callbacks.h"

#include <fmt/format.h>

#include "problem/arguments.h"
#include "problem/vocabulary.h"

namespace tunefarm {

void read_measuring(const Field& table, Problem& problem) {
  constexpr int64_t kMaxSamples = 10'000;
  table.allow_only({"samples", "energy"});
  KernelSpec& kernel = std::get<KernelSpec>(problem.kind);
  if (const Field* field = table.find("samples")) {
    const Value& samples = field->scalar();
    if (!samples.is_integer() || samples.integer() < 1 || samples.integer() > kMaxSamples)
      field->fail(fmt::format("'samples' is a whole number from 1 to {}", kMaxSamples));
    kernel.samples = static_cast<size_t>(samples.integer());
  }

  kernel.measures_energy = is_switched_on(table, "energy");
  if (kernel.measures_energy && !find_backend_traits(kernel.backend)->metrics.contains(kWatts))
    table.get("energy").fail("energy is measured only for CUDA kernels");
}

void read_callbacks(const Field& table, Problem& problem) {
  table.allow_only({"identity", "shown", "verifies", "score"});
  Callbacks callbacks{.identity = table.get("identity").text(),
                      .verifies = is_switched_on(table, "verifies")};
  for (const Field& name : at_most(table.elements_of("shown"), kMaxEntries, "buffers")) {
    const size_t index = callbacks.shown.emplace_back(argument_index(problem, name.text(), name));
    if (!problem.arguments[index].is_shared())
      name.fail(fmt::format(R"('{}' is not a "read", "write" or "readwrite" buffer)", name.text()));
  }
  if (callbacks.verifies && callbacks.shown.empty())
    table.get("verifies").fail("nothing can be verified: 'shown' names no buffer");

  if (const Field* direction = table.find("score")) {
    const bool maximizes = direction->choice("direction", {"minimize", "maximize"}) == 1;
    problem.objective = Objective::of_program(Expression(std::string(kScore), direction->place()), maximizes);
    callbacks.scores = true;
  }
  std::get<KernelSpec>(problem.kind).callbacks = std::move(callbacks);
}

}  // namespace tunefarm
