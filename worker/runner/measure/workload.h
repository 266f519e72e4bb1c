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
  // The device has lacked memory for this task, so nothing lies there that can do without.
  bool is_low_on_memory = false;
};

// The memory that a workload takes, in bytes.
struct Footprint {
  explicit Footprint(const Plan& plan);

  size_t buffers = 0;  // its inputs and outputs
  size_t copies = 0;   // the contents of files, and expected outputs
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
  // Returns the bytes of its inputs and outputs.
  [[nodiscard]] size_t bytes() const { return Footprint(plan_).buffers; }
  // Returns the buffers by argument index.
  std::map<size_t, GuardedBuffer>& buffers() { return buffers_; }
  Vault& vault() { return vault_; }

  // Throws VariantFailure where an output is wrong, or an input or a guard has changed.
  void verify() const;
  // Returns what each checked output must hold. That stays valid without the workload.
  [[nodiscard]] std::vector<Expectation> expectations() const;

 private:
  struct Expected {
    data::Elements contents;
    double atol;
  };

  [[nodiscard]] Expectation expectation_of(size_t index) const;
  [[nodiscard]] std::vector<size_t> outputs_of_reference() const;
  [[nodiscard]] size_t bytes_of_reference() const;
  void expect(size_t index, const data::Elements& contents);
  void learn_from_reference(const Bench& bench);
  double run_reference(const Bench& bench);
  bool is_worth_sharing(const Bench& bench, double reference_ms);
  bool make_poison_differ();

  std::shared_ptr<const Problem> problem_;
  Sizes sizes_;
  Inputs inputs_;
  Plan plan_;  // the reference's
  Vault vault_;
  bool has_new_poison_ = false;
  std::map<size_t, GuardedBuffer> buffers_;
  std::map<size_t, Expected> expected_;
};

}  // namespace tunefarm
