#include "worker/supervisor/builds.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <set>

namespace tunefarm {
namespace {

// A compiler that breaks down, or that blames the problem or its machine, gives no verdict on the variant.
// Its build ends as if it had passed, and the device's runner finds out the rest.
wire::Answer verdict_in(std::future<wire::Answer>& pending) {
  wire::Answer answer;
  try {
    answer = pending.get();
  } catch (const std::exception&) {
    answer.Clear();
  }
  if (answer.outcomes_size() != 1 || answer.machine_bound()) {
    answer.clear_outcomes();
    answer.add_outcomes()->set_status(wire::Outcome::OK);
  }
  return answer;
}

}  // namespace

Builds::Builds(CompilerPool& pool)
    : pool_(pool), has_ended_(std::make_shared<const File>(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) {
  if (fd() < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
}

void Builds::set(const wire::FromCoordinator::Builds& list) {
  std::set<uint64_t> listed;
  for (const wire::FromCoordinator::Builds::Build& item : list.items()) {
    listed.insert(item.id());
    if (item.has_task()) builds_.try_emplace(item.id(), Build{item.task()});
  }
  std::erase_if(builds_, [&](const auto& entry) { return !listed.contains(entry.first); });
}

std::optional<std::string> Builds::start(ProblemCache& problems, const wire::Device& device,
                                         const DeviceSpec& compiler) {
  std::optional<std::string> missing;
  std::map<std::string, std::shared_ptr<const wire::Problem>> in_use;
  for (auto& [id, build] : builds_) {
    const std::string& hash = build.task.problem_hash();
    in_use.insert(without_data_.extract(hash));
    if (build.ticket || build.answer) continue;
    if (!in_use.contains(hash)) {
      const std::shared_ptr<const wire::Problem> problem = problems.find(hash);
      if (!problem) {
        missing = hash;
        continue;
      }
      in_use[hash] = CompilerPool::without_data(*problem);
    }
    *build.task.mutable_device() = device;
    build.ticket = pool_.add(compiler, build.task, in_use[hash],
                             [event = has_ended_] { eventfd_write(event->fd(), 1); });
  }
  if (!in_use.empty()) without_data_ = std::move(in_use);
  return missing;
}

bool Builds::collect() {
  if (eventfd_t count = 0; eventfd_read(fd(), &count) != 0) return false;
  bool has_news = false;
  for (auto& [id, build] : builds_) {
    if (!build.ticket || build.ticket->answer.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
      continue;
    build.answer = verdict_in(build.ticket->answer);
    build.ticket.reset();
    has_news = true;
  }
  return has_news;
}

bool Builds::is_busy() const {
  return std::ranges::any_of(builds_, [](const auto& entry) { return entry.second.ticket.has_value(); });
}

void Builds::report(wire::ToCoordinator::Heartbeat& heartbeat) const {
  // Outcomes hold compilers' logs, so those past this limit wait for the next heartbeat.
  constexpr size_t kMaxBytes = size_t{1} << 20;
  size_t bytes = 0;
  heartbeat.clear_builds();
  for (const auto& [id, build] : builds_) {
    wire::ToCoordinator::Heartbeat::Build& item = *heartbeat.add_builds();
    item.set_id(id);
    if (build.ticket) item.set_compiled_ms(*build.ticket->compiled_ms);
    if (!build.answer || bytes > kMaxBytes) continue;
    item.set_compiled_ms(1000 * build.answer->effort().compiling_s());
    *item.mutable_outcome() = build.answer->outcomes(0);
    bytes += item.ByteSizeLong();
  }
}

}  // namespace tunefarm
