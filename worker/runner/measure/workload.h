#pragma once

#include <map>
#include <memory>

#include "worker/phases.h"
#include "worker/runner/measure/comparison.h"
#include "worker/runner/measure/guarded_buffer.h"

namespace tunefarm {

// The environment in which one task is measured.
struct Bench {
  Accelerator& accelerator;
  const Descriptor& device;
  PhaseReporter& phases;
  bool is_host_cpu;  // kernels run on the cores on which others compile
};

// A problem at one size: its inputs and outputs on the device, and what the outputs must become.
class Workload {
 public:
  // Runs the reference. Throws InputError where that fails. A reference in the kernel's own file may not
  // compile with the macros of `baseline`; it then gets those of `variant`, and failing that throws
  // VariantFailure. The caller holds the device.
  // It shares the device memory of `same_sizes`, if that is given.
  Workload(const Bench& bench, std::shared_ptr<const Problem> problem, Sizes sizes, Inputs inputs,
           const Config& baseline, const Config& variant, const Workload* same_sizes = nullptr);
  Workload(const Workload&) = delete;
  Workload& operator=(const Workload&) = delete;

  [[nodiscard]] const Problem& problem() const { return *problem_; }
  [[nodiscard]] const Sizes& sizes() const { return sizes_; }
  [[nodiscard]] Inputs inputs() const { return inputs_; }
  [[nodiscard]] size_t bytes() const;
  // Returns the buffers by argument index.
  std::map<size_t, GuardedBuffer>& buffers() { return buffers_; }

  // Throws VariantFailure where an output is wrong, or an input or a guard has changed.
  void verify();
  // Returns what each checked output must hold.
  [[nodiscard]] std::vector<Expectation> expectations() const;
  // Drops the device's copies of the initial and expected contents. Call it after a wrong result, whose stray
  // writes may have hit them.
  void forget_mirrors();

 private:
  struct Expected {
    Mirrored contents;
    double atol;
  };

  [[nodiscard]] Expectation expectation_of(size_t index) const;
  bool is_certainly_right(size_t index);
  void expect(size_t index, std::string_view contents);
  void expect_of_reference(std::string_view outputs);
  void run_reference(const Bench& bench, const Plan& plan);
  std::string outputs_of_reference(const Bench& bench, const Plan& plan);
  bool make_poison_differ();

  Accelerator& accelerator_;
  std::shared_ptr<const Problem> problem_;
  Sizes sizes_;
  Inputs inputs_;
  bool has_new_poison_ = false;
  std::map<size_t, GuardedBuffer> buffers_;
  std::map<size_t, Expected> expected_;
  std::string space_;
};

}  // namespace tunefarm
