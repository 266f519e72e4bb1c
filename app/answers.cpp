#include "app/answers.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include "choice/bundle.h"
#include "choice/wrong_results.h"
#include "common/system.h"
#include "common/text.h"
#include "db/catalogs.h"

namespace tunefarm::app {
namespace {

bool is_store_of_data_folder(const StoreOptions& options) {
  return !options.redis_url && !options.invitation;
}

std::filesystem::path answers_folder(const StoreOptions& options) {
  return options.data_folder() / "answers";
}

bool is_triton_kernel(const Catalog& catalog) {
  return catalog.problem && catalog.problem->tensors() != nullptr && catalog.problem->tensors()->is_kernel;
}

void renew(const std::filesystem::path& folder, StoreReader& store, const std::string& name) {
  // The Python package gives no name with a slash.
  if (name.find('/') != std::string::npos || !has_results(store, name) ||
      !is_triton_kernel(read_catalog(store, name)))
    return;
  // The store is read under the lock, so that the last of several writers has the results of all.
  std::filesystem::create_directories(folder);
  const File turn(folder, O_RDONLY);
  turn.lock(LOCK_EX);
  std::vector<Catalog> catalogs{read_catalog(store, name)};
  add_measurements_to(catalogs[0], store);
  replace_wrong_winners(catalogs[0]);
  replace_file(folder / (name + ".json"), write_bundle(catalogs));
}

}  // namespace

void renew_answers(const StoreOptions& options, StoreReader& store, const std::vector<std::string>& names,
                   const Reporter& reporter) {
  if (!is_store_of_data_folder(options)) return;
  for (const std::string& name : names) {
    try {
      renew(answers_folder(options), store, name);
    } catch (const std::runtime_error& error) {
      reporter.warn(
          printable(fmt::format("programs will not see the latest results of '{}': {}", name, error.what())));
    }
  }
}

void renew_all_answers(const StoreOptions& options, StoreReader& store, const Reporter& reporter) {
  if (!is_store_of_data_folder(options)) return;
  const std::vector<std::string> names = store.problem_names();
  std::error_code is_absent;
  for (const auto& file : std::filesystem::directory_iterator(answers_folder(options), is_absent)) {
    if (file.path().extension() == ".json" && std::ranges::count(names, file.path().stem().string()) == 0)
      std::filesystem::remove(file.path());
  }
  renew_answers(options, store, names, reporter);
}

}  // namespace tunefarm::app
