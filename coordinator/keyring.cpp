#include "coordinator/keyring.h"

#include "common/system.h"
#include "common/wire/convert.h"

namespace tunefarm {

KeyPair Keyring::coordinator_keys(RedisStore& store) const {
  const std::string own = KeyPair::load_or_create(folder_ / "coordinator.key").secret_key;
  return KeyPair::of_secret(store.coordinator_secret(own), Place{"the store's coordinator key"});
}

KeyPair Keyring::enrol(wire::Member::Role role, RedisStore& store) const {
  KeyPair keys = KeyPair::load_or_create(folder_ / (std::string(role_name(role)) + ".key"));
  if (!store.members().contains(keys.public_key)) {
    wire::Member member;
    member.set_name(std::string("local ") + role_name(role));
    member.set_role(role);
    store.add_member(keys.public_key, member);
  }
  return keys;
}

Invitation Keyring::invitation(wire::Member::Role role, RedisStore& store, const std::string& first) const {
  Invitation invitation{store.coordinator_addresses(), coordinator_keys(store).public_key,
                        enrol(role, store)};
  if (!first.empty()) {
    std::erase(invitation.addresses, first);
    invitation.addresses.insert(invitation.addresses.begin(), first);
  }
  return invitation;
}

std::filesystem::path Keyring::http_token_file() const {
  std::filesystem::path file = folder_ / "http.token";
  std::filesystem::create_directories(folder_);
  if (!std::filesystem::exists(file)) replace_file(file, random_token() + "\n");
  return file;
}

std::filesystem::path Keyring::invitation_path(wire::Member::Role role) const {
  return folder_ / (std::string(role_name(role)) + ".invitation");
}

}  // namespace tunefarm
