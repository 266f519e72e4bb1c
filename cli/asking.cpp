#include "cli/asking.h"

#include "cli/flag_values.h"
#include "common/hardware/built_in.h"
#include "common/hardware/identity.h"
#include "common/text.h"
#include "db/catalogs.h"
#include "kernels/builtin.h"
#include "problem/verification.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::cli {

namespace {

// Returns a vendor's canonical name, such as "nvidia" for "NVIDIA Corporation".
std::string vendor_called(const std::string& name) {
  const std::string known = hardware::identify_built_in({.vendor = name, .type = "gpu"}, {}).vendor;
  return known == "unknown" ? lower_case(name) : known;
}

// Returns the name under which a problem is stored for a back end. That is the back end's version of a
// built-in name, unless the store has only the plain name, which may be a problem of the user's own.
std::string stored_name(StoreReader& store, const std::string& backend, const std::string& name) {
  const std::string backend_name = name_on(backend, name);
  if (backend_name == name) return name;
  const std::vector<std::string> known = store.problem_names();
  const bool has_backend_name = std::ranges::any_of(known, [&](const std::string& each) {
    return each == backend_name || each.starts_with(backend_name + "@");
  });
  return has_backend_name || name == "gemm" || std::ranges::count(known, name) == 0 ? backend_name : name;
}

}  // namespace

bool names_a_file(const std::string& name) {
  const std::string lower = lower_case(name);
  return lower.ends_with(".toml") || lower.ends_with(".json") || lower.ends_with(".gz") ||
         lower.ends_with(".hlo") || lower.ends_with(".txt");
}

Catalog open_catalog(StoreReader& store, const std::string& name, const Method& method) {
  if (!names_a_file(name))
    return read_catalog(store, name.ends_with(method.suffix()) ? name : name + method.suffix());
  Catalog catalog = catalog_for_file(store, ProblemFiles::on_disk(name), method);
  if (!has_results(store, catalog.name)) throw_no_profile(store, catalog.name);
  return catalog;
}

Catalog catalog_for_file(StoreReader& store, const ProblemFiles& files, const Method& method) {
  const auto problem =
      std::make_shared<const Problem>(load_problem(files, {.reads_data = false, .method = method}));
  Catalog catalog = has_results(store, problem->name)
                        ? read_catalog(store, problem->name, problem)
                        : Catalog{problem->name, problem->source.hash, problem->main_size, problem};
  // Only the data files of sizes that were tuned with some are read.
  for (auto& [sizes, data_hash] : catalog.data_hashes) {
    try {
      data_hash = verification_of(load_problem(files, {.sizes = {sizes}, .method = method}), sizes).data_hash;
    } catch (const InputError&) {
      // A query needs no data, so the problem's file may be present without its data files.
    }
  }
  return catalog;
}

Question question_of(const DeviceFlags& flags, const std::vector<std::string>& sizes) {
  Question question{.is_described = flags.device.empty() && !(flags.vendor + flags.model).empty(),
                    .size_changes = parse_one_size(sizes)};
  if (!question.is_described) {
    if (!flags.device.empty()) question.device = choose_devices({flags.device}, flags.model)[0].descriptor;
  } else if (flags.vendor.empty()) {
    question.device = identify_by_name(flags.model);
  } else {
    question.device = {vendor_called(flags.vendor), parse_type(flags.type), lower_case(flags.generation),
                       flags.model};
  }
  return question;
}

Catalog open_catalog_for(Question& question, StoreReader& store, const std::string& name,
                         const Method& method) {
  Catalog catalog = open_catalog(store, stored_name(store, question.device.backend, name), method);
  if (!question.is_described && question.device.backend.empty())
    question.device =
        choose_devices({catalog.problem ? backend_for(*catalog.problem) : default_backend().name})[0]
            .descriptor;
  if (!question.is_described && catalog.problem && catalog.problem->commands &&
      question.device.realm() == "real")
    question.device = for_commands(question.device);
  return catalog;
}

DeviceFilter::DeviceFilter(DeviceFlags flags, std::string backend)
    : flags_(std::move(flags)), backend_(std::move(backend)) {
  if (!flags_.type.empty()) parse_type(flags_.type);
  if (!flags_.device.empty())
    device_ = choose_devices({flags_.device}, std::exchange(flags_.model, ""))[0].descriptor;
}

std::string DeviceFilter::name_for(StoreReader& store, const std::string& name) const {
  return stored_name(store, device_ ? device_->backend : lower_case(backend_), name);
}

bool DeviceFilter::passes(const Descriptor& device) const {
  const auto fits = [](const std::string& wanted, const std::string& found) {
    return wanted.empty() || lower_case(wanted) == lower_case(found);
  };
  return fits(vendor_called(flags_.vendor), device.vendor) && fits(flags_.type, device.type) &&
         fits(flags_.generation, device.generation) && fits(backend_, device.backend) &&
         (flags_.model.empty() || has_words(device.model, flags_.model) ||
          Descriptor{.model = flags_.model}.model_key() == device.model_key()) &&
         (!device_ ||
          (may_be_same_model(*device_, device) && device_->is_simulated() == device.is_simulated()));
}

void DeviceFilter::apply(Catalog& catalog) const {
  const auto is_other = [&](const auto& record) { return !passes(record.device); };
  std::erase_if(catalog.profiles, is_other);
  std::erase_if(catalog.portfolios, is_other);
  std::erase_if(catalog.measurements, is_other);
  std::erase_if(catalog.pins, [&](const Pin& pin) { return is_other(pin.profile); });
}

}  // namespace tunefarm::cli
