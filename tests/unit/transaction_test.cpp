// A transaction reads as the store will once it is committed.
#include "db/transaction.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "tests/support/simulation.h"

namespace tunefarm::test {
namespace {

class Transactions : public testing::Test {
 protected:
  Transactions() {
    store_.fate_of_a_commit = [this] {
      ++commits_;
      return MemoryStore::Fate::kWritten;
    };
  }

  static Profile profile_at(int64_t size, double time_ms) {
    return {.name = "scale",
            .source_hash = SourceHash("source"),
            .device = small_gpu(),
            .sizes = {{"n", size}},
            .timing = summarize({time_ms})};
  }

  static wire::LogEntry entry_at(double spent_s) {
    wire::LogEntry entry;
    entry.set_spent_s(spent_s);
    return entry;
  }

  static std::vector<double> log_in(StoreReader& reader, uint64_t from, uint64_t end) {
    std::vector<double> entries;
    reader.read_log(
        "run", end, [&](const wire::LogEntry& entry) { entries.push_back(entry.spent_s()); }, from);
    return entries;
  }

  // Makes one of the writes that the core makes. There are few ids, so that writes often meet.
  void write_at_random(Random& random, Transaction& to) const {
    const auto number = static_cast<int64_t>(random.below(3));
    const std::string id = std::to_string(number);
    const int64_t version = 1 + static_cast<int64_t>(random.below(2));
    const std::string text = std::to_string(version);
    const Profile profile = profile_at(number, static_cast<double>(version));
    wire::Run run;
    run.set_id(id);
    run.set_started_us(version);
    wire::Campaign campaign;
    campaign.set_name(text);
    wire::CurrentSource source;
    source.set_source_hash(random.below(2) == 0 ? "" : text);
    source.set_problem_hash(text);
    wire::Leader leader;
    *leader.mutable_profile() = to_wire(profile);
    const Portfolio portfolio{.name = "scale",
                              .device = small_gpu(),
                              .variants = {Config()},
                              .sizes = {{profile.sizes, std::nullopt, 1, {1}}},
                              .rule = {{std::nullopt, {0}}},
                              .finished_at = version};

    const std::vector<std::function<void()>> writes{
        [&] { to.put_problem(id, to_wire(problem_), to); },
        [&] { to.put_current_source(id, source); },
        [&] { to.put_campaign(id, campaign); },
        [&] { to.list_order(id); },
        [&] { to.unlist_order(id); },
        [&] { to.put_fresh_token(id, text); },
        [&] { to.put_run("scale", run); },
        [&] { to.append_to_log("run", entry_at(random.unit())); },
        [&] { to.put_outcome(id, to_wire(timed(static_cast<double>(version)))); },
        [&] { to.erase_outcome(id); },
        [&] { to.put_leader("scale", id, leader); },
        [&] { to.erase_leader("scale", id); },
        [&] { to.put_profile(profile); },
        [&] { to.erase_profile(profile); },
        [&] { to.put_portfolio(portfolio); },
        [&] { to.add_to_history(retired_record(profile_at(number, 1), version, text)); },
        [&] { to.put_pin({profile}); },
        [&] { to.erase_pin({profile}); }};
    writes[random.below(writes.size())]();
  }

  // Returns the answers to every kind of read, each with the name of its read.
  static std::multiset<std::string> all_reads_of(StoreReader& reader) {
    std::multiset<std::string> reads;
    const auto add = [&](const std::string& read, const auto& record) {
      reads.insert(read + ": " + record.SerializeAsString());
    };
    const auto add_if_found = [&](const std::string& read, const auto& record) {
      if (record) add(read, *record);
    };
    for (int64_t number = 0; number < 3; ++number) {
      const std::string id = std::to_string(number);
      add_if_found("problem " + id, reader.find_problem(id));
      add_if_found("source " + id, reader.current_source(id));
      add_if_found("campaign " + id, reader.find_campaign(id));
      add_if_found("run " + id, reader.find_run("scale", id));
      add_if_found("outcome " + id, reader.find_outcome(id));
      reads.insert("token " + id + ": " + reader.fresh_token(id).value_or("none"));
      if (const auto profile =
              reader.find_profile("scale", SourceHash("source"), small_gpu(), {{"n", number}}))
        add("profile " + id, to_wire(*profile));
    }
    for (const wire::Run& run : reader.runs_of("scale")) add("runs", run);
    for (const wire::Leader& leader : reader.leaders_of("scale")) add("leaders", leader);
    for (const wire::Retired& retired : reader.history_of("scale")) add("history", retired);
    for (const Profile& profile : reader.profiles_of("scale")) add("profiles", to_wire(profile));
    for (const Portfolio& portfolio : reader.portfolios_of("scale")) add("portfolios", to_wire(portfolio));
    for (const Pin& pin : reader.pins_of("scale")) add("pins", to_wire(pin));
    reads.insert(fmt::format("problems: {}", fmt::join(reader.problem_names(), " ")));
    reads.insert(fmt::format("campaigns: {}", fmt::join(reader.campaign_ids(), " ")));
    reads.insert(fmt::format("orders: {}", fmt::join(reader.listed_orders(), " ")));
    const std::vector<double> log = log_in(reader, 0, StoreReader::kWholeLog);
    reads.insert(fmt::format("log of {}: {}", reader.log_length("run"), fmt::join(log, " ")));
    return reads;
  }

  const Problem problem_ = grid_problem();
  MemoryStore store_;
  Transaction transaction_{store_};
  size_t commits_ = 0;
};

TEST_F(Transactions, EveryReadSeesPendingWritesAsIfEachWereCommitted) {
  MemoryStore eager_store;
  Transaction eager(eager_store);
  Random random(1);
  for (int round = 0; round < 100; ++round) {
    const std::multiset<std::string> before = all_reads_of(store_);
    for (int i = 0; i < 12; ++i) {
      Random same = random;
      write_at_random(same, eager);
      eager.commit();
      write_at_random(random, transaction_);
    }
    const std::multiset<std::string> expected = all_reads_of(eager_store);
    ASSERT_EQ(all_reads_of(transaction_), expected);
    ASSERT_EQ(all_reads_of(store_), before);
    transaction_.commit();
    ASSERT_EQ(all_reads_of(store_), expected);
  }
  EXPECT_EQ(commits_, 100);
}

TEST_F(Transactions, ALogIsReadInPagesAcrossItsStoredAndPendingParts) {
  std::vector<double> entries;
  for (const size_t length : {700, 1300}) {
    transaction_.commit();
    while (entries.size() < length)
      transaction_.append_to_log("run", entry_at(entries.emplace_back(entries.size())));
  }
  EXPECT_EQ(store_.log_length("run"), 700);
  EXPECT_EQ(transaction_.log_length("run"), 1300);
  EXPECT_EQ(log_in(transaction_, 0, StoreReader::kWholeLog), entries);
  EXPECT_THAT(log_in(transaction_, 699, 701), testing::ElementsAre(699, 700));
  EXPECT_THAT(log_in(transaction_, 1299, 2000), testing::ElementsAre(1299));
  EXPECT_THAT(log_in(transaction_, 1400, 2000), testing::IsEmpty());
}

TEST_F(Transactions, NothingIsCommittedWhereNothingWasWritten) {
  all_reads_of(transaction_);
  transaction_.commit();
  EXPECT_EQ(commits_, 0);
}

TEST_F(Transactions, ManyWritesOrLargeOnesFillItUntilTheCommit) {
  for (int i = 0; i < 20'000; ++i) transaction_.append_to_log("run", entry_at(1));
  EXPECT_TRUE(transaction_.is_full());
  transaction_.commit();
  EXPECT_FALSE(transaction_.is_full());
  transaction_.put_fresh_token("identity", std::string(32 << 20, 'x'));
  EXPECT_TRUE(transaction_.is_full());
}

}  // namespace
}  // namespace tunefarm::test
