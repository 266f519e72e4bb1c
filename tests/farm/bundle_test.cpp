// Bundles from one lab into another, and the profiles as CSV.
#include "choice/chain.h"
#include "common/csv.h"
#include "common/gzip.h"
#include "db/catalogs.h"
#include "kernels/builtin.h"
#include "tests/support/stocked.h"

namespace tunefarm::test {
namespace {

class Bundles : public Stocked {
 protected:
  static Json import_bundle(const std::string& file, const Words& store = {}) {
    return succeed(Words{"import", file, "--json"} + store).json()["imported"].at(0);
  }

  const Words other_{"--data-dir", "other"};
};

TEST_F(Bundles, AnotherLabGivesTheSameAnswersAndASecondImportChangesNothing) {
  succeed(tune_scale() + Words{"--size", "n=100", "--size", "n=50000"});
  succeed({"pin", "scale", "--config", "BLOCK=32", "--size", "n=9"});
  succeed({"import", "a100.json", "k40.json"});
  replay("w6600.json", {"--budget", "20"});
  const std::vector<Words> questions{{"scale", "--size", "n=100"},
                                     {"scale", "--size", "n=9"},
                                     {"scale", "--size", "n=3333", "--portfolio"},
                                     Words{"scale"} + described("ibm", "cpu", "power9"),
                                     Words{"scale"} + described("amd", "gpu", "unknown"),
                                     {"toy", "--model", "NVIDIA A100"},
                                     {"toy", "--device", "replay:w6600.json"},
                                     {"toy", "--device", "replay:mi250x.json"},
                                     Words{"toy"} + described("nvidia", "gpu", "hopper")};
  succeed({"export", "--output", "lab.json.gz"});
  EXPECT_EQ(import_bundle("lab.json.gz", other_)["added"], 4);
  EXPECT_EQ(answers(questions, other_), answers(questions));
  EXPECT_EQ(succeed(Words{"export"} + other_).out, gunzip(bytes_of("lab.json.gz"), 1 << 28, {}));

  for (const std::string folder : {"other", "tunefarm"}) {
    const auto before = contents(folder);
    const Json again = import_bundle("lab.json.gz", {"--data-dir", folder});
    EXPECT_EQ(again["added"], 0);
    EXPECT_EQ(again["known"], 4);
    EXPECT_TRUE(contents(folder) == before) << folder;
  }
  // The source came with it.
  std::filesystem::remove("scale.toml");
  EXPECT_EQ(succeed(Words{"recheck", "scale", "--json"} + other_).json()["results"].size(), 2);
}

TEST_F(Bundles, MergingAddsWhatIsNewAndOverrulesNothing) {
  Catalog ours = made_up_catalog(1);
  const auto is_amd = [](const auto& record) { return record.device.vendor == "amd"; };
  std::erase_if(ours.profiles, is_amd);
  std::erase_if(ours.portfolios, is_amd);
  std::erase_if(ours.measurements, is_amd);
  ours.pins.clear();
  Catalog theirs = made_up_catalog(2);
  for (Profile& profile : theirs.profiles) profile.runners_up.clear();
  Profile& victor = theirs.profiles[1];
  victor.runners_up = {{ours.profiles[1].config, 99}};
  ++victor.finished_at;
  write({{"ours.json", write_bundle({ours})}, {"theirs.json", write_bundle({theirs})}});
  import_bundle("ours.json");
  const Words card = Words{"scale", "--model", "Card 1"} + described("nvidia", "gpu", "ampere");
  const Words pinned_there = Words{"scale", "--model", "Card 3"} + described("nvidia", "gpu", "kepler");
  const std::vector<Json> before = answers({card, pinned_there});

  EXPECT_GT(import_bundle("theirs.json")["outranked"], 10);
  EXPECT_EQ(answers({card, pinned_there}), before);
  EXPECT_EQ(answers({card + Words{"--size", "m=16,n=64"}})[0]["config"], json_of(victor.config));
  const Json chip = answers({Words{"scale", "--model", "Chip 5"} + described("amd", "cpu", "zen3")})[0];
  EXPECT_EQ(chip["match"], "exact");
  EXPECT_EQ(chip["config"], json_of(theirs.profiles[16].config));
  EXPECT_THAT(succeed({"profiles", "--history"}).out,
              AllOf(HasSubstr("has not beaten"), HasSubstr("had beaten it")));
  const auto merged = contents();
  EXPECT_EQ(import_bundle("theirs.json")["added"], 0);
  EXPECT_TRUE(contents() == merged);
}

TEST_F(Bundles, VerifiedResultsReplaceOthersAndASourceIsTakenOnRequest) {
  const Catalog verified = made_up_catalog(1);
  Catalog unverified = made_up_catalog(2);
  for (Profile& profile : unverified.profiles) profile.verified = false;
  write({{"verified.json", write_bundle({verified})}, {"unverified.json", write_bundle({unverified})}});
  succeed({"import", "unverified.json", "verified.json"});
  const Json listed = succeed({"profiles", "--model", "Chip 5", "--size", "n=4096", "--json"}).json();
  EXPECT_EQ(listed["profiles"].at(0)["config"], json_of(verified.profiles[16].config));

  write({{"factor.h", "#define FACTOR (2)\n"}});
  succeed(tune_scale() + other_ + Words{"--budget", "1"});
  succeed(Words{"export", "--output", "newer.json"} + other_);
  EXPECT_THAT(succeed({"import", "newer.json"}).err, HasSubstr("--take-source"));
  succeed({"import", "newer.json", "--take-source"});
  EXPECT_EQ(answers({{"scale"}}), answers({{"scale"}}, other_));

  succeed({"backup", "lab.backup"});
  EXPECT_TRUE(fails(run({"export", "--output", "lab.backup"}), 2, "is a backup"));
}

TEST_F(Bundles, ABadFileIsRefusedWithItsCauseAndNothingIsStored) {
  const std::string good = write_bundle({made_up_catalog(1)});
  const std::string packed = gzip(good);
  write({{"good.json", good}});
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {replaced(good, "\"version\": 1", "\"version\": 2"), "bundle of version 2"},
           {good.substr(0, good.size() / 2), "cut short"},
           {packed.substr(0, packed.size() / 2), "cut short"},
           {replaced(good, "FACTOR 2", "FACTOR 3"), "not the one that was tuned"},
           {replaced(good, "\"time_ms\":", "\"time_ms\":-"),
            "profiles[0].time_ms: expected a time above zero"},
           {replaced(good, "\"ranking\":[1", "\"ranking\":[7"), "do not fit its variants"},
           {replaced(good, "n < 150", "z < 150"), "z has no value"}}) {
    write({{"bad.json", text}});
    EXPECT_TRUE(fails(run({"import", "good.json", "bad.json"}), 2, cause));
  }
  EXPECT_THAT(contents(), IsEmpty());

  std::string as_saved = "\xEF\xBB\xBF";
  for (const char c : good) as_saved += c == '\n' ? "\r\n" : std::string(1, c);
  write({{"saved.json", as_saved}});
  import_bundle("good.json");
  import_bundle("saved.json", other_);
  EXPECT_TRUE(contents("other") == contents());
}

TEST_F(Bundles, TheCsvHasARowForEachProfileAndPin) {
  const Catalog catalog = made_up_catalog(1);
  write({{"lab.json", write_bundle({catalog})}});
  succeed({"import", "lab.json", "a100.json"});
  succeed({"export", "--output", "all.csv"});
  EXPECT_EQ(read_csv(bytes_of("all.csv"), ',').size(), 1 + 24 + 2 + 1);
  const std::vector<CsvRow> rows =
      read_csv(succeed({"export", "scale", "--format", "profiles-csv", "--model", "Chip 5"}).out, ',');
  ASSERT_EQ(rows.size(), 5);
  Files row;
  for (size_t i = 0; i < rows[0].cells.size(); ++i) row[rows[0].cells[i]] = rows[1].cells.at(i);
  const Profile& profile = catalog.profiles[17];
  EXPECT_EQ(row["size.n"], "64");
  EXPECT_EQ(row["generation"], "zen3");
  EXPECT_EQ(row["BLOCK"], profile.config[0].second.macro());
  EXPECT_EQ(std::stod(row["time_ms"]), profile.timing.time_ms);
}

// With so little room for data, a command that keeps more than it needs ends with std::bad_alloc.
Ending run_within(int mebibytes, const Words& words) {
  const File output("limited.out", O_WRONLY | O_CREAT | O_TRUNC);
  const Words limited{"prlimit", fmt::format("--data={}", mebibytes << 20), TUNEFARM_BINARY};
  const int status = Child({"prlimit", limited + words, output.fd(), output.fd()}).wait_for_end();
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, "", read_file("limited.out", 1 << 20)};
}

TEST_F(Bundles, AGzipFileThatUnpacksPastTheLimitIsRefusedWithoutBeingKept) {
  const std::string member = gzip(std::string(size_t{16} << 20, ' '));
  std::string members;
  for (int i = 0; i < 70; ++i) members += member;
  write({{"large.json.gz", members}});
  for (const Words& command :
       {Words{"import", "large.json.gz"}, Words{"tune", "--device", "replay:large.json.gz"},
        Words{"compare", "large.json.gz", "large.json.gz"}}) {
    EXPECT_TRUE(fails(run_within(100, command), 2, "unpacked, it passes the limit"));
  }
  // One that is long but within the limit comes back whole.
  const std::string text = std::string(size_t{20} << 20, 'x') + "end";
  EXPECT_TRUE(gunzip(gzip(text), text.size(), {}) == text);
}

TEST_F(Bundles, AnExportHoldsOneProblemAtATime) {
  const OutsideRedis server({});
  RedisStore store(RedisAddress::parse(server.flags()[1]));
  const auto gemm = std::make_shared<const Problem>(load_problem(find_problem("gemm")));
  for (int number = 0; number < 400; ++number) {
    Catalog catalog{"gemm" + std::to_string(number), gemm->source_hash, gemm->main_size, gemm};
    catalog.profiles.push_back({.name = catalog.name,
                                .source_hash = catalog.source_hash,
                                .device = small_gpu(),
                                .sizes = gemm->main_size,
                                .timing = {1, 1, 1}});
    merge_catalog(store, catalog, 0, true);
  }
  EXPECT_TRUE(fails(run_within(60, Words{"export", "--output", "all.json"} + server.flags()), 0, "gemm399"));
}

}  // namespace
}  // namespace tunefarm::test
