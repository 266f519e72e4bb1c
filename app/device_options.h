#pragma once

#include <optional>
#include <string>
#include <vector>

#include "choice/chain.h"
#include "db/store.h"

namespace tunefarm::app {

// The options that name one of this machine's devices, or describe a device. As a filter, they may give any
// part of a description.
struct DeviceOptions {
  std::optional<std::string> device;
  std::optional<std::string> vendor;
  std::optional<std::string> type;
  std::optional<std::string> generation;
  std::optional<std::string> model;
};

// Builds the question that the options ask. Its device is left empty if they name none.
Question question_of(const DeviceOptions& options, const std::vector<std::string>& sizes);

// Selects stored records by the device options and a back end. An absent option matches every device.
class DeviceFilter {
 public:
  DeviceFilter(DeviceOptions options, std::optional<std::string> backend);

  // Returns the name under which the problem is stored for the requested device or back end; see name_on().
  [[nodiscard]] std::string name_for(StoreReader& store, const std::string& name) const;
  // Returns that name and, unless a device or back end was requested, those of other back ends with results.
  [[nodiscard]] std::vector<std::string> all_names_for(StoreReader& store, const std::string& name) const;
  [[nodiscard]] bool passes(const Descriptor& device) const;
  // Removes the catalog's records whose device does not pass.
  void apply(Catalog& catalog) const;
  // Returns the device that --device names, if it was given.
  [[nodiscard]] const std::optional<Descriptor>& device() const { return device_; }

 private:
  DeviceOptions options_;
  std::optional<std::string> backend_;
  std::optional<Descriptor> device_;
};

}  // namespace tunefarm::app
