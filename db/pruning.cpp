#include "db/pruning.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "common/hash.h"
#include "common/system.h"
#include "db/bulk.h"
#include "db/redis_store.h"
#include "db/run_log.h"
#include "db/schema.h"
#include "db/summaries.h"

namespace tunefarm {
namespace {

// The id prefix of a log whose run was pruned, and which is kept because other runs warm-start from it.
constexpr std::string_view kPriorMark = "prior:";

// Hashes an outcome, to match log entries with stored outcomes. That works because a log holds each outcome
// that it measured or reused exactly as the collection of outcomes does.
uint64_t fingerprint_of(const wire::Outcome& outcome) {
  return Hasher().add(outcome.SerializeAsString()).seed();
}

// A campaign and the records that it uses.
struct CampaignUse {
  Pruned::Campaign shown;
  wire::Campaign record;
  std::string stored;                                 // the record's bytes
  std::map<std::string, uint64_t> log_lengths;        // by run
  std::map<std::string, wire::LogEntry> warm_starts;  // by run
  std::vector<uint64_t> outcomes;                     // fingerprints
  bool leaves = false;
};

template <class Visit>
void for_each_prior_run(wire::LogEntry& warm_start, const Visit& visit) {
  for (auto& source : *warm_start.mutable_warm_start()->mutable_sources()) {
    for (wire::Run& run : *source.mutable_runs()) visit(run);
  }
}

// Performs one prune. It reads the store, plans the removals as an optimistic transaction, and commits that.
class Pruner {
 public:
  Pruner(const RedisAddress& address, const PruneOptions& options)
      : options_(options), store_(address), redis_(address), changes_(redis_) {}

  std::optional<Pruned> run() {
    changes_.watch({"GET", schema::kRewrite});
    // Outcomes are read before the logs, so that the log entry that uses each one is seen too.
    read_collection(wire::Query::OUTCOMES, [&](const std::string& key, const std::string& bytes) {
      outcomes_[key] = fingerprint_of(parse_record<wire::Outcome>(bytes));
    });
    read_campaigns();
    select();
    spare_needed_outcomes();
    pruned_.outcomes = outcomes_.size();
    if (!pruned_.campaigns.empty()) {
      remove_campaigns();
      remove_problems();
      // Depose the coordinator, whose state is now stale. It then leads again and replays what is left.
      changes_.add({"INCR", schema::kEpoch});
      changes_.add({"DEL", schema::kLeadership});
      changes_.add({"SET", schema::kRewrite, random_token()});
      if (!options_.is_dry_run && !changes_.commit()) return std::nullopt;
    }
    if (!options_.is_dry_run) remove_outcomes();
    return pruned_;
  }

 private:
  template <class Visit>
  void read_collection(wire::Query::Collection collection, const Visit& visit) {
    scan_hash(redis_, schema::key_of(collection), StoreReader::kLogPage,
              [&](const std::vector<Redis::Reply>& page) {
                for (size_t i = 0; i + 1 < page.size(); i += 2) visit(page[i].text, page[i + 1].text);
              });
  }

  void read_campaigns() {
    changes_.watch({"HLEN", schema::key_of(wire::Query::CAMPAIGNS)});
    read_collection(wire::Query::CAMPAIGNS, [&](const std::string& id, const std::string& bytes) {
      const auto record = parse_record<wire::Campaign>(bytes);
      campaigns_[id] = {{id, record.name(), record.order().submitted_at()}, record, bytes};
    });
    for (const auto& entry : campaigns_) runs_[entry.second.shown.name];
    for (auto& [name, runs] : runs_) {
      runs = store_.runs_of(name);
      for (const wire::Run& run : runs) {
        if (const auto found = campaigns_.find(run.campaign()); found != campaigns_.end())
          read_run(run, found->second);
      }
    }
  }

  void read_run(const wire::Run& run, CampaignUse& campaign) {
    constexpr int64_t kMicroseconds = 1'000'000;
    RunLog log;
    store_.read_log(run.id(), Store::kWholeLog, [&](const wire::LogEntry& entry) {
      if (log.log_length() == 0 && entry.has_warm_start()) campaign.warm_starts[run.id()] = entry;
      const std::optional<TrialUpdate> update = log.apply(entry);
      if (update && update->kind != TrialUpdate::Kind::kRetried)
        campaign.outcomes.push_back(fingerprint_of(*update->outcome));
    });
    campaign.log_lengths[run.id()] = log.log_length();
    campaign.shown.last_active = std::max(
        {campaign.shown.last_active, stored_moment(run.started_us() / kMicroseconds), log.last_active()});
    ++campaign.shown.runs;
    campaign.shown.log_entries += log.log_length();
  }

  [[nodiscard]] std::string id_of(const std::string& beginning) const {
    std::vector<std::string> fitting;
    for (const auto& entry : campaigns_) {
      if (!beginning.empty() && entry.first.starts_with(beginning)) fitting.push_back(entry.first);
    }
    if (fitting.size() == 1) return fitting[0];
    throw InputError(Place{"--campaign"}, fitting.empty()
                                              ? fmt::format("the store has no campaign '{}'", beginning)
                                              : fmt::format("'{}' fits several campaigns: {}", beginning,
                                                            fmt::join(fitting, ", ")));
  }

  // Marks the campaigns that are to be removed.
  void select() {
    std::set<std::string> named;
    for (const std::string& beginning : options_.campaigns) named.insert(id_of(beginning));
    for (auto& [id, campaign] : campaigns_) {
      if ((!named.empty() && !named.contains(id)) ||
          (options_.idle_since && campaign.shown.last_active.value_or(0) >= *options_.idle_since)) {
        continue;
      }
      const bool is_open_order = campaign.record.has_order() && !campaign.record.has_end();
      campaign.leaves = !is_open_order && !options_.open.contains(id);
      (campaign.leaves ? pruned_.campaigns : pruned_.still_open).push_back(campaign.shown);
    }
    std::ranges::stable_sort(pruned_.campaigns, {}, &Pruned::Campaign::last_active);
  }

  // Leaves in `outcomes_` only those that no remaining campaign uses, which are the ones to delete.
  void spare_needed_outcomes() {
    std::vector<uint64_t> needed;
    for (const auto& [id, campaign] : campaigns_) {
      if (campaign.leaves) continue;
      needed.insert(needed.end(), campaign.outcomes.begin(), campaign.outcomes.end());
      const std::string prefix = schema::outcome_prefix_of(id);
      auto own = outcomes_.lower_bound(prefix);
      while (own != outcomes_.end() && own->first.starts_with(prefix)) own = outcomes_.erase(own);
    }
    std::ranges::sort(needed);
    std::erase_if(outcomes_,
                  [&](const auto& entry) { return std::ranges::binary_search(needed, entry.second); });
  }

  // Plans the removal of the marked campaigns with their runs and logs, and the summaries that replace them.
  void remove_campaigns() {
    std::map<std::string, std::set<std::string>> leaving_runs;  // by problem
    std::set<std::string> leaving_logs;
    for (auto& [id, campaign] : campaigns_) {
      if (!campaign.leaves) continue;
      const std::string& name = campaign.shown.name;
      changes_.expect({"HGET", schema::key_of(wire::Query::CAMPAIGNS), id}, campaign.stored);
      changes_.add({"HDEL", schema::key_of(wire::Query::CAMPAIGNS), id});
      changes_.add({"HDEL", schema::key_of(wire::Query::ORDERS), id});
      for (const auto& [run, length] : campaign.log_lengths) {
        changes_.expect({"LLEN", schema::key_of(wire::Query::LOG, run)}, std::to_string(length));
        changes_.add({"HDEL", schema::key_of(wire::Query::RUNS, name), run});
        leaving_runs[name].insert(run);
        leaving_logs.insert(run);
      }
      for (auto& entry : campaign.warm_starts) {
        for_each_prior_run(entry.second, [&](const wire::Run& prior) {
          if (prior.id().starts_with(kPriorMark)) leaving_logs.insert(prior.id());
        });
      }
    }

    remove_logs(leaving_logs);
    for (const auto& [name, leaving] : leaving_runs) {
      const std::string collection = schema::key_of(wire::Query::RUNS, name);
      // Abort if a run has begun since, because it may warm-start from those that are removed.
      changes_.expect({"HLEN", collection}, std::to_string(runs_[name].size()));
      const Batch summaries = summaries_of(store_, name, runs_[name], leaving);
      for (const auto& entry : summaries.runs)
        changes_.add({"HSET", collection, entry.second.id(), entry.second.SerializeAsString()});
      for (const auto& [run, entry] : summaries.log)
        changes_.add({"RPUSH", schema::key_of(wire::Query::LOG, run), entry.SerializeAsString()});
      pruned_.kept_entries += summaries.log.size();
    }
  }

  // Plans the removal of logs, but keeps the prefix of each that a remaining warm start has frozen. That
  // prefix gets a new id, because its campaign's command may be run again and must then find no log.
  void remove_logs(const std::set<std::string>& leaving) {
    const std::string new_mark = fmt::format("{}{:.8}:", kPriorMark, random_token());
    const auto kept_id = [&](const std::string& id) {
      return id.starts_with(kPriorMark) ? id : new_mark + id;
    };
    std::map<std::string, uint64_t> frozen;
    for (auto& entry : campaigns_) {
      if (entry.second.leaves) continue;
      for (auto& [run, warm_start] : entry.second.warm_starts) {
        const std::string before = warm_start.SerializeAsString();
        for_each_prior_run(warm_start, [&](wire::Run& prior) {
          if (!leaving.contains(prior.id())) return;
          frozen[prior.id()] = std::max(frozen[prior.id()], prior.frozen_length());
          prior.set_id(kept_id(prior.id()));
        });
        if (const std::string after = warm_start.SerializeAsString(); after != before)
          changes_.add({"LSET", schema::key_of(wire::Query::LOG, run), "0", after});
      }
    }

    for (const std::string& id : leaving) {
      const std::string key = schema::key_of(wire::Query::LOG, id);
      const uint64_t length = std::min(frozen[id], store_.log_length(id));
      if (length == 0) {
        changes_.add({"UNLINK", key});
        continue;
      }
      changes_.add({"LTRIM", key, "0", std::to_string(length - 1)});
      changes_.add({"RENAME", key, schema::key_of(wire::Query::LOG, kept_id(id))});
      if (!id.starts_with(kPriorMark)) pruned_.kept_entries += length;
    }
  }

  // Returns the hashes of the problems to keep: those of the remaining campaigns, and those from which an
  // answer may take its source.
  std::set<std::string> needed_problems() {
    std::set<std::string> needed;
    for (const auto& [id, campaign] : campaigns_) {
      if (!campaign.leaves) needed.insert(campaign.record.problem_hash());
    }
    std::vector<std::string> names = store_.problem_names();
    for (const auto& entry : runs_) names.push_back(entry.first);
    for (const std::string& name : std::set(names.begin(), names.end())) {
      const wire::CurrentSource current = store_.current_source(name).value_or(wire::CurrentSource());
      needed.insert(current.problem_hash());
      for (const wire::Leader& leader : store_.leaders_of(name))
        needed.insert(leader.profile().problem_hash());
      for (const Profile& profile : store_.profiles_of(name)) {
        if (profile.source_hash == source_in(current) && profile.source_hash.exists())
          needed.insert(profile.problem_hash);
      }
    }
    return needed;
  }

  // Plans the removal of the problems that are not needed, and of the files that only they use.
  void remove_problems() {
    changes_.watch({"HLEN", schema::key_of(wire::Query::PROBLEMS)});
    const std::set<std::string> needed = needed_problems();
    std::set<std::string> leaving;
    std::map<std::string, bool> is_file_needed;
    read_collection(wire::Query::PROBLEMS, [&](const std::string& hash, const std::string& bytes) {
      const auto problem = parse_record<wire::Problem>(bytes);
      if (!needed.contains(hash)) leaving.insert(hash);
      for (const wire::Problem::File& file : problem.files())
        is_file_needed[file.hash()] |= needed.contains(hash);
    });
    for (const std::string& hash : leaving)
      changes_.add({"HDEL", schema::key_of(wire::Query::PROBLEMS), hash});
    pruned_.problems = leaving.size();
    for (const auto& [hash, is_needed] : is_file_needed) {
      if (is_needed) continue;
      changes_.add({"HDEL", schema::key_of(wire::Query::FILES), hash});
      ++pruned_.files;
    }
  }

  // Deletes the unused outcomes in batches. Nothing refers to them, so this need not be atomic, and the next
  // prune finds any that are left.
  void remove_outcomes() {
    constexpr size_t kMaxAtOnce = 10'000;
    const std::string collection = schema::key_of(wire::Query::OUTCOMES);
    for (auto next = outcomes_.begin(); next != outcomes_.end();) {
      std::vector<std::string_view> command{"HDEL", collection};
      for (; next != outcomes_.end() && command.size() < kMaxAtOnce; ++next)
        command.emplace_back(next->first);
      redis_.run(command);
    }
  }

  const PruneOptions& options_;
  RedisStore store_;
  Redis redis_;
  ConditionalWrite changes_;
  std::map<std::string, uint64_t> outcomes_;  // fingerprints by key
  std::map<std::string, CampaignUse> campaigns_;
  std::map<std::string, std::vector<wire::Run>> runs_;  // by problem
  Pruned pruned_;
};

}  // namespace

std::optional<Pruned> prune_store(const RedisAddress& store, const PruneOptions& options) {
  return Pruner(store, options).run();
}

}  // namespace tunefarm
