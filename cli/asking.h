#pragma once

#include <string>
#include <vector>

#include "choice/chain.h"
#include "cli/commands.h"

// From flags to the store's catalogs, and to what is asked of them.
namespace tunefarm::cli {

bool names_a_file(const std::string& name);
// By a problem's name, or by its file, which then stands for the current source. Without measurements.
Catalog open_catalog(StoreReader& store, const std::string& name, const Method& method = {});
// Likewise by its file, but empty where the store has nothing of that name.
Catalog catalog_for_file(StoreReader& store, const ProblemFiles& files, const Method& method);

// Without a device where the flags name none.
Question question_of(const DeviceFlags& flags, const std::vector<std::string>& sizes);
// It also gives such a question this machine's device for the problem.
Catalog open_catalog_for(Question& question, StoreReader& store, const std::string& name,
                         const Method& method = {});

class DeviceFilter {
 public:
  DeviceFilter(DeviceFlags flags, std::string backend);

  // As name_on() gives it for the device or back end that is asked for.
  [[nodiscard]] std::string name_for(StoreReader& store, const std::string& name) const;
  [[nodiscard]] bool passes(const Descriptor& device) const;
  // Drops what is not of such a device.
  void apply(Catalog& catalog) const;
  // That of --device, if it was given.
  [[nodiscard]] const std::optional<Descriptor>& device() const { return device_; }

 private:
  DeviceFlags flags_;
  std::string backend_;
  std::optional<Descriptor> device_;
};

}  // namespace tunefarm::cli
