#pragma once

#include <functional>
#include <span>
#include <string>

#include "choice/catalog.h"
#include "runtime/failure.h"
#include "runtime/lasting_table.h"

namespace tunefarm::runtime {

struct Decision {
  Sizes sizes;
  Plan plan;
  std::string program_key;
  std::string config;
  std::string stale;
  std::string explanation;
  tunefarm_choice shown{};  // it points into the texts above
};

// The choices for one problem of one bundle. It lasts as long as the process, and threads may share it.
class Chooser {
 public:
  // The same bytes give the same chooser. `file` is for messages; an empty `problem` is the only one there
  // is. Throws InputError.
  static Chooser& of(std::string_view bundle, const std::string& file, const std::string& problem);

  explicit Chooser(Catalog catalog);

  [[nodiscard]] const Problem& problem() const { return *catalog_.problem; }

  // What a choice depends on, beside the sizes.
  struct Candidacy {
    Descriptor device;
    std::function<void(const Plan&)> build;  // throws VariantFailure where the plan cannot run
    std::function<std::string(const Plan&)> program_key;
  };

  // Throws Error unless the problem's source is for it.
  void require_backend(const char* backend) const;
  // `device` is the driver's handle. Null where it is not yet made. It takes no lock. Throws Error for sizes
  // that are not the problem's.
  [[nodiscard]] const Decision* find(intptr_t device, std::span<const tunefarm_size> sizes) const;
  // Builds candidates until one will do. Throws Error where none does.
  const Decision& decide(intptr_t device, std::span<const tunefarm_size> sizes, const Candidacy& candidacy);

 private:
  void fill_key(std::span<int64_t> key, intptr_t device, std::span<const tunefarm_size> sizes) const;

  const Catalog catalog_;
  std::vector<std::string> size_names_;
  LastingTable<const Decision> decisions_;  // by each size's value, then the device
};

}  // namespace tunefarm::runtime
