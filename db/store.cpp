#include "db/store.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/hash.h"
#include "common/text.h"
#include "common/wire/convert.h"
#include "db/store_writer.h"

namespace tunefarm {
namespace {

using wire::Query;

Query query_of(Query::Collection collection, const std::string& name) {
  Query query;
  query.set_collection(collection);
  query.set_name(name);
  return query;
}

template <class Record>
std::optional<Record> decoded(const std::optional<std::string>& bytes) {
  return bytes ? std::optional(parse_record<Record>(*bytes)) : std::nullopt;
}

template <class Record>
std::vector<Record> all_records(StoreReader& store, Query::Collection collection, const std::string& name) {
  Query query = query_of(collection, name);
  query.set_all_records(true);
  std::vector<Record> records;
  for (const std::string& bytes : store.fetch(query)) parse_record(bytes, records.emplace_back());
  return records;
}

template <class Record>
auto all_from_wire(StoreReader& store, Query::Collection collection, const std::string& name) {
  std::vector<decltype(from_wire(Record()))> all;
  for (const Record& record : all_records<Record>(store, collection, name)) all.push_back(from_wire(record));
  return all;
}

std::vector<std::string> all_ids(StoreReader& store, Query::Collection collection) {
  Query query = query_of(collection, "");
  query.set_all_ids(true);
  std::vector<std::string> ids = store.fetch(query);
  std::ranges::sort(ids);
  return ids;
}

}  // namespace

void parse_record(const std::string& bytes, google::protobuf::MessageLite& record) {
  if (!record.ParseFromString(bytes))
    throw MalformedRecord("a stored " + std::string(record.GetTypeName()) + " is damaged");
}

bool StoreReader::is_valid(const Query& query) {
  const Query::Collection collection = query.collection();
  if (collection == Query::LOG) {
    const Query::Range& range = query.range();
    return query.has_length() ||
           (range.count() > 0 && range.count() <= kLogPage && range.first() < kWholeLog / 2);
  }
  if (collection == Query::RUNS || collection == Query::PROFILES || collection == Query::LEADERS ||
      collection == Query::HISTORY || collection == Query::PINS || collection == Query::PORTFOLIOS ||
      collection == Query::STARTING_POINTS) {
    return query.has_id() || query.has_all_records();
  }
  if (collection == Query::UNSPECIFIED || !Query::Collection_IsValid(collection) || !query.name().empty())
    return false;
  return query.has_id() ||
         (query.has_all_ids() && (collection == Query::CURRENT_SOURCES || collection == Query::ORDERS ||
                                  collection == Query::CAMPAIGNS));
}

std::optional<std::string> StoreReader::find(Query::Collection collection, const std::string& name,
                                             const std::string& id) {
  Query query = query_of(collection, name);
  query.set_id(id);
  std::vector<std::string> found = fetch(query);
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

std::optional<wire::Outcome> StoreReader::find_outcome(const std::string& key) {
  return decoded<wire::Outcome>(find(Query::OUTCOMES, "", key));
}

std::optional<std::string> StoreReader::fresh_token(const std::string& identity) {
  return find(Query::FRESH_TOKENS, "", identity);
}

std::vector<wire::Run> StoreReader::runs_of(const std::string& name) {
  return all_records<wire::Run>(*this, Query::RUNS, name);
}

std::optional<wire::Run> StoreReader::find_run(const std::string& name, const std::string& id) {
  return decoded<wire::Run>(find(Query::RUNS, name, id));
}

uint64_t StoreReader::log_length(const std::string& run) {
  Query query = query_of(Query::LOG, run);
  query.set_length(true);
  return parse_number<uint64_t>(fetch(query).at(0)).value();
}

void StoreReader::read_log(const std::string& run, uint64_t end,
                           const std::function<void(const wire::LogEntry&)>& visit, uint64_t from) {
  Query query = query_of(Query::LOG, run);
  wire::LogEntry entry;
  for (uint64_t first = from; first < end; first += kLogPage) {
    query.mutable_range()->set_first(first);
    query.mutable_range()->set_count(static_cast<uint32_t>(std::min<uint64_t>(kLogPage, end - first)));
    const std::vector<std::string> page = fetch(query);
    for (const std::string& bytes : page) {
      parse_record(bytes, entry);
      visit(entry);
    }
    if (page.size() < kLogPage) return;
  }
}

std::optional<Profile> StoreReader::find_profile(const std::string& name, const SourceHash& source_hash,
                                                 const Descriptor& device, const Sizes& sizes) {
  const auto record =
      decoded<wire::Profile>(find(Query::PROFILES, name, profile_id(source_hash, device, sizes)));
  return record ? std::optional(from_wire(*record)) : std::nullopt;
}

std::vector<Profile> StoreReader::profiles_of(const std::string& name) {
  std::vector<Profile> profiles = all_from_wire<wire::Profile>(*this, Query::PROFILES, name);
  std::ranges::sort(profiles, std::greater(),
                    [](const Profile& p) { return std::tie(p.finished_at, p.check_key); });
  return profiles;
}

std::vector<wire::Leader> StoreReader::leaders_of(const std::string& name) {
  std::vector<wire::Leader> leaders = all_records<wire::Leader>(*this, Query::LEADERS, name);
  std::ranges::sort(leaders, std::greater(), [](const wire::Leader& leader) {
    return std::pair(leader.profile().finished_at(), leader.profile().check_key());
  });
  return leaders;
}

std::vector<wire::Retired> StoreReader::history_of(const std::string& name) {
  std::vector<wire::Retired> history = all_records<wire::Retired>(*this, Query::HISTORY, name);
  std::ranges::sort(history, std::greater(), [](const wire::Retired& each) {
    return std::tuple(each.retired_at(), each.profile().finished_at(), each.profile().check_key());
  });
  return history;
}

std::vector<Portfolio> StoreReader::portfolios_of(const std::string& name) {
  std::vector<Portfolio> portfolios = all_from_wire<wire::Portfolio>(*this, Query::PORTFOLIOS, name);
  std::ranges::sort(portfolios, std::greater(),
                    [](const Portfolio& p) { return std::pair(p.finished_at, p.id()); });
  return portfolios;
}

std::vector<Pin> StoreReader::pins_of(const std::string& name) {
  std::vector<Pin> pins = all_from_wire<wire::Pin>(*this, Query::PINS, name);
  std::ranges::sort(pins, {}, pin_id);
  return pins;
}

std::vector<wire::StartingPoints> StoreReader::starting_points_of(const std::string& name) {
  auto files = all_records<wire::StartingPoints>(*this, Query::STARTING_POINTS, without_method(name));
  std::ranges::sort(files, {}, &wire::StartingPoints::file);
  return files;
}

std::vector<std::string> StoreReader::problem_names() { return all_ids(*this, Query::CURRENT_SOURCES); }

std::optional<wire::CurrentSource> StoreReader::current_source(const std::string& name) {
  return decoded<wire::CurrentSource>(find(Query::CURRENT_SOURCES, "", name));
}

std::vector<std::string> StoreReader::campaign_ids() { return all_ids(*this, Query::CAMPAIGNS); }

std::optional<wire::Campaign> StoreReader::find_campaign(const std::string& id) {
  return decoded<wire::Campaign>(find(Query::CAMPAIGNS, "", id));
}

std::vector<std::string> StoreReader::listed_orders() { return all_ids(*this, Query::ORDERS); }

std::optional<wire::Problem> StoreReader::find_problem_record(const std::string& hash) {
  return decoded<wire::Problem>(find(Query::PROBLEMS, "", hash));
}

std::optional<wire::Problem> StoreReader::find_problem(const std::string& hash, bool with_data) {
  std::optional<wire::Problem> problem = find_problem_record(hash);
  if (!problem) return std::nullopt;
  for (wire::Problem::File& file : *problem->mutable_files()) {
    if (!with_data && is_data_file(file.path())) continue;
    Query query = query_of(Query::FILES, "");
    query.set_id(file.hash());
    query.set_is_for_tuning(with_data);
    std::vector<std::string> found = fetch(query);
    if (found.empty()) return std::nullopt;
    if (hash_of(found[0]) != file.hash()) {
      throw MalformedRecord(fmt::format(
          "the store is damaged: its copy of '{}', a file of '{}', has changed and is not used. Tune that "
          "problem's own file again, which stores it anew",
          file.path(), problem->main()));
    }
    file.set_contents(std::move(found[0]));
  }
  return problem;
}

void Batch::retire(const Profile& profile, int64_t now, const std::string& reason) {
  history.push_back(retired_record(profile, now, reason));
}

void Store::commit(const Batch& batch) {
  if (const std::vector<Write> writes = writes_of(batch, *this); !writes.empty()) apply(writes);
}

}  // namespace tunefarm
