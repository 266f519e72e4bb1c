#include "db/store_writer.h"

#include <fmt/format.h>

#include "common/hash.h"
#include "common/wire/convert.h"

namespace tunefarm {
namespace {

using wire::Query;

// Keeps the writes in the order in which they are made.
class WriteList final : public StoreWriter {
 public:
  std::vector<Write> writes;

 private:
  void add(Write write) override { writes.push_back(std::move(write)); }
};

bool has_intact_file(StoreReader& stored, const wire::Problem::File& file) {
  Query query;
  query.set_collection(Query::FILES);
  query.set_id(file.hash());
  const std::vector<std::string> found = stored.fetch(query);
  return !found.empty() && found[0] == file.contents();
}

}  // namespace

std::string profile_id(const SourceHash& source_hash, const Descriptor& device, const Sizes& sizes) {
  return fmt::format("{} {} {}", source_hash.stored(), device.device_class(), to_string(sizes));
}

std::string pin_id(const Pin& pin) {
  const Descriptor& device = pin.profile.device;
  return fmt::format("{} {} {} {}", device.realm(), device.model_key(), device.generation,
                     pin.all_sizes ? "all" : to_string(pin.profile.sizes));
}

wire::Retired retired_record(const Profile& profile, int64_t now, const std::string& reason) {
  wire::Retired record;
  *record.mutable_profile() = to_wire(profile);
  record.set_retired_at(now);
  record.set_reason(reason);
  return record;
}

void StoreWriter::put(Query::Collection collection, const std::string& name, const std::string& id,
                      const google::protobuf::MessageLite& record) {
  add({Write::Kind::kPut, collection, name, id, record.SerializeAsString()});
}

void StoreWriter::erase(Query::Collection collection, const std::string& name, const std::string& id) {
  add({Write::Kind::kErase, collection, name, id, ""});
}

void StoreWriter::put_problem(const std::string& hash, wire::Problem problem, StoreReader& stored) {
  for (wire::Problem::File& file : *problem.mutable_files()) {
    if (!has_intact_file(stored, file))
      add({Write::Kind::kPut, Query::FILES, "", file.hash(), std::move(*file.mutable_contents())});
    file.clear_contents();
  }
  put(Query::PROBLEMS, "", hash, problem);
}

void StoreWriter::put_current_source(const std::string& name, const wire::CurrentSource& source) {
  const Write::Kind kind = !source_in(source).exists() ? Write::Kind::kPutIfAbsent : Write::Kind::kPut;
  add({kind, Query::CURRENT_SOURCES, "", name, source.SerializeAsString()});
}

void StoreWriter::put_campaign(const std::string& id, const wire::Campaign& campaign) {
  put(Query::CAMPAIGNS, "", id, campaign);
  for (const wire::Device& device : campaign.search().devices())
    put(Query::DEVICES, "", from_wire(device).device_class(), device);
}

void StoreWriter::list_order(const std::string& campaign) {
  add({Write::Kind::kPut, Query::ORDERS, "", campaign, ""});
}

void StoreWriter::unlist_order(const std::string& campaign) { erase(Query::ORDERS, "", campaign); }

void StoreWriter::put_fresh_token(const std::string& identity, const std::string& token) {
  add({Write::Kind::kPut, Query::FRESH_TOKENS, "", identity, token});
}

void StoreWriter::put_run(const std::string& name, const wire::Run& run) {
  put(Query::RUNS, name, run.id(), run);
}

void StoreWriter::append_to_log(const std::string& run, const wire::LogEntry& entry) {
  add({Write::Kind::kAppend, Query::LOG, run, "", entry.SerializeAsString()});
}

void StoreWriter::put_outcome(const std::string& key, const wire::Outcome& outcome) {
  put(Query::OUTCOMES, "", key, outcome);
}

void StoreWriter::erase_outcome(const std::string& key) { erase(Query::OUTCOMES, "", key); }

void StoreWriter::put_leader(const std::string& name, const std::string& run, const wire::Leader& leader) {
  put(Query::LEADERS, name, run, leader);
}

void StoreWriter::erase_leader(const std::string& name, const std::string& run) {
  erase(Query::LEADERS, name, run);
}

void StoreWriter::put_profile(const Profile& profile) {
  put(Query::PROFILES, profile.name, profile_id(profile.source_hash, profile.device, profile.sizes),
      to_wire(profile));
}

void StoreWriter::erase_profile(const Profile& profile) {
  erase(Query::PROFILES, profile.name, profile_id(profile.source_hash, profile.device, profile.sizes));
}

void StoreWriter::put_portfolio(const Portfolio& portfolio) {
  put(Query::PORTFOLIOS, portfolio.name, portfolio.id(), to_wire(portfolio));
}

void StoreWriter::add_to_history(const wire::Retired& record) {
  add({Write::Kind::kPutIfAbsent, Query::HISTORY, record.profile().name(),
       hash_of(record.profile().SerializeAsString()), record.SerializeAsString()});
}

void StoreWriter::put_pin(const Pin& pin) { put(Query::PINS, pin.profile.name, pin_id(pin), to_wire(pin)); }

void StoreWriter::erase_pin(const Pin& pin) { erase(Query::PINS, pin.profile.name, pin_id(pin)); }

void StoreWriter::put_starting_points(const std::string& name, const wire::StartingPoints& points) {
  put(Query::STARTING_POINTS, without_method(name), points.file(), points);
}

std::string without_method(const std::string& name) { return name.substr(0, name.find('@')); }

std::vector<Write> writes_of(const Batch& batch, StoreReader& stored) {
  WriteList list;
  for (const auto& [hash, problem] : batch.problems) list.put_problem(hash, problem, stored);
  for (const auto& [name, source] : batch.current_sources) list.put_current_source(name, source);
  for (const auto& [identity, token] : batch.fresh_tokens) list.put_fresh_token(identity, token);
  for (const auto& [name, run] : batch.runs) list.put_run(name, run);
  for (const auto& [run, entry] : batch.log) list.append_to_log(run, entry);
  for (const auto& [name, points] : batch.starting_points) list.put_starting_points(name, points);
  for (const wire::Retired& record : batch.history) list.add_to_history(record);
  for (const Portfolio& portfolio : batch.portfolios) list.put_portfolio(portfolio);

  // Profiles and pins are withdrawn first, as new ones may take their places.
  for (const Profile& profile : batch.withdrawn_profiles) list.erase_profile(profile);
  for (const Profile& profile : batch.profiles) list.put_profile(profile);
  for (const Pin& pin : batch.withdrawn_pins) list.erase_pin(pin);
  for (const Pin& pin : batch.pins) list.put_pin(pin);
  return std::move(list.writes);
}

}  // namespace tunefarm
