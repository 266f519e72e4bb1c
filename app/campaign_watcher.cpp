#include "app/campaign_watcher.h"

#include <thread>

#include "app/progress.h"
#include "common/system.h"
#include "common/text.h"
#include "common/wire/convert.h"

namespace tunefarm::app {

using wire::Progress;

CampaignWatcher::CampaignWatcher(Client& client, const wire::ToCoordinator::Submit& order) : client_(client) {
  *submission_.mutable_submit() = order;
  take(client_.ask(submission_).progress());
  for (const wire::Device& device : order.search().devices())
    awaited_.insert(from_wire(device).device_class());
}

void CampaignWatcher::look_again(double patience_s) {
  constexpr double kLongestPauseSeconds = 0.25;
  pause_s_ = std::min(2 * pause_s_, kLongestPauseSeconds);
  std::this_thread::sleep_for(std::chrono::duration<double>(pause_s_));
  wire::ToCoordinator request;
  request.mutable_status()->set_campaign(progress_.campaign());
  request.mutable_status()->set_submission(submission_.submit().budget().submission());
  const wire::FromCoordinator reply = client_.ask(request, patience_s);
  take(reply.has_submit_first() ? client_.ask(submission_, patience_s).progress() : reply.progress());
}

bool CampaignWatcher::is_over() const {
  if (has_ended(progress_)) return true;
  return !progress_.gathering() && !progress_.preparing() && !awaited_.empty() &&
         std::ranges::none_of(progress_.runs(), [&](const Progress::Run& run) {
           if (run.cross_device()) return run.workers() > 0;
           return !run.finished() &&
                  (run.workers() > 0 || awaited_.contains(from_wire(run.device()).device_class()));
         });
}

void CampaignWatcher::say_what_it_waits_for(const Reporter& reporter) {
  constexpr double kQuietSeconds = 3;  // workers take a moment to find a new coordinator
  const std::optional<std::string> now = what_it_waits_for(progress_);
  waits_since_ = now ? std::min(waits_since_, steady_seconds()) : INFINITY;
  if (now && progress_.state() != Progress::PAUSED && steady_seconds() - waits_since_ < kQuietSeconds) return;
  if (std::exchange(said_, now) != now && now) reporter.info(printable(*now));
}

void CampaignWatcher::take(Progress progress) {
  if (progress.state() == Progress::BAD_INPUT) throw InputError(progress.error());
  const bool is_forming = awaited_.empty() || progress_.gathering();
  const bool all_are_away = std::ranges::none_of(progress.runs(), &Progress::Run::workers);
  progress_ = std::move(progress);
  for (const Progress::Run& run : progress_.runs()) {
    if (is_forming && (run.workers() > 0 || all_are_away))
      awaited_.insert(from_wire(run.device()).device_class());
  }
}

}  // namespace tunefarm::app
