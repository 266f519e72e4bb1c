#pragma once

#include <string>
#include <vector>

#include "choice/chain.h"
#include "cli/commands.h"

// Helpers that turn a command's flags into a catalog from the store, and into a question about it.
namespace tunefarm::cli {

// Returns whether the name ends like a problem's or a bundle's file. It does not look at the disk.
bool names_a_file(const std::string& name);
// Reads a problem's catalog, without its measurements. `name` is the problem's name or its file; a file then
// counts as the current source. Throws if the store has no results for it.
Catalog open_catalog(StoreReader& store, const std::string& name, const Method& method = {});
// Reads the catalog for a problem's files, as open_catalog() does, but returns an empty one if the store has
// no results under that name.
Catalog catalog_for_file(StoreReader& store, const ProblemFiles& files, const Method& method);

// Builds the question that the flags ask. Its device is left empty if the flags name none.
Question question_of(const DeviceFlags& flags, const std::vector<std::string>& sizes);
// Opens the catalog for a question. A question without a device gets this machine's device for the problem.
Catalog open_catalog_for(Question& question, StoreReader& store, const std::string& name,
                         const Method& method = {});

// Selects stored records by the device flags and a back end. An empty flag matches every device.
class DeviceFilter {
 public:
  DeviceFilter(DeviceFlags flags, std::string backend);

  // Returns the name under which the problem is stored for the requested device or back end; see name_on().
  [[nodiscard]] std::string name_for(StoreReader& store, const std::string& name) const;
  [[nodiscard]] bool passes(const Descriptor& device) const;
  // Removes the catalog's records whose device does not pass.
  void apply(Catalog& catalog) const;
  // Returns the device that --device names, if it was given.
  [[nodiscard]] const std::optional<Descriptor>& device() const { return device_; }

 private:
  DeviceFlags flags_;
  std::string backend_;
  std::optional<Descriptor> device_;
};

}  // namespace tunefarm::cli
