#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/reporter.h"
#include "app/store_options.h"
#include "common/wire/keys.h"

// Manages the list of keys that may connect to a lab.
namespace tunefarm::app {

// The options of `invite` and `revoke`.
struct KeyListOptions {
  std::string name;
  std::string role;
  std::vector<std::string> addresses;
  std::optional<std::string> output;
  StoreOptions store;
};

struct Invited {
  std::string name;
  std::string role;
  Invitation invitation;
  std::optional<std::string> file;  // where the invitation was written, if anywhere
};

struct ListedKey {
  std::string name;
  std::string role;
  std::string public_key;
};

// Lists a new key in the store, and returns its invitation. Repeated with the same output file, it keeps the
// key.
Invited invite(const KeyListOptions& options, const Reporter& reporter);
// Removes every key of that name. Throws InputError if there is none.
void revoke_key(const KeyListOptions& options, const Reporter& reporter);
// Returns the keys, sorted by name.
std::vector<ListedKey> list_keys(const StoreOptions& options, const Reporter& reporter);

}  // namespace tunefarm::app
