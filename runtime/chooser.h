#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "choice/catalog.h"
#include "runtime/failure.h"
#include "runtime/insert_only_map.h"

namespace tunefarm::runtime {

// The variant that was chosen for one device and one set of sizes, with its launch plan.
struct Decision {
  Sizes sizes;
  Plan plan;
  std::string program_key;  // identifies the compiled program, where the back end gives one
  std::string config;
  std::string stale;
  std::string explanation;
  std::string checked;
  tunefarm_choice public_choice{};  // what the C interface returns; points into the strings above
};

// Chooses variants for one problem of one bundle, and caches the choices. It lasts as long as the process,
// and threads may share it.
class Chooser {
 public:
  // Returns the chooser for a problem of a bundle; the same bytes give the same chooser. `file` is for error
  // messages. `problem` may be absent if the bundle has only one. Throws InputError.
  static Chooser& of(std::string_view bundle, const std::string& file,
                     const std::optional<std::string>& problem);

  // Returns a problem's catalog as of() finds it, even if it has no source.
  static const Catalog& catalog_of(std::string_view bundle, const std::string& file,
                                   const std::optional<std::string>& problem);

  // Returns null where the bundle lacks the problem.
  static Chooser* find_in(std::string_view bundle, const std::string& file, const std::string& problem);

  explicit Chooser(Catalog catalog);

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] const Problem& problem() const { return *catalog_.problem; }

  // What decide() needs from a back end: the device, and a way to build and identify a candidate's program.
  struct Candidacy {
    Descriptor device;
    std::function<void(const Plan&)> build;  // throws VariantFailure where the plan cannot run
    std::function<std::string(const Plan&)> program_key;
  };

  // Returns the sizes by their names. Throws Error for sizes that are not the problem's.
  [[nodiscard]] Sizes checked(std::span<const tunefarm_size> sizes) const;
  // Throws Error unless the problem's source is written for this back end.
  void require_backend(const char* backend) const;
  // Returns the cached decision, or null if none has been made yet. `device` is the driver's handle. Takes no
  // lock. Throws Error for sizes that are not the problem's.
  [[nodiscard]] const Decision* find(intptr_t device, std::span<const tunefarm_size> sizes) const;
  // Builds the fall-back chain's candidates in order, then caches and returns the first that can run. Throws
  // Error if none can.
  const Decision& decide(intptr_t device, std::span<const tunefarm_size> sizes, const Candidacy& candidacy);

 private:
  // Validates the sizes and writes the key for `decisions_`. Throws Error for a size that is unknown,
  // repeated, negative or missing.
  void fill_key(std::span<int64_t> key, intptr_t device, std::span<const tunefarm_size> sizes) const;

  const Catalog catalog_;
  std::vector<std::string> size_names_;
  InsertOnlyMap<const Decision> decisions_;  // by each size's value, then the device
};

}  // namespace tunefarm::runtime
