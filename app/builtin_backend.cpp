#include "app/builtin_backend.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "common/text.h"
#include "common/wire/convert.h"
#include "coordinator/request.h"
#include "db/catalogs.h"
#include "kernels/builtin.h"

namespace tunefarm::app {
namespace {

// Returns the devices of the lab's workers. While none is connected, those of its campaigns stand in, so that
// the same command still finds its campaign.
std::vector<Descriptor> devices_in_lab(Client& client) {
  wire::ToCoordinator request;
  request.mutable_status();
  const wire::FromCoordinator::Status status = client.ask(request).status();
  std::vector<Descriptor> devices;
  devices.reserve(static_cast<size_t>(status.workers_size()));
  for (const wire::WorkerStatus& worker : status.workers()) devices.push_back(from_wire(worker.device()));
  if (!devices.empty()) return devices;
  for (const wire::Progress& campaign : status.campaigns()) {
    for (const wire::Progress::Run& run : campaign.runs()) devices.push_back(from_wire(run.device()));
  }
  return devices;
}

// A campaign has one source, so the devices that only the default back end drives need another.
void warn_of_devices_left_out(const Problem& usual, const BackendTraits& chosen,
                              const wire::Selection& selection, const std::vector<Descriptor>& devices,
                              const Reporter& reporter) {
  std::set<std::string> left_out;
  for (const Descriptor& device : devices) {
    if (!chosen.may_drive(device) && is_selected(selection, usual, device, {}))
      left_out.insert(device.label());
  }
  if (left_out.empty()) return;
  reporter.warn(
      printable(fmt::format("not tuning on {}; submit it for those with --device {}, and --vendor or --type",
                            fmt::join(left_out, ", "), usual.backend())));
}

// Returns whether the problem is stored under another name for this back end, as "gemm" is for CUDA.
bool has_own_form(const BackendTraits& traits, const std::string& name) {
  return name_on(traits.name, name) != name_on(default_backend().name, name);
}

bool names_a_builtin(const ProblemArgument& problem) {
  return problem.name_or_path && is_builtin(*problem.name_or_path) && !means_a_file(*problem.name_or_path);
}

std::optional<ChosenDevice> first_card_for_kernels(const BackendTraits& traits) {
  for (const FoundDevice& found : take_inventory(traits.name).devices) {
    if (!found.runs_only_programs()) return chosen(found);
  }
  return std::nullopt;
}

// Returns the back end whose form of the problem has results in the store. Where both forms have some,
// `is_preferred` decides for or against the vendor's. A user's own problem of that name always wins.
std::string stored_backend(StoreReader& store, const std::string& name,
                           const std::function<bool(const BackendTraits&)>& is_preferred) {
  const std::string usual = name_on(default_backend().name, name);
  for (const BackendTraits& traits : backend_traits()) {
    if (!has_own_form(traits, name) || !has_results(store, name_on(traits.name, name))) continue;
    if (!has_results(store, usual)) return traits.name;
    const bool is_users_own = is_builtin(usual) && !means_todays_builtin(usual, store);
    if (!is_users_own && is_preferred(traits)) return traits.name;
  }
  return default_backend().name;
}

}  // namespace

std::optional<ChosenDevice> vendors_card_for(const ProblemArgument& problem) {
  if (!names_a_builtin(problem)) return std::nullopt;
  for (const BackendTraits& traits : backend_traits()) {
    if (!has_own_form(traits, *problem.name_or_path)) continue;
    if (std::optional<ChosenDevice> card = first_card_for_kernels(traits)) return card;
  }
  return std::nullopt;
}

std::string stored_backend_for_this_machine(StoreReader& store, const std::string& name) {
  return stored_backend(
      store, name, [](const BackendTraits& traits) { return first_card_for_kernels(traits).has_value(); });
}

std::string stored_backend_for_devices(StoreReader& store, const std::string& name,
                                       const std::function<bool(const Descriptor&)>& is_wanted) {
  const auto has_wanted = [&](const BackendTraits& traits) {
    return std::ranges::any_of(store.profiles_of(name_on(traits.name, name)), is_wanted, &Profile::device);
  };
  return stored_backend(store, name, [&](const BackendTraits& traits) {
    return has_wanted(traits) && !has_wanted(default_backend());
  });
}

bool means_todays_builtin(const std::string& name, StoreReader& store) {
  if (!is_builtin(name)) return false;
  if (is_reserved_name(name)) return true;
  const std::optional<wire::CurrentSource> current = store.current_source(name);
  const std::optional<wire::Problem> stored =
      current ? store.find_problem(current->problem_hash(), false) : std::nullopt;
  if (!stored) return true;
  std::vector<std::string> paths;
  for (const wire::Problem::File& file : stored->files()) paths.push_back(file.path());
  return can_generate_again(name, paths);
}

std::optional<Submission> for_vendors_backend(const Submission& usual, const TuneOptions& options,
                                              const wire::Selection& selection,
                                              const std::function<Client&()>& client,
                                              const Reporter& reporter) {
  if (!names_a_builtin(options.problem) || !options.devices.empty() || options.recheck ||
      usual.problem.backend() != default_backend().name)
    return std::nullopt;

  const std::vector<Descriptor> devices = devices_in_lab(client());
  for (const BackendTraits& traits : backend_traits()) {
    if (!traits.vendor || std::ranges::count(devices, traits.name, &Descriptor::backend) == 0) continue;
    TuneOptions ported = options;
    ported.problem.name_or_path = name_on(traits.name, *options.problem.name_or_path);
    Submission submission(ported, {}, client, {});
    const auto is_taken = [&](const Descriptor& device) {
      return is_selected(selection, submission.problem, device, {});
    };
    if (std::ranges::none_of(devices, is_taken)) continue;

    reporter.info(fmt::format("the lab has {}, so this tunes {}", traits.its_gpus, submission.problem.name));
    warn_of_devices_left_out(usual.problem, traits, selection, devices, reporter);
    return submission;
  }
  return std::nullopt;
}

}  // namespace tunefarm::app
