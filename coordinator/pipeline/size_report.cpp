#include "coordinator/pipeline/size_report.h"

#include "common/wire/convert.h"

namespace tunefarm {

SizeReport::SizeReport(const std::string& search_id, const Descriptor& device, const Sizes& sizes) {
  main_run_.set_id(search_id);
  *main_run_.mutable_device() = to_wire(device);
  *main_run_.mutable_sizes() = to_wire(sizes);
}

void SizeReport::keep_review(const Run& review) {
  review_ = {review.setup().id, review.run_log().log_length()};
  const wire::Progress::Run shown = review.progress();
  notes_.insert(notes_.end(), shown.notes().begin(), shown.notes().end());
}

void SizeReport::add_note(std::optional<std::string> note) {
  if (note) notes_.push_back(std::move(*note));
}

wire::Progress::Run SizeReport::progress(const SizeFindings& findings, const Run* main_run) const {
  wire::Progress::Run shown = main_run != nullptr ? main_run->progress() : main_run_;
  for (const std::string& note : notes_) shown.add_notes(note);
  if (findings.recheck) {
    shown.set_recheck(findings.recheck->finding);
    shown.set_moved(findings.recheck->has_moved);
  }
  if (findings.error) shown.set_error(*findings.error);

  // A review's standings replace those of the main run.
  if (review_) {
    shown.set_review_id(review_->id);
    shown.set_review_log_length(review_->log_length);
    shown.clear_best_ms();
    if (findings.best_ms) shown.set_best_ms(*findings.best_ms);
  }
  return shown;
}

}  // namespace tunefarm
