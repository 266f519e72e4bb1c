#include "common/wire/keys.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <zmq.h>

#include <array>

#include "common/problem/field.h"
#include "common/system.h"
#include "common/text.h"

namespace tunefarm {
namespace {

constexpr size_t kMostKeyFileBytes = 4096;
using KeyText = std::array<char, kKeyCharacters + 1>;

KeyPair pair_of(const std::string& secret, const Place& place) {
  KeyText public_key{};
  if (secret.size() != kKeyCharacters || zmq_curve_public(public_key.data(), secret.c_str()) != 0) {
    throw InputError(place, "this is not a CURVE key");
  }
  return {public_key.data(), secret};
}

}  // namespace

KeyPair KeyPair::generate() {
  KeyText public_key{};
  KeyText secret_key{};
  if (zmq_curve_keypair(public_key.data(), secret_key.data()) != 0) throw_errno("cannot make a CURVE key");
  return {public_key.data(), secret_key.data()};
}

KeyPair KeyPair::load_or_create(const std::filesystem::path& path) {
  const File folder(path.parent_path(), O_RDONLY);
  folder.lock(LOCK_EX);
  if (!std::filesystem::exists(path)) replace_file(path, generate().secret_key + "\n");
  return pair_of(std::string(trimmed(read_file(path, kMostKeyFileBytes))), Place{path});
}

Invitation Invitation::read(const std::filesystem::path& path) {
  std::string text;
  try {
    text = read_file(path, kMostKeyFileBytes);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
  const Field root = Field::parse(text, path);
  const Field& coordinator = root.get("coordinator_key");
  const Field& secret = root.get("secret_key");
  pair_of(coordinator.text(), coordinator.place());
  return {root.get("address").text(), coordinator.text(), pair_of(secret.text(), secret.place())};
}

void Invitation::write(const std::filesystem::path& path) const {
  replace_file(path, fmt::format("address = '{}'\ncoordinator_key = '{}'\nsecret_key = '{}'\n", address,
                                 coordinator_key, own.secret_key));
}

}  // namespace tunefarm
