#include "app/device_options.h"

#include "app/builtin_backend.h"
#include "app/catalog_lookup.h"
#include "app/option_values.h"
#include "choice/freshness.h"
#include "common/backend_traits.h"
#include "common/hardware/identity.h"
#include "common/text.h"
#include "db/catalogs.h"
#include "kernels/builtin.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::app {

Question question_of(const DeviceOptions& options, const std::vector<std::string>& sizes) {
  Question question{.is_described = !options.device && (options.vendor || options.model),
                    .size_changes = parse_one_size(sizes)};
  if (options.device) {
    question.device = choose_devices({*options.device}, options.model)[0].descriptor;
  } else if (options.vendor) {
    question.device = {vendor_called(*options.vendor), type_called(options.type.value_or("")),
                       lower_case(options.generation.value_or("")), options.model.value_or("")};
  } else if (options.model) {
    question.device = identify_by_name(*options.model);
  }
  return question;
}

DeviceFilter::DeviceFilter(DeviceOptions options, std::optional<std::string> backend)
    : options_(std::move(options)), backend_(std::move(backend)) {
  if (options_.type) type_called(*options_.type);
  if (options_.vendor) options_.vendor = vendor_called(*options_.vendor);
  if (options_.device) {
    // Beside a device, the model says what a recording is of, and is no filter.
    device_ = choose_devices({*options_.device}, options_.model)[0].descriptor;
    options_.model.reset();
  }
}

std::string DeviceFilter::name_for(StoreReader& store, const std::string& name) const {
  if (device_) return stored_name(store, device_->backend, name);
  if (backend_) return stored_name(store, lower_case(*backend_), name);
  const bool is_described = options_.vendor || options_.type || options_.generation || options_.model;
  const auto is_wanted = [&](const Descriptor& device) { return passes(device); };
  return stored_name(store,
                     is_described ? stored_backend_for_devices(store, name, is_wanted)
                                  : stored_backend_for_this_machine(store, name),
                     name);
}

std::vector<std::string> DeviceFilter::all_names_for(StoreReader& store, const std::string& name) const {
  std::vector<std::string> names{name_for(store, name)};
  if (device_ || backend_) return names;
  for (const std::string& backend : backend_names()) {
    std::string other = name_on(backend, name);
    if (std::ranges::count(names, other) == 0 && has_results(store, other)) names.push_back(std::move(other));
  }
  return names;
}

bool DeviceFilter::passes(const Descriptor& device) const {
  const auto fits = [](const std::optional<std::string>& wanted, const std::string& found) {
    return !wanted || lower_case(*wanted) == lower_case(found);
  };
  return fits(options_.vendor, device.vendor) && fits(options_.type, device.type) &&
         fits(options_.generation, device.generation) && fits(backend_, device.backend) &&
         (!options_.model || has_words(device.model, *options_.model) ||
          Descriptor{.model = *options_.model}.model_key() == device.model_key()) &&
         (!device_ ||
          (may_be_same_model(*device_, device) && device_->is_simulated() == device.is_simulated()));
}

void DeviceFilter::apply(Catalog& catalog) const {
  const auto is_other = [&](const auto& record) { return !passes(record.device); };
  std::erase_if(catalog.profiles, is_other);
  std::erase_if(catalog.portfolios, is_other);
  // A hazard counts on every device, so those that other devices have found stay.
  for (Measurements& measured : catalog.measurements) {
    if (!is_other(measured)) continue;
    const bool is_fresh = source_changes(catalog, measured).empty();
    std::erase_if(measured.entries,
                  [&](const Measurements::Entry& entry) { return !is_fresh || !entry.hazard; });
  }
  std::erase_if(catalog.measurements, [](const Measurements& measured) { return measured.entries.empty(); });
  std::erase_if(catalog.pins, [&](const Pin& pin) { return is_other(pin.profile); });
}

}  // namespace tunefarm::app
