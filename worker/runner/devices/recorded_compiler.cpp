#include "worker/runner/devices/recorded_compiler.h"

#include <thread>

#include "common/hash.h"
#include "common/system.h"
#include "common/text.h"
#include "worker/runner/supervisor_link.h"

namespace tunefarm {
namespace {

// This separates the paths of a compile target, as no path can hold it.
constexpr char kBetweenPaths = '\0';

}  // namespace

RecordedCompiler::RecordedCompiler(const RecordingSet& recordings, double delay) : delay_(delay) {
  for (const auto& [path, file] : recordings.members()) sources_.push_back({path, file.recording});
}

RecordedCompiler::RecordedCompiler(const std::string& target, double delay) : delay_(delay) {
  for (const std::string_view path : split(target, kBetweenPaths))
    sources_.push_back({std::string(path), nullptr});
}

std::string RecordedCompiler::target() const {
  std::string paths = sources_[0].path;
  for (size_t index = 1; index < sources_.size(); ++index) paths += kBetweenPaths + sources_[index].path;
  return paths;
}

Outcome RecordedCompiler::compile(const Config& config, PhaseReporter& phases) {
  Outcome outcome = recorded_compile(config);
  if (delay_ <= 0 || outcome.compile_ms <= 0) return outcome;
  const std::string key = Hasher().add(target()).add(config_key(config)).hex();
  if (built_.contains(key)) return outcome;

  // Waiting for another runner's compile is not COMPILING, whose time must never pass the recorded one.
  phases.enter(Phase::WAITING);
  supervisors_binary_cache()->find_or_make(key, [&] {
    sleep_through(outcome.compile_ms, phases);
    return "a replayed program";
  });
  built_.insert(key);
  phases.enter(Phase::PREPARING);
  return outcome;
}

// A configuration fails to compile only if it does in every recording that holds it. One that none holds
// compiles at once. In the other cases, its measurement reports what is wrong at that size.
Outcome RecordedCompiler::recorded_compile(const Config& config) {
  Outcome failed;
  for (Source& source : sources_) {
    if (!source.recording) source.recording = RecordingFile::read(source.path).recording;
    const Outcome* trial = source.recording->find(config);
    if (trial == nullptr) continue;
    if (trial->status != Status::kCompileError)
      return {.compile_ms = trial->compile_ms, .resources = trial->resources};
    if (failed.ok()) failed = *trial;
  }
  return failed;
}

void RecordedCompiler::sleep_through(double compile_ms, PhaseReporter& phases) const {
  constexpr double kReportMs = 20;
  const double began_at = steady_seconds();
  for (double passed_ms = 0; passed_ms < compile_ms;) {
    phases.enter_replayed(Phase::COMPILING, passed_ms);
    const double nap_ms = std::min(kReportMs, delay_ * (compile_ms - passed_ms));
    std::this_thread::sleep_for(std::chrono::duration<double, std::milli>(nap_ms));
    passed_ms = 1000 * (steady_seconds() - began_at) / delay_;
  }
}

}  // namespace tunefarm
