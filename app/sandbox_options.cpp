#include "app/sandbox_options.h"

#include <fmt/format.h>

#include "common/error.h"
#include "common/ownership.h"
#include "worker/sandbox/paths.h"

namespace tunefarm::app {
namespace {

std::vector<std::filesystem::path> existing_paths(const std::vector<std::string>& given, const char* flag) {
  std::vector<std::filesystem::path> paths;
  for (const std::string& each : given) {
    std::error_code error;
    paths.push_back(std::filesystem::canonical(each, error));
    if (error) throw InputError(Place{flag}, fmt::format("{}: {}", each, error.message()));
  }
  return paths;
}

}  // namespace

Sandbox SandboxOptions::sandbox_beside(const StoreOptions& store) const {
  Sandbox sandbox{
      .readable = existing_paths(readable, "--allow-read"),
      .writable = existing_paths(writable, "--allow-write"),
      .variables = variables,
      .allows_network = allows_network,
      .secrets = {real_path_of(store.data_folder()), real_path_of(cache_folder_for(store.data_folder()))}};
  if (store.invitation) sandbox.secrets.push_back(real_path_of(*store.invitation));

  for (const std::filesystem::path& path : sandbox.writable) {
    for (const std::filesystem::path& secret : sandbox.secrets) {
      if (!lies_in(secret, path)) continue;
      throw InputError(Place{"--allow-write"},
                       fmt::format("{} holds {}, which no runner may have; name a folder apart",
                                   path.string(), secret.string()));
    }
  }
  return sandbox;
}

std::optional<Sandbox> LocalSandboxOptions::sandbox_beside(const StoreOptions& store) const {
  if (!is_on) return std::nullopt;
  if (const std::optional<std::string> lack = why_no_sandbox()) throw InputError(Place{"--sandbox"}, *lack);
  return grants.sandbox_beside(store);
}

std::vector<std::string> LocalSandboxOptions::worker_flags() const {
  if (!is_on) return {"--no-sandbox"};
  std::vector<std::string> flags;
  if (grants.allows_network) flags.emplace_back("--allow-network");
  for (const std::string& path : grants.readable) flags.push_back("--allow-read=" + path);
  for (const std::string& path : grants.writable) flags.push_back("--allow-write=" + path);
  for (const std::string& name : grants.variables) flags.push_back("--allow-variable=" + name);
  return flags;
}

}  // namespace tunefarm::app
