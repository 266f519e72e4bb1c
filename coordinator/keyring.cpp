#include "coordinator/keyring.h"

#include <fcntl.h>
#include <sys/file.h>

#include "common/ownership.h"
#include "common/text.h"
#include "common/wire/convert.h"

namespace tunefarm {
namespace {

constexpr const char* kFolderIdFile = "folder.id";

std::string line_in(const std::filesystem::path& path) {
  constexpr size_t kMaxBytes = 1 << 16;
  return std::filesystem::exists(path) ? std::string(trimmed(read_file(path, kMaxBytes))) : "";
}

}  // namespace

// Tells where the keys were made, from a file that holds that folder's id and then its path.
Keyring::Origin Keyring::origin() const {
  const std::string text = line_in(folder_ / kFolderIdFile);
  if (text.empty()) return Origin::kUnknown;
  const FolderId id = FolderId::parse(text);
  if (!id.is_same(FolderId::of(folder_))) return Origin::kOtherFolder;

  // A snapshot or an image of a whole disk keeps the id. Such a copy is recognised by its original still
  // being at the recorded path.
  const std::filesystem::path first_path = text.substr(text.find('\n') + 1);
  std::error_code unreachable;
  const bool is_elsewhere = !std::filesystem::equivalent(first_path, folder_, unreachable) && !unreachable;
  const bool has_original = is_elsewhere && std::filesystem::exists(first_path, unreachable) &&
                            id.is_same(FolderId::of(first_path));
  return has_original ? Origin::kOtherFolder : Origin::kThisFolder;
}

void Keyring::make_own(bool distrusts_unknown) const {
  create_folders_for_owner(folder_);
  give_to_owner(folder_);
  const File lock(folder_, O_RDONLY);
  lock.lock(LOCK_EX);
  const Origin found = origin();
  const bool has_old_lab = is_of_first_release();
  if (found == Origin::kThisFolder || (has_old_lab && !distrusts_unknown)) return;

  for (const wire::Member::Role role : {wire::Member::WORKER, wire::Member::SUBMITTER}) {
    std::filesystem::remove(file_of(role, ".invitation"));
    if (found == Origin::kOtherFolder || has_old_lab) std::filesystem::remove(file_of(role, ".key"));
  }
  if (found == Origin::kOtherFolder && std::filesystem::exists(redis_url_file()))
    std::filesystem::rename(redis_url_file(), folder_ / "redis.url.of-original");
  replace_file_for_owner(folder_ / kFolderIdFile,
                         FolderId::of(folder_).text() + "\n" + folder_.string() + "\n");
}

bool Keyring::is_of_first_release() const {
  return origin() == Origin::kUnknown &&
         std::filesystem::exists(file_of(wire::Member::SUBMITTER, ".invitation"));
}

std::filesystem::path Keyring::file_of(wire::Member::Role role, const char* ending) const {
  return folder_ / (std::string(role_name(role)) + ending);
}

KeyPair Keyring::coordinator_keys(RedisStore& store) const {
  make_own();
  const std::string own = KeyPair::load_or_create(folder_ / "coordinator.key").secret_key;
  return KeyPair::of_secret(store.coordinator_secret(own), Place{"the store's coordinator key"});
}

KeyPair Keyring::enrol(wire::Member::Role role, RedisStore& store) const {
  make_own();
  KeyPair keys = KeyPair::load_or_create(file_of(role, ".key"));
  if (!store.members().contains(keys.public_key)) {
    wire::Member member;
    member.set_name(std::string(kLocalMemberPrefix) + role_name(role));
    member.set_role(role);
    store.add_member(keys.public_key, member);
  }
  return keys;
}

Invitation Keyring::invitation(wire::Member::Role role, RedisStore& store,
                               const std::optional<std::string>& first) const {
  Invitation invitation{store.coordinator_addresses(), coordinator_keys(store).public_key,
                        enrol(role, store)};
  if (first) {
    std::erase(invitation.addresses, *first);
    invitation.addresses.insert(invitation.addresses.begin(), *first);
  }
  return invitation;
}

void Keyring::leave_invitation(wire::Member::Role role, const Invitation& invitation) const {
  replace_file_for_owner(file_of(role, ".invitation"), invitation.text());
}

std::optional<Invitation> Keyring::left_invitation(wire::Member::Role role) const {
  const std::filesystem::path path = file_of(role, ".invitation");
  if (origin() != Origin::kThisFolder || !std::filesystem::exists(path)) return std::nullopt;
  return Invitation::read(path);
}

std::optional<std::string> Keyring::redis_url() const {
  return is_copy() ? std::nullopt : unless_empty(line_in(redis_url_file()));
}

void Keyring::set_redis_url(const std::optional<std::string>& url) const {
  if (!url) {
    if (redis_url()) std::filesystem::remove(redis_url_file());
    return;
  }
  make_own();
  replace_file_for_owner(redis_url_file(), *url + "\n");
}

std::filesystem::path Keyring::http_token_file() const {
  std::filesystem::path file = folder_ / "http.token";
  create_folders_for_owner(folder_);
  if (!std::filesystem::exists(file)) replace_file_for_owner(file, random_token() + "\n");
  return file;
}

}  // namespace tunefarm
