#pragma once

#include <list>

#include "worker/runner/measure/variant.h"

namespace tunefarm {

// The workloads that a device keeps from one task to the next, since its trials come at all sizes in turn.
// The least recently used go first. One that a variant is bound to lives on with that variant.
class WorkloadCache {
 public:
  // A problem at one size. Its workloads differ in their inputs, and share their buffers.
  struct Shape {
    std::string problem_hash;
    Sizes sizes;

    bool operator==(const Shape&) const = default;
  };
  struct Entry {
    Shape shape;
    std::shared_ptr<Workload> workload;
    bool is_known_to_expect_something = false;
    // These hold the latest canary on this workload. It is null if it failed.
    std::optional<std::string> canary_key;
    std::shared_ptr<Variant> canary;
  };

  // Returns the bytes that a device's cache may take.
  static size_t share_of(const Accelerator& accelerator);

  // Returns the entry, which becomes the latest, or null if there is none.
  Entry* find(const Shape& shape, Inputs inputs);
  // Returns any workload of the shape, or null.
  [[nodiscard]] std::shared_ptr<Workload> any_of(const Shape& shape) const;
  Entry& add(std::shared_ptr<Workload> workload);

  // Drops entries until the rest take at most `bytes`, or all have the `spared` shape.
  void shrink_to(size_t bytes, const std::optional<Shape>& spared = std::nullopt);
  // Drops the shape's workloads on any inputs but the usual.
  void drop_other_inputs(const Shape& shape);
  // Drops all but the latest entry's shape.
  void keep_only_latest();
  void clear() { entries_.clear(); }

 private:
  [[nodiscard]] size_t bytes() const;

  std::list<Entry> entries_;  // the latest first
};

}  // namespace tunefarm
