#include "app/init_trial.h"

#include <algorithm>

#include "app/device_settings.h"
#include "app/measuring_task.h"
#include "common/backend_traits.h"
#include "common/wire/convert.h"
#include "kernels/starter/starter.h"
#include "search/problem_space.h"
#include "worker/supervisor/discovery.h"
#include "worker/supervisor/executor.h"

namespace tunefarm::app {
namespace {

using starter::Guesses;
using starter::Polynomial;

// Counts are tried at sizes with about this many work-items, where runs are quick and room is cheap.
constexpr double kItemsOfAProbe = 1 << 14;
// A buffer of this many elements is taken to be long enough at those sizes.
constexpr double kAmpleCount = 1 << 22;

// Returns guesses whose check fails just if the kernel leaves one of its buffers. A write beyond a buffer
// hits its guard. A read shows in the outputs, because the reference is the same launch with inputs that have
// the same contents, and go on for longer.
Guesses probe_of(Guesses guesses) {
  Guesses::Launch reference = guesses.launch;
  std::vector<Guesses::Argument> twins;
  for (Guesses::Argument& buffer : guesses.arguments) {
    if (!buffer.is_global_buffer() || buffer.is_symbol) continue;
    if (buffer.access != Access::kRead) {
      buffer.access = Access::kReadWrite;
      guesses.constant_outputs.push_back(buffer.name);
      continue;
    }
    // Integers may be indices, so they get the highest value of their usual fill.
    buffer.fill = buffer.type.is_integer() ? "99" : "0.5";
    if (buffer.count == kAmpleCount) continue;
    Guesses::Argument& twin = twins.emplace_back(buffer);
    twin.name += "__twin";
    twin.count = buffer.count * 2 + kItemsOfAProbe;
    std::ranges::replace(reference.arguments, buffer.name, twin.name);
  }
  guesses.arguments.insert(guesses.arguments.end(), twins.begin(), twins.end());
  guesses.reference = reference;
  return guesses;
}

// Returns the counts to try for a buffer, from its own upward: multiples of it, by numbers and by sizes.
std::vector<Polynomial> counts_from(const Polynomial& count, const Guesses& guesses) {
  std::vector<Polynomial> counts;
  for (const double factor : {1, 2, 3, 4, 8, 16, 64, 256}) counts.push_back(count * factor);
  for (const Guesses::Size& size : guesses.sizes) {
    if (!size.is_large) continue;
    // A size comes before a number of the same value, as it is the likelier cause.
    for (const double factor : {4, 1})
      counts.insert(counts.begin(), count * Polynomial::of(size.name) * factor);
  }
  const std::map<std::string, int64_t> values = guesses.values();
  const auto elements = [&](const Polynomial& each) { return each.value_at(values); };
  std::erase_if(counts,
                [&](const Polynomial& each) { return each != count && elements(each) >= kAmpleCount; });
  std::ranges::stable_sort(counts, {}, elements);
  const auto are_equal = [&](const Polynomial& one, const Polynomial& other) {
    return elements(one) == elements(other);
  };
  counts.erase(std::unique(counts.begin(), counts.end(), are_equal), counts.end());
  return counts;
}

// Runs the default configurations of guessed problems on one device.
class GuessRunner {
 public:
  GuessRunner(const ProblemFiles& sources, ChosenDevice device, const std::filesystem::path& data_dir)
      : sources_(sources), device_(std::move(device)), executor_(device_.spec, data_dir) {}

  // Runs the kernel alone, so that a hang or a compile error is soon reported as such.
  Outcome run_unverified(const Guesses& guesses) { return run(guesses, false, TimeLimits().compile_s); }

  // Runs it as the first trial of `tune` does. A reference may take five times the compiler's limit, so that
  // is lower here.
  Outcome run_verified(const Guesses& guesses) {
    constexpr double kCompileSeconds = 20;
    return run(guesses, true, kCompileSeconds);
  }

  bool stays_in_buffers(const Guesses& guesses) { return run_verified(probe_of(guesses)).ok(); }

 private:
  Outcome run(const Guesses& guesses, bool verifies, double compile_limit_s) try {
    const std::string name = std::filesystem::path(sources_.main()).replace_extension(".toml");
    ProblemFiles files(sources_.folder(), name);
    for (const auto& [path, entry] : sources_.entries()) files.add(path, *entry.contents);
    files.add(name, starter::problem_file_of(guesses, sources_.main()));
    const Problem problem = load_problem(std::move(files), {.verify = verifies});
    const Space space = space_of(problem, problem.sizes[0], &device_.descriptor);

    wire::Task task = measuring_task(problem, space.config_at(opening_of(problem, space).baseline),
                                     {.compile_s = compile_limit_s});
    return executor_.perform(std::move(task), std::make_shared<const wire::Problem>(to_wire(problem)));
  } catch (const InputError& error) {
    return failure(Status::kLaunchError, error.what());
  }

  const ProblemFiles& sources_;
  ChosenDevice device_;
  Executor executor_;
};

// Finds each buffer's count while all others are ample, so that a failure can only be that buffer's. Nothing
// changes if the kernel fails even with ample buffers, as the cause is then another.
void correct_counts(Guesses& guesses, const Guesses& small, GuessRunner& runner) {
  const auto can_grow = [](const Guesses::Argument& each) {
    return each.is_global_buffer() && !each.is_symbol;
  };
  Guesses ample = small;
  for (Guesses::Argument& buffer : ample.arguments) {
    if (can_grow(buffer) && buffer.count.value_at(small.values()) < kAmpleCount) buffer.count = kAmpleCount;
  }
  if (!runner.stays_in_buffers(ample)) return;

  for (size_t index = 0; index < guesses.arguments.size(); ++index) {
    Guesses::Argument& buffer = guesses.arguments[index];
    if (!can_grow(buffer)) continue;
    const std::vector<Polynomial> counts = counts_from(buffer.count, small);
    const auto enough = std::ranges::find_if(counts, [&](const Polynomial& count) {
      Guesses attempt = ample;
      attempt.arguments[index].count = count;
      return runner.stays_in_buffers(attempt);
    });
    if (enough == counts.begin()) continue;
    buffer.is_unsure = true;
    buffer.is_corrected = enough != counts.end();
    if (buffer.is_corrected) buffer.count = *enough;
  }
}

// Returns the guesses with real inputs that a root or a logarithm can take.
Guesses with_positive_inputs(Guesses guesses) {
  for (Guesses::Argument& buffer : guesses.arguments) {
    if (buffer.is_global_buffer() && buffer.access != Access::kWrite && !buffer.type.is_integer())
      buffer.fill = "{ random = [0.1, 1] }";
  }
  return guesses;
}

// Returns the outcome of the default configuration, once the counts are corrected.
Outcome run_and_correct(Guesses& guesses, GuessRunner& runner) {
  Guesses small = guesses;
  small.scale_to(kItemsOfAProbe);
  Outcome first = runner.run_unverified(small);
  const bool may_be_of_counts = first.status == Status::kWrongResult || first.status == Status::kCrash ||
                                first.status == Status::kLaunchError;
  if (!first.ok() && !may_be_of_counts) return first;
  if (!first.ok() || !runner.stays_in_buffers(small)) correct_counts(guesses, small, runner);

  Outcome alone = runner.run_unverified(guesses);
  if (!alone.ok()) return alone;
  Outcome checked = runner.run_verified(guesses);
  if (checked.ok() || !runner.run_verified(with_positive_inputs(guesses)).ok()) return checked;
  guesses = with_positive_inputs(guesses);
  return {};
}

}  // namespace

DraftTrial try_guesses(Guesses& guesses, const ProblemFiles& sources,
                       const std::optional<std::string>& device, const std::filesystem::path& data_dir,
                       const std::optional<Sandbox>& sandbox) try {
  const std::string& backend = backend_of_source(sources.main()).name;
  ChosenDevice chosen = choose_devices({device.value_or(backend)}).at(0);
  chosen.require_kernels();
  if (!chosen.descriptor.runs(backend) || chosen.descriptor.is_replay())
    throw InputError(Place{"--device"}, "it cannot run the kernels of " + sources.main());
  refuse_mps(chosen.spec);
  chosen.spec.sandbox = sandbox;

  GuessRunner runner(sources, chosen, data_dir);
  const Outcome outcome = run_and_correct(guesses, runner);
  return {chosen.descriptor.label(), outcome.ok() ? std::nullopt : std::optional(outcome.evidence)};
} catch (const std::runtime_error& error) {
  if (device) throw;
  return {.trouble = error.what()};
}

}  // namespace tunefarm::app
