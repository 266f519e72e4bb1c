// The commands that manage the key list: invite, revoke and members.
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "cli/commands.h"
#include "cli/flag_values.h"
#include "common/wire/convert.h"
#include "coordinator/keyring.h"
#include "views/json.h"
#include "views/table.h"

namespace tunefarm::cli {
namespace {

wire::Member member_named_by(const MemberFlags& flags) {
  constexpr size_t kMaxNameBytes = 64;
  const auto is_odd = [](unsigned char c) { return c <= ' ' || c == 0x7f; };
  if (flags.name.empty() || flags.name.size() > kMaxNameBytes || std::ranges::any_of(flags.name, is_odd)) {
    throw InputError(Place{"NAME"}, fmt::format("a name has 1 to {} bytes, and no spaces", kMaxNameBytes));
  }
  wire::Member member;
  member.set_name(flags.name);
  std::vector<std::string> roles;
  for (const wire::Member::Role role :
       {wire::Member::WORKER, wire::Member::SUBMITTER, wire::Member::READER}) {
    if (roles.emplace_back(role_name(role)) == lower_case(flags.role)) member.set_role(role);
  }
  if (member.role() == wire::Member::UNSPECIFIED)
    throw InputError(Place{"--role"}, unknown_name("role", flags.role, roles));
  return member;
}

// Returns the addresses for an invitation: those of --address, else the coordinator's, else the default.
std::vector<std::string> addresses_to_give(const MemberFlags& flags, RedisStore& store) {
  std::vector<std::string> addresses;
  for (const std::string& text : flags.addresses) {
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
    spdlog::warn(
        "no coordinator has run with this store, so the invitation names {}; --address gives another",
        kDefaultAddress);
    addresses = {kDefaultAddress};
  } else if (is_local(addresses[0])) {
    spdlog::warn(
        "the coordinator listens at {}, so this invitation works on its own machine only; see its --listen",
        addresses[0]);
  } else {
    std::erase_if(addresses, is_local);
  }
  return addresses;
}

// Returns the invitation's file, or an empty string for standard output. The file will be replaced, so
// anything but a regular file is refused.
std::string output_of(const MemberFlags& flags) {
  if (flags.output == "-") return "";
  std::error_code missing;
  const std::filesystem::file_status file = std::filesystem::symlink_status(flags.output, missing);
  if (exists(file) && !is_regular_file(file)) {
    throw InputError(Place{"--output"}, fmt::format("'{}' is not a plain file", flags.output));
  }
  return flags.output;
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

int run_invite(const MemberFlags& flags) {
  const wire::Member member = member_named_by(flags);
  const std::string output = output_of(flags);
  const StoreAccess access(flags.store);
  RedisStore store(access.address());
  Invitation invitation{addresses_to_give(flags, store),
                        Keyring(flags.store.data_folder()).coordinator_keys(store).public_key,
                        KeyPair::generate()};

  for (const auto& [key, listed] : store.members()) {
    if (listed.name() != member.name()) continue;
    const std::optional<KeyPair> earlier = keys_in(output);
    if (!earlier || earlier->public_key != key || listed.role() != member.role()) {
      throw InputError(Place{"NAME"},
                       fmt::format("'{}' is a {} already; revoke it first, or choose another name",
                                   member.name(), role_name(listed.role())));
    }
    invitation.own = *earlier;
  }

  if (!output.empty()) invitation.write(output);
  store.add_member(invitation.own.public_key, member);
  if (flags.json) {
    print_json({{"name", member.name()},
                {"role", role_name(member.role())},
                {"addresses", invitation.addresses},
                output.empty() ? Json{"invitation", invitation.text()} : Json{"file", output}});
  } else if (output.empty()) {
    fmt::print("{}", invitation.text());
  }
  return 0;
}

int run_revoke(const MemberFlags& flags) {
  if (flags.name.starts_with(kLocalMemberPrefix)) {
    throw InputError(Place{"NAME"},
                     "a data folder's own keys cannot be revoked: whoever reaches the store can list a key");
  }
  const StoreAccess access(flags.store);
  RedisStore store(access.address());
  std::vector<std::string> names;
  for (const auto& [key, member] : store.members()) {
    if (names.emplace_back(member.name()) == flags.name) store.remove_member(key);
  }
  if (std::ranges::count(names, flags.name) == 0)
    throw InputError(Place{"NAME"}, unknown_name("member", flags.name, names));
  if (flags.json) {
    print_json({{"revoked", flags.name}});
  } else {
    fmt::print("revoked {}\n", printable(flags.name));
  }
  return 0;
}

int run_members(const MemberFlags& flags) {
  const StoreAccess access(flags.store, StoreAccess::Use::kRead);
  std::vector<Row> rows;
  for (const auto& [key, member] : RedisStore(access.address()).members())
    rows.push_back({member.name(), role_name(member.role()), key});
  std::ranges::sort(rows);
  Json members = Json::array();
  for (const Row& row : rows) members.push_back({{"name", row[0]}, {"role", row[1]}, {"public_key", row[2]}});
  rows.insert(rows.begin(), {"name", "role", "public key"});
  if (flags.json) {
    print_json({{"members", members}});
  } else {
    fmt::print("{}", format_table(rows));
  }
  return 0;
}

}  // namespace tunefarm::cli
