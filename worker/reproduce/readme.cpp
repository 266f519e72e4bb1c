#include "worker/reproduce/readme.h"

#include <fmt/format.h>

#include "common/text.h"

namespace tunefarm {
namespace {

// The end of every README. It is a format string that takes the sources' file extension and the back end's
// name.
constexpr const char* kInstructions = R"(
The driver runs in a child process: in gdb, `set follow-fork-mode child` and `handle SIGALRM ignore`.

`./host` exits with one of these codes. `make` prints it, and itself exits with 2 for all but 0.

| code | status | meaning |
| --- | --- | --- |
| 0 | `ok` | no failure was seen |
| 2 | | nothing could be tested: no such device, a missing file, or the reference fails |
| 10 | `wrong_result` | an output differs, or a read-only input or a guard zone changed |
| 11 | `compile_error` | the build log is printed |
| 12 | `over_limits` | the kernel or its launch is too large for the device, or there is no memory |
| 13 | `launch_error` | the kernel does not take its arguments, or the driver refused or failed a launch |
| 14 | `crash` | the process died, or the device reported a fault |
| 15 | `timeout` | compiling or a launch passed its limit in `trial.c` |

## Files

| file | contents |
| --- | --- |
| `kernel{0}` | the kernel, with its macros and included files |
| `reference{0}`, if any | computes the expected outputs, on the same device |
| `{1}.c` | all calls of the driver |
| `host.c`, `host.h` | the rest of the host program, which checks the results |
| `trial.c` | options, arguments, launches, tolerances and time limits |
| `*.bin` | a buffer before a run, little-endian: a guard zone of 64 KiB, the contents, another guard zone |
| `*.expected.bin`, if any | an expected output, without guard zones |

Guard zones, and buffers that the kernel must fill, start as signalling NaNs or random integers. An output's element
passes where |actual - expected| <= atol + rtol |expected|. A NaN equals only a NaN.
)";

// Returns the text as an indented Markdown block, with control characters blanked. Markdown interprets
// nothing in such a block, and no line of the text can end it.
std::string indented_block(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f; }, ' ');
  std::string block;
  for (const std::string_view line : split(trimmed(text), '\n')) block += fmt::format("    {}\n", line);
  return block + "\n";
}

}  // namespace

std::string reproduction_readme(const Reproduction& trial, const ReproductionKit& kit, const Sizes& sizes,
                                const std::string& options) {
  std::string facts;
  const auto fact = [&](const char* name, const std::string& value) {
    if (!value.empty()) facts += fmt::format("{:<15}{}\n", name, value);
  };
  fact("problem", trial.problem.name);
  fact("trial", trial.trial_id);
  fact("device", trial.device.label());
  fact("driver", trial.device.driver);
  fact("configuration", to_string(trial.config));
  fact("options", options);
  fact("size", to_string(sizes));
  if (sizes != trial.sizes) fact("tuned at", to_string(trial.sizes));
  fact("status", to_string(trial.outcome.status));

  std::string text =
      fmt::format("# {} with the status `{}`\n\n", kit.subject, to_string(trial.outcome.status));
  text += "The autotuner tunefarm recorded this trial. The folder runs it again by itself.\n\n";
  text += indented_block(facts);
  if (!trial.problem.verified) text += "The trial was unverified, so outputs are compared with nothing.\n\n";
  if (trial.device.is_simulated())
    text +=
        "The device was simulated. A real driver may well hide a race or a stray read; `oclgrind "
        "--data-races make run` does not.\n\n";
  if (!trial.outcome.evidence.empty()) text += "## Evidence\n\n" + indented_block(trial.outcome.evidence);
  text += kit.usage;
  return text + fmt::format(kInstructions, trial.backend().source_ending, trial.problem.backend());
}

}  // namespace tunefarm
