#include "worker/runner/sanitize/watched_run.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cmath>
#include <fstream>

#include "backends/binary_files.h"
#include "backends/registry.h"
#include "common/invariant.h"
#include "common/system.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "common/wire/protocol.h"
#include "worker/runner/supervisor_link.h"

namespace tunefarm {
namespace {

// This variable marks a watched runner, and holds the seconds that it may live.
constexpr const char* kWatchedVariable = "TUNEFARM_WATCHED_SECONDS";
constexpr const char* kWatchedSetupFile = "watched-setup";
constexpr const char* kWatchedWorkFile = "watched-work";
// This holds an Answer, with an outcome for each size that is done.
constexpr const char* kWatchedAnswerFile = "watched-answer";

void save_message(const char* path, const google::protobuf::MessageLite& message) {
  std::ofstream(path, std::ios::binary) << message.SerializeAsString();
}

template <class Message>
Message saved_message(const char* path) {
  Message message;
  if (!message.ParseFromString(read_file(path, kMaxMessageBytes))) message.Clear();
  return message;
}

void launch_once(Accelerator& accelerator, Plan plan, const ProblemFiles& files) {
  plan.method = {};
  std::vector<std::unique_ptr<DeviceMemory>> owned;
  std::vector<DeviceMemory*> memory(plan.arguments.size());
  for (size_t index = 0; index < plan.arguments.size(); ++index) {
    const BoundArgument& argument = plan.arguments[index];
    if (!argument.spec->is_buffer()) continue;
    memory[index] =
        owned.emplace_back(accelerator.allocate(std::max<size_t>(argument.bytes(), 1), 0, index)).get();
    memory[index]->write(0, contents_to_sanitize_with(argument, files));
  }
  const std::unique_ptr<Executable> executable = accelerator.prepare(plan, memory);
  for (size_t launch = 0; launch < plan.launches.size(); ++launch) executable->run_one(launch, [] {});
}

// Launches the saved task at each of its sizes, and saves the answer so far after each.
void launch_saved_work(wire::Answer& answer) {
  const DeviceSpec spec = from_wire(saved_message<wire::ToRunner::Setup>(kWatchedSetupFile));
  const auto work = saved_message<wire::ToRunner::Work>(kWatchedWorkFile);
  const Problem problem = from_wire(work.problem());
  const Backend& backend = backend_called(spec.id.backend);
  const OpenDevice device =
      backend.open(spec.id.name.value(), std::make_shared<BinaryFolder>("watched-binaries"));
  const std::unique_ptr<DeviceSanitizer> sanitizer = backend.make_sanitizer();
  ensure(sanitizer != nullptr, "only a back end with a sanitizer has watched runners");
  const Config config = config_from(work.task().configs().at(0));
  for (const wire::Settings& sizes : work.task().sizes()) {
    Plan plan = plan_variant(problem, sizes_from(sizes), config, device.identity.descriptor);
    plan.options += " " + sanitizer->compiler_options();
    launch_once(*device.accelerator, std::move(plan), problem.files);
    *answer.add_outcomes() = to_wire(Outcome());
    save_message(kWatchedAnswerFile, answer);
  }
}

}  // namespace

Sizes WatchedRun::small_size(double min_elements) const {
  const std::vector<Sizes> ladder = suspect_.ladder();
  return ladder[suspect_.small_step(ladder, min_elements)];
}

WatchableVariant::Ending WatchedRun::run_under(std::vector<std::string> tool,
                                               const std::vector<Sizes>& sizes) {
  const DeviceHold hold(DeviceUse::kRun, phases_);
  const double limit_s = phases_.limits().compile_s + phases_.limits().launch_s;

  wire::ToRunner::Work work;
  *work.mutable_problem() = to_wire(suspect_.problem());
  *work.mutable_task()->mutable_configs() = suspect_.task().configs();
  for (const Sizes& each : sizes) *work.mutable_task()->add_sizes() = to_wire(each);
  save_message(kWatchedSetupFile, to_wire(device_));
  save_message(kWatchedWorkFile, work);
  save_message(kWatchedAnswerFile, wire::Answer());

  tool.insert(tool.end(),
              {std::filesystem::canonical(own_executable()), "runner", "--device=" + device_.id.text});
  Child child({.program = tool.front(),
               .arguments = tool,
               .environment = {fmt::format("{}={:.0f}", kWatchedVariable, std::ceil(limit_s) + 1)}});
  const std::optional<int> status = child.wait(limit_s);
  child.kill();

  const auto answer = saved_message<wire::Answer>(kWatchedAnswerFile);
  const auto done = static_cast<size_t>(answer.outcomes_size());
  Ending ending{sizes.at(std::min(done, sizes.size() - 1))};
  if (!status) {
    ending.trouble = fmt::format("it took over {:g} s", limit_s);
  } else if (done < sizes.size()) {
    ending.trouble =
        answer.problem_fault().empty() ? "it ended with " + describe_exit(*status) : answer.problem_fault();
  }
  return ending;
}

bool WatchedRun::is_this_process() { return std::getenv(kWatchedVariable) != nullptr; }

void WatchedRun::perform() {
  // It ends with the tool, and in any case in time, so that no kernel runs on without the device's lock.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  alarm(parse_number<unsigned>(std::getenv(kWatchedVariable)).value_or(1));
  wire::Answer answer;
  try {
    launch_saved_work(answer);
  } catch (const std::exception& error) {
    answer.set_problem_fault(error.what());
    save_message(kWatchedAnswerFile, answer);
  }
  // The tool's own handlers must run at the exit, or its report may be lost.
  std::exit(0);
}

}  // namespace tunefarm
