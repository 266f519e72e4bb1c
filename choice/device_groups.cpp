#include "choice/device_groups.h"

#include <fmt/format.h>

#include <set>

namespace tunefarm {
namespace {

// Returns the description of the device's group.
Descriptor group_of(const Descriptor& device, Match match) {
  Descriptor group;
  if (match <= Match::kType) group.type = device.type;
  if (match <= Match::kVendor) group.vendor = device.vendor;
  if (match <= Match::kGeneration) group.generation = device.generation;
  if (match == Match::kExact) group.model = device.model;
  return group;
}

}  // namespace

bool are_in_one_group(const Descriptor& one, const Descriptor& other, Match match) {
  return one.type == other.type && (match > Match::kVendor || one.vendor == other.vendor) &&
         (match > Match::kGeneration || one.generation == other.generation);
}

std::string group_name(const Descriptor& device, Match match) {
  return fmt::format("{}{}{}", match <= Match::kVendor ? device.vendor + " " : "",
                     match <= Match::kGeneration ? device.generation + " " : "", device.type);
}

std::vector<Descriptor> known_groups(const Catalog& catalog, Match match) {
  if (match == Match::kCompatibility) return {Descriptor()};
  std::vector<Descriptor> groups;
  std::set<std::string> labels;
  const auto add_group_of = [&](const Descriptor& device) {
    if (device.is_replay() || device.is_simulated() || !device.has_model()) return;
    Descriptor group = group_of(device, match);
    if (labels.insert(group.label()).second) groups.push_back(std::move(group));
  };
  for (const Profile& profile : catalog.profiles) add_group_of(profile.device);
  for (const Portfolio& portfolio : catalog.portfolios) add_group_of(portfolio.device);
  for (const Pin& pin : catalog.pins) add_group_of(pin.profile.device);
  for (const Measurements& measured : catalog.measurements) add_group_of(measured.device);
  return groups;
}

}  // namespace tunefarm
