#include "common/wire/keys.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/file.h>
#include <zmq.h>

#include <array>

#include "common/field.h"
#include "common/ownership.h"
#include "common/system.h"
#include "common/text.h"

namespace tunefarm {
namespace {

constexpr size_t kMaxKeyFileBytes = 4096;
using KeyText = std::array<char, kKeyCharacters + 1>;

}  // namespace

KeyPair KeyPair::of_secret(const std::string& secret, const Place& place) {
  KeyText public_key{};
  if (secret.size() != kKeyCharacters || secret.find('\0') != std::string::npos ||
      zmq_curve_public(public_key.data(), secret.c_str()) != 0) {
    throw InputError(place, "this is not a CURVE key");
  }
  return {public_key.data(), secret};
}

KeyPair KeyPair::generate() {
  KeyText public_key{};
  KeyText secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) throw_errno("cannot make a CURVE key");
  return {public_key.data(), secret_key.data()};
}

KeyPair KeyPair::load_or_create(const std::filesystem::path& path) {
  create_folders_for_owner(path.parent_path());
  const File folder(path.parent_path(), O_RDONLY);
  folder.lock(LOCK_EX);
  if (!std::filesystem::exists(path)) replace_file_for_owner(path, generate().secret_key + "\n");
  return of_secret(std::string(trimmed(read_file(path, kMaxKeyFileBytes))), Place{path});
}

Invitation Invitation::read(const std::filesystem::path& path) {
  std::string text;
  try {
    text = read_file(path, kMaxKeyFileBytes);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
  const Field root = Field::parse(text, path);
  const std::vector<std::string> keys{"address", "coordinator_key", "secret_key"};
  for (const std::string& key : keys) {
    if (root.find(key) == nullptr) {
      throw InputError(
          Place{path},
          fmt::format("it lacks '{}', so it is not a whole invitation; `tunefarm invite` writes one", key));
    }
  }
  root.allow_only(keys);
  const Field& coordinator = root.get("coordinator_key");
  const Field& secret = root.get("secret_key");
  KeyPair::of_secret(coordinator.text(), coordinator.place());
  Invitation invitation{{}, coordinator.text(), KeyPair::of_secret(secret.text(), secret.place())};
  for (const Field& field : root.get("address").elements()) {
    const std::optional<TcpAddress> address = TcpAddress::parse(field.text());
    if (!address || !address->can_be_dialled()) field.fail("expected tcp://HOST:PORT");
    invitation.addresses.push_back(address->text());
  }
  if (invitation.addresses.empty()) root.get("address").fail("it needs an address");
  return invitation;
}

std::string Invitation::text() const {
  return fmt::format(
      "# A tunefarm invitation. It holds a secret key.\naddress = ['{}']\ncoordinator_key = '{}'\nsecret_key "
      "= '{}'\n",
      fmt::join(addresses, "', '"), coordinator_key, own.secret_key);
}

void Invitation::write(const std::filesystem::path& path) const {
  try {
    replace_file(path, text());
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot write " + path.string());
  }
}

}  // namespace tunefarm
