#pragma once

#include "backends/accelerator.h"
#include "kernels/language/program.h"
#include "tests/statements/cases.h"

namespace tunefarm::test {

struct Bench {
  std::unique_ptr<Accelerator> accelerator;
  Descriptor device;
};

// A case's generated problem, which is run on a device and held against the host's results.
class Subject {
 public:
  Subject(Case of, const Bench& bench);

  [[nodiscard]] std::string name() const;
  // `extents` with what else the problem needs: other sizes, and gaps between the operands' elements. They
  // are padded to the variant's multiples. Gaps and offsets are multiples of `alignment`.
  [[nodiscard]] Sizes sizes_with(const Sizes& extents, const Config& config, int64_t alignment = 1) const;
  // Each throws std::runtime_error at the first element outside the problem's own tolerance, and at one that
  // is written but no part of a result.
  void check_variant(const Sizes& sizes, const Config& config) const;
  void check_reference(const Sizes& sizes, const Config& baseline) const;

  Problem problem;

 private:
  void check(const Plan& plan, const Sizes& sizes) const;

  Case case_;
  kernels::Program program_;
  const Bench& bench_;
};

}  // namespace tunefarm::test
