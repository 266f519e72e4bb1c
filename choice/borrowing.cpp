#include "choice/borrowing.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "common/hardware/identity.h"

namespace tunefarm {

Lenders::Lenders(const Inquiry& inquiry, std::vector<const Measurements*> group) : inquiry_(inquiry) {
  // A model's first measurements in this order are the ones that lend: those at this size, then a campaign's
  // before a recording's, then the nearest size.
  std::ranges::sort(group, {}, [&](const Measurements* each) {
    return std::tuple(!inquiry.is_at_size(*each), !each->source_hash.exists(),
                      distance_between(inquiry.sizes, each->sizes), each->device.is_replay(),
                      -each->measured_at, each->device.device_class(), each->sizes);
  });

  std::map<std::string, Candidate> candidates;
  for (const Measurements* measured : group) {
    const bool has_time =
        std::ranges::count(measured->entries, Status::kOk, &Measurements::Entry::status) > 0;
    const auto is_its_model = [&](const Measurements* lender) {
      return may_be_same_model(lender->device, measured->device);
    };
    if (has_time && std::ranges::none_of(lenders_, is_its_model)) lenders_.push_back(measured);
    add(*measured, candidates);
  }

  for (auto& entry : candidates) {
    if (entry.second.is_checked && !entry.second.is_out) candidates_.push_back(std::move(entry.second));
  }
}

void Lenders::add(const Measurements& measured, std::map<std::string, Candidate>& candidates) {
  const bool lends = !lenders_.empty() && lenders_.back() == &measured;
  double best = INFINITY;
  for (const Measurements::Entry& entry : measured.entries) {
    if (entry.status == Status::kOk) best = std::min(best, entry.score());
  }
  for (const Measurements::Entry& entry : measured.entries) {
    Candidate& candidate = candidates[config_key(entry.config)];
    if (candidate.config == nullptr) candidate.config = &entry.config;
    if (entry.status != Status::kOk) {
      candidate.is_out = candidate.is_out || inquiry_.counts_against(measured, entry);
    } else if (lends) {
      candidate.slowdowns.emplace_back(lenders_.size() - 1, entry.score() / best);
      candidate.is_checked = candidate.is_checked || entry.is_checked;
    }
  }
}

Lenders::Candidate* Lenders::best_without(size_t left_out) {
  // Candidates are ranked by the most lenders, then the smallest worst slowdown, then the smallest sum.
  using Rank = std::tuple<int, double, double, Candidate*>;
  std::vector<Rank> ranks;
  for (Candidate& candidate : candidates_) {
    int lenders = 0;
    double worst = 0;
    double sum = 0;
    for (const auto& [lender, slowdown] : candidate.slowdowns) {
      if (lender == left_out) continue;
      ++lenders;
      worst = std::max(worst, slowdown);
      sum += slowdown;
    }
    const bool can_be_judged = left_out == kNobody || lenders < std::ssize(candidate.slowdowns);
    if (!candidate.is_out && lenders > 0 && can_be_judged)
      ranks.emplace_back(-lenders, worst, sum, &candidate);
  }

  // Checking that a candidate fits is costly, so pop them from a heap, best first, until one does.
  for (std::ranges::make_heap(ranks, std::greater()); !ranks.empty(); ranks.pop_back()) {
    std::ranges::pop_heap(ranks, std::greater());
    Candidate& best = *std::get<Candidate*>(ranks.back());
    best.is_known_to_fit = best.is_known_to_fit || inquiry_.can_borrow(*best.config);
    if (best.is_known_to_fit) return &best;
    best.is_out = true;
  }
  return nullptr;
}

std::optional<double> Lenders::loss_of_one_left_out() {
  double sum = 0;
  int judged = 0;
  for (size_t lender = 0; lender < lenders_.size(); ++lender) {
    const Candidate* lent = best_without(lender);
    if (lent == nullptr) continue;
    sum += std::ranges::find(lent->slowdowns, lender, &std::pair<size_t, double>::first)->second - 1;
    ++judged;
  }
  return judged > 0 ? std::optional(sum / judged) : std::nullopt;
}

std::optional<Answer> Lenders::lend() {
  Candidate* best = best_without(kNobody);
  if (best == nullptr) return std::nullopt;
  Answer answer{.config = *best->config, .size_was_tuned = true, .verified = true};
  for (const auto& [index, slowdown] : best->slowdowns) {
    const Measurements& lender = *lenders_[index];
    answer.borrowed_from.push_back(lender.device);
    answer.worst_slowdown = std::max(answer.worst_slowdown.value_or(1), slowdown);
    answer.size_was_tuned = answer.size_was_tuned && inquiry_.is_at_size(lender);
    answer.verified = answer.verified && lender.verified;
    if (!answer.stale.empty() || !lender.source_hash.exists()) continue;
    answer.stale = inquiry_.source_changes(lender);
    answer.source_hash = lender.source_hash;
  }
  answer.expected_loss = loss_of_one_left_out();
  answer.time = inquiry_.nearest_time(answer.config);
  best->is_out = true;
  return answer;
}

}  // namespace tunefarm
