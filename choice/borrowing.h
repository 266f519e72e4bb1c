#pragma once

#include <optional>
#include <vector>

#include "choice/inquiry.h"

namespace tunefarm {

// The measured devices of one group, which lend a configuration to a device that is like them. Each model
// counts once, with its measurements at the nearest size.
class Lenders {
 public:
  // `group` is not empty; the inquiry must outlive this.
  Lenders(const Inquiry& inquiry, std::vector<const Measurements*> group);

  // The configuration with the least worst-case slowdown, among those that passed a check, failed nowhere,
  // fit the device, and were measured on the most lenders. Each call gives the next best.
  std::optional<Answer> lend();

  [[nodiscard]] size_t size() const { return lenders_.size(); }

 private:
  static constexpr size_t kNobody = SIZE_MAX;
  struct Candidate {
    const Config* config = nullptr;
    std::vector<std::pair<size_t, double>> slowdowns;  // by lender
    bool is_checked = false;
    bool is_out = false;
    bool is_known_to_fit = false;
  };

  void add(const Measurements& measured, std::map<std::string, Candidate>& candidates);
  // With a lender left out, the best by the others' word that it has measured too.
  Candidate* best_without(size_t left_out);
  std::optional<double> loss_of_one_left_out();

  const Inquiry& inquiry_;
  std::vector<const Measurements*> lenders_;
  std::vector<Candidate> candidates_;
};

}  // namespace tunefarm
