#include "app/key_list.h"

#include <fmt/format.h>

#include <thread>

#include "app/option_values.h"
#include "app/store_access.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "coordinator/keyring.h"

namespace tunefarm::app {
namespace {

wire::Member member_named_by(const KeyListOptions& options) {
  constexpr size_t kMaxNameBytes = 64;
  const auto is_odd = [](unsigned char c) { return c <= ' ' || c == 0x7f; };
  if (options.name.empty() || options.name.size() > kMaxNameBytes ||
      std::ranges::any_of(options.name, is_odd)) {
    throw InputError(Place{"NAME"}, fmt::format("a name has 1 to {} bytes, and no spaces", kMaxNameBytes));
  }
  wire::Member member;
  member.set_name(options.name);
  std::vector<std::string> roles;
  for (const wire::Member::Role role :
       {wire::Member::WORKER, wire::Member::SUBMITTER, wire::Member::READER}) {
    if (roles.emplace_back(role_name(role)) == lower_case(options.role)) member.set_role(role);
  }
  if (member.role() == wire::Member::UNSPECIFIED)
    throw InputError(Place{"--role"}, unknown_name("role", options.role, roles));
  return member;
}

// Returns the addresses for an invitation: those of --address, else the coordinator's, else the default.
std::vector<std::string> addresses_to_give(const KeyListOptions& options, RedisStore& store,
                                           const Reporter& reporter) {
  std::vector<std::string> addresses;
  for (const std::string& text : options.addresses) {
    const TcpAddress address = parse_address(text, "--address");
    if (!address.can_be_dialled()) throw InputError(Place{"--address"}, "it must name one host and port");
    addresses.push_back(address.text());
  }
  if (!addresses.empty()) return addresses;

  // A first coordinator may be starting at this moment.
  for (const double until = steady_seconds() + 1;
       (addresses = store.coordinator_addresses()).empty() && steady_seconds() < until;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }

  const auto is_local = [](const std::string& text) {
    return parse_address(text, "the store").is_loopback();
  };
  if (addresses.empty()) {
    reporter.warn(fmt::format(
        "no coordinator has run with this store, so the invitation names {}; --address gives another",
        kDefaultAddress));
    addresses = {kDefaultAddress};
  } else if (is_local(addresses[0])) {
    reporter.warn(fmt::format(
        "the coordinator listens at {}, so this invitation works on its own machine only; see its --listen",
        addresses[0]));
  } else {
    std::erase_if(addresses, is_local);
  }
  return addresses;
}

// Returns the invitation's file, or nothing for standard output. The file will be replaced, so
// anything but a regular file is refused.
std::optional<std::string> output_of(const KeyListOptions& options) {
  if (!options.output || options.output == "-") return std::nullopt;
  std::error_code missing;
  const std::filesystem::file_status file = std::filesystem::symlink_status(*options.output, missing);
  if (exists(file) && !is_regular_file(file)) {
    throw InputError(Place{"--output"}, fmt::format("'{}' is not a plain file", *options.output));
  }
  return options.output;
}

// Returns the keys of an earlier invitation in the output file, so that a script can repeat an invitation.
std::optional<KeyPair> keys_in(const std::string& path) {
  try {
    return Invitation::read(path).own;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

Invited invite(const KeyListOptions& options, const Reporter& reporter) {
  const wire::Member member = member_named_by(options);
  const std::optional<std::string> output = output_of(options);
  const StoreAccess access(options.store, reporter);
  RedisStore store(access.address());
  Invitation invitation{addresses_to_give(options, store, reporter),
                        Keyring(options.store.data_folder()).coordinator_keys(store).public_key,
                        KeyPair::generate()};

  for (const auto& [key, listed] : store.members()) {
    if (listed.name() != member.name()) continue;
    const std::optional<KeyPair> earlier = output ? keys_in(*output) : std::nullopt;
    if (!earlier || earlier->public_key != key || listed.role() != member.role()) {
      throw InputError(Place{"NAME"},
                       fmt::format("'{}' is a {} already; revoke it first, or choose another name",
                                   member.name(), role_name(listed.role())));
    }
    invitation.own = *earlier;
  }

  if (output) invitation.write(*output);
  store.add_member(invitation.own.public_key, member);
  return {member.name(), role_name(member.role()), invitation, output};
}

void revoke_key(const KeyListOptions& options, const Reporter& reporter) {
  if (options.name.starts_with(kLocalMemberPrefix)) {
    throw InputError(Place{"NAME"},
                     "a data folder's own keys cannot be revoked: whoever reaches the store can list a key");
  }
  const StoreAccess access(options.store, reporter);
  RedisStore store(access.address());
  std::vector<std::string> names;
  for (const auto& [key, member] : store.members()) {
    if (names.emplace_back(member.name()) == options.name) store.remove_member(key);
  }
  if (std::ranges::count(names, options.name) == 0)
    throw InputError(Place{"NAME"}, unknown_name("member", options.name, names));
}

std::vector<ListedKey> list_keys(const StoreOptions& options, const Reporter& reporter) {
  const StoreAccess access(options, reporter, StoreAccess::Use::kRead);
  std::vector<ListedKey> keys;
  for (const auto& [key, member] : RedisStore(access.address()).members())
    keys.push_back({member.name(), role_name(member.role()), key});
  std::ranges::sort(keys, {},
                    [](const ListedKey& each) { return std::tie(each.name, each.role, each.public_key); });
  return keys;
}

}  // namespace tunefarm::app
