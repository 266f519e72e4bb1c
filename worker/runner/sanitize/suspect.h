#pragma once

#include "common/trial.h"
#include "common/wire/messages.pb.h"
#include "problem/plan.h"
#include "simulator/shrinking.h"

namespace tunefarm {

// The variant that a SANITIZE task names, and the sizes at which to run it. Methods throw InputError.
class Suspect {
 public:
  // The problem and the task must outlive it.
  Suspect(const Problem& problem, const wire::Task& task);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const wire::Task& task() const { return task_; }
  [[nodiscard]] const Descriptor& device() const { return device_; }
  [[nodiscard]] const Sizes& tuned() const { return tuned_; }
  // Returns the tuned size and those of `verify.sizes`.
  [[nodiscard]] const std::vector<Sizes>& named_sizes() const { return named_; }

  [[nodiscard]] Plan plan_at(const Sizes& sizes) const;
  [[nodiscard]] sim::Amount amount_at(const Sizes& sizes) const;
  // Returns whether the variant claims to be right at the size. Elsewhere, a stray access may only mean that
  // the size does not suit it.
  [[nodiscard]] bool answers_for(const Sizes& sizes) const;

  // Returns the sizes that can stand in for the tuned one, from the largest to the smallest.
  [[nodiscard]] std::vector<Sizes> ladder() const;
  // Returns the index of the ladder's smallest size that has `min_elements`, every launch of the tuned size,
  // several work-groups in each, and room for two rounds of a tiled loop.
  [[nodiscard]] size_t small_step(const std::vector<Sizes>& ladder, double min_elements) const;

 private:
  const Problem& problem_;
  const wire::Task& task_;
  Descriptor device_;
  Config config_;
  Sizes tuned_;
  std::vector<Sizes> named_;
  std::optional<Expression> condition_;
};

// Returns a buffer's contents for a sanitizer. Large ones repeat themselves where they may, as that is quick.
std::string contents_to_sanitize_with(const BoundArgument& buffer, const ProblemFiles& files);

}  // namespace tunefarm
