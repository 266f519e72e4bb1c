// Any text is refused with its line, or is a module that every chip can cost and that can be written back.
#include <cmath>

#include "common/hash.h"
#include "common/random.h"
#include "layout/verifier.h"
#include "tests/fuzz/fuzzing.h"

namespace tunefarm {
namespace {

Descriptor made_up_gpu() {
  Descriptor device{.backend = kSimBackend};
  for (const char* name : {"units",
                           "clock_mhz",
                           "tensor_units",
                           "tensor_fmas",
                           "tensor_fp32_latency",
                           "tensor_fp32_initiation",
                           "tensor_fp16_latency",
                           "tensor_fp16_initiation",
                           "float_lanes",
                           "double_lanes",
                           "special_lanes",
                           "unit_groups",
                           "item_registers",
                           "banks",
                           "bank_bytes",
                           "sector_bytes",
                           "l2_bytes",
                           "l2_gbps",
                           "memory_mib",
                           "memory_gbps",
                           "memory_efficiency",
                           "memory_latency",
                           "launch_us"})
    device.figures[name] = 64;
  for (const char* name : {"unit_items", "unit_registers", "unit_local_bytes"}) device.figures[name] = 16384;
  return device;
}

void cost_and_rewrite(const Problem& problem, Random& random) {
  const std::vector<std::string> chips = layout::built_in_chips();
  const layout::Model model(problem,
                            layout::find_chip(random.below(3) == 0 ? "" : chips[random.below(chips.size())])
                                .value_or(made_up_gpu()));
  Point point;
  for (const Axis& axis : model.axes())
    point.push_back(static_cast<uint16_t>(random.below(axis.values.size())));
  const double seconds = model.estimate(point).seconds;
  require(seconds > 0 && std::isfinite(seconds), "the time is " + std::to_string(seconds));
  const std::string inconsistency =
      layout::why_inconsistent(model.rewritten(point), model.visible()).value_or("");
  require(inconsistency.empty(), inconsistency + "\n" + model.rewritten(point));
  if (random.below(64) != 0) return;
  const std::string fault = layout::Verifier().why_wrong(model, point).value_or("");
  require(fault.empty(), fault);
}

}  // namespace

void exercise(const std::string& text) {
  Random random(Hasher().add(text).seed());
  ProblemFiles files("", "m.hlo");
  files.add("m.hlo", text);
  Problem problem;
  try {
    problem = load_problem(files, {.method = {.keeps_entry_layouts = random.below(2) == 0}});
  } catch (const InputError& error) {
    const std::string message = error.what();
    require(message.starts_with("m.hlo:") &&
                (std::isdigit(message[6]) != 0 || text.find('\0') != std::string::npos),
            "no line in: " + message);
    return;
  }
  cost_and_rewrite(problem, random);
}

}  // namespace tunefarm
