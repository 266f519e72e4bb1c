#include "views/key_list.h"

#include <fmt/format.h>

#include "views/table.h"

namespace tunefarm {

std::string invited_text(const app::Invited& invited) {
  return invited.file ? "" : invited.invitation.text();
}

Json invited_json(const app::Invited& invited) {
  Json object{{"name", invited.name}, {"role", invited.role}, {"addresses", invited.invitation.addresses}};
  if (invited.file) {
    object["file"] = *invited.file;
  } else {
    object["invitation"] = invited.invitation.text();
  }
  return object;
}

std::string revoked_text(const std::string& name) { return fmt::format("revoked {}\n", printable(name)); }

Json revoked_json(const std::string& name) { return {{"revoked", name}}; }

std::string keys_text(const std::vector<app::ListedKey>& keys) {
  std::vector<Row> rows{{"name", "role", "public key"}};
  for (const auto& [name, role, public_key] : keys) rows.push_back({name, role, public_key});
  return format_table(rows);
}

Json keys_json(const std::vector<app::ListedKey>& keys) {
  Json members = Json::array();
  for (const auto& [name, role, public_key] : keys)
    members.push_back({{"name", name}, {"role", role}, {"public_key", public_key}});
  return {{"members", members}};
}

}  // namespace tunefarm
