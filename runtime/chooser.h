#pragma once

#include <functional>
#include <span>
#include <string>

#include "choice/catalog.h"
#include "runtime/failure.h"
#include "runtime/lasting_table.h"
#include "runtime/programs.h"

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

  // Null where it is not yet made. It takes no lock. Throws Error for sizes that are not the problem's.
  [[nodiscard]] const Decision* find(cl_device_id device, std::span<const tunefarm_size> sizes) const;
  // Builds candidates in `programs` until one will do. Throws Error where none does.
  const Decision& decide(cl_device_id device, std::span<const tunefarm_size> sizes, Programs& programs);

 private:
  void fill_key(std::span<int64_t> key, cl_device_id device, std::span<const tunefarm_size> sizes) const;

  const Catalog catalog_;
  std::vector<std::string> size_names_;
  LastingTable<const Decision> decisions_;  // by each size's value, then the device
};

}  // namespace tunefarm::runtime
