#include "app/catalog_lookup.h"

#include "app/builtin_backend.h"
#include "common/text.h"
#include "db/catalogs.h"
#include "kernels/builtin.h"
#include "problem/verification.h"
#include "worker/supervisor/discovery.h"

namespace tunefarm::app {
namespace {

std::string backend_asked_for(const Question& question, StoreReader& store, const std::string& name) {
  if (question.device.has_backend()) return question.device.backend;
  if (!question.is_described) return stored_backend_for_this_machine(store, name);
  return stored_backend_for_devices(
      store, name, [&](const Descriptor& tuned) { return tuned.vendor == question.device.vendor; });
}

}  // namespace

std::string stored_name(StoreReader& store, const std::string& backend, const std::string& name) {
  const std::string backend_name = name_on(backend, name);
  if (backend_name == name) return name;
  const std::vector<std::string> known = store.problem_names();
  const bool has_backend_name = std::ranges::any_of(known, [&](const std::string& each) {
    return each == backend_name || each.starts_with(backend_name + "@");
  });
  return has_backend_name || is_reserved_name(name) || std::ranges::count(known, name) == 0 ? backend_name
                                                                                            : name;
}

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
                        : Catalog{problem->name, problem->source_hash, problem->main_size, problem};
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

void complete_device(Question& question, const Catalog& catalog) {
  if (!question.is_described && !question.device.has_backend()) {
    const std::vector<ChosenDevice> devices =
        catalog.problem ? suited_to(*catalog.problem, choose_devices({backend_for(*catalog.problem)}))
                        : choose_devices({default_backend().name});
    question.device = devices[0].descriptor;
  }
  if (!question.is_described && catalog.problem && catalog.problem->runs_programs() &&
      question.device.realm() == "real")
    question.device = for_commands(question.device);
}

Catalog open_catalog_for(Question& question, StoreReader& store, const std::string& name,
                         const Method& method) {
  const std::string with_method = name.ends_with(method.suffix()) ? name : name + method.suffix();
  const std::string backend = backend_asked_for(question, store, with_method);
  Catalog catalog = open_catalog(store, stored_name(store, backend, name), method);
  complete_device(question, catalog);
  return catalog;
}

}  // namespace tunefarm::app
