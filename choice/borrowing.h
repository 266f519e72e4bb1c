#pragma once

#include <optional>
#include <vector>

#include "choice/inquiry.h"

namespace tunefarm {

// Picks a configuration for a device from the measurements of similar devices, the lenders. Each model counts
// once, with its measurements at the nearest size.
class Lenders {
 public:
  // `group` must not be empty, and the inquiry must outlive this object.
  Lenders(const Inquiry& inquiry, std::vector<const Measurements*> group);

  // Returns the configuration with the smallest worst-case slowdown (minimax regret), among those that passed
  // a check, failed nowhere, fit the device, and were measured on the most lenders. Each further call returns
  // the next best, or nothing once none is left.
  std::optional<Answer> lend();

  // Returns the number of models that lend.
  [[nodiscard]] size_t size() const { return lenders_.size(); }

 private:
  static constexpr size_t kNobody = SIZE_MAX;
  struct Candidate {
    const Config* config = nullptr;
    std::vector<std::pair<size_t, double>> slowdowns;  // a lender's index, and the score relative to its best
    bool is_checked = false;
    bool is_out = false;  // it failed, does not fit, or has been lent already
    bool is_known_to_fit = false;
  };

  // Records the failures in `measured` and, if it is the lender that was added last, its slowdowns.
  void add(const Measurements& measured, std::map<std::string, Candidate>& candidates);
  // Returns the best candidate as ranked by every lender but `left_out`, which must have measured it too, or
  // null if there is none. With kNobody, all lenders count.
  Candidate* best_without(size_t left_out);
  // Estimates the loss from borrowing by leave-one-out cross-validation: the mean loss of each lender on the
  // configuration that the others would lend it. Returns nothing if no lender can be judged so.
  std::optional<double> loss_of_one_left_out();

  const Inquiry& inquiry_;
  std::vector<const Measurements*> lenders_;
  std::vector<Candidate> candidates_;
};

}  // namespace tunefarm
