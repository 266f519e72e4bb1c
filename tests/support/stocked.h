#pragma once

#include "choice/bundle.h"
#include "tests/support/lab.h"

namespace tunefarm::test {

// A lab whose tests compare what stores answer, and hold.
class Stocked : public Lab {
 protected:
  static Ending succeed(const Words& words) {
    Ending ending = run(words);
    EXPECT_EQ(ending.code, 0) << testing::PrintToString(words) << "\n" << ending.err;
    return ending;
  }

  static Json replay(const std::string& recording, const Words& more = {}) {
    return succeed(Words{"tune", "--device", "replay:" + recording, "--json"} + more).json();
  }

  static Words described(const std::string& vendor, const std::string& type, const std::string& generation) {
    return {"--vendor", vendor, "--type", type, "--generation", generation};
  }

  // All that `best` says to each question, but for the path of the problem's file, which no bundle carries.
  static std::vector<Json> answers(const std::vector<Words>& questions, const Words& store = {}) {
    std::vector<Json> all;
    all.reserve(questions.size());
    for (const Words& question : questions)
      all.emplace_back(succeed(Words{"best", "--json", "--explain"} + question + store).json()).erase("file");
    return all;
  }

  // Every key with its contents, but those of the leadership.
  static std::map<std::string, std::vector<std::string>> contents(const RedisAddress& address) {
    Redis redis(address);
    std::map<std::string, std::vector<std::string>> all;
    for (const Redis::Reply& key : redis.run({"KEYS", "*"}).items) {
      if (key.text == "tunefarm:seat" || key.text == "tunefarm:epoch" || key.text == "tunefarm:rewrite" ||
          key.text == "tunefarm:folder")
        continue;
      std::vector<std::string>& words = all[key.text];
      const std::string type = redis.run({"TYPE", key.text}).text;
      if (type == "string") {
        words.push_back(redis.run({"GET", key.text}).text);
      } else if (type == "list") {
        for (const Redis::Reply& item : redis.run({"LRANGE", key.text, "0", "-1"}).items)
          words.push_back(item.text);
      } else {
        const Redis::Reply pairs = redis.run({"HGETALL", key.text});
        for (size_t i = 0; i < pairs.items.size(); i += 2)
          words.push_back(pairs.items[i].text + "=" + pairs.items[i + 1].text);
        std::ranges::sort(words);
      }
    }
    return all;
  }
  static std::map<std::string, std::vector<std::string>> contents(const std::string& data_dir = "tunefarm") {
    return contents(PrivateServer(data_dir, TUNEFARM_BINARY).address());
  }

  static std::string bytes_of(const std::string& path) { return read_file(path, 1 << 28); }
};

// The scale problem in two dimensions. A variant needs n to be a multiple of its VW.
inline std::shared_ptr<const Problem> plane_problem() {
  std::string text = replaced(kScaleToml, "n = 4096", "n = 4096\nm = 64");
  text = replaced(text, "[16, 32, 64]",
                  "[32, 64, 128, 256, 512]\nVW = [1, 2, 4, 8]\nROWS = '[r for r in (1, 2, 16) if r <= m]'");
  text = replaced(text, "constraints = []",
                  "constraints = ['BLOCK * ROWS <= 4096']\noptions = ['-DHALF={n / 2}', '-w']");
  text = replaced(text, "local = [\"BLOCK\"]", "local = ['BLOCK', 1]");
  text = replaced(text, "[\"ceil_div(n, BLOCK)\"]", "['ceil_div(n, BLOCK * VW)', 'ceil_div(m, ROWS)']");
  return std::make_shared<const Problem>(load_scale({{"scale.toml", text + "[multiples]\nn = 'VW'\n"}}));
}

// Seeded results of six models at four sizes: failures, winners, two portfolios and pins.
inline Catalog made_up_catalog(uint64_t seed, Status failure = Status::kCrash) {
  const auto problem = plane_problem();
  Catalog catalog{"scale", problem->source_hash, problem->main_size, problem};
  const auto draw = [&](uint64_t below) {
    return (seed = Hasher().add(std::to_string(seed)).seed()) % below;
  };
  std::vector<Config> configs;
  for (const int block : {32, 64, 128, 256}) {
    for (const int width : {1, 2, 4, 8}) {
      for (const int rows : {1, 2, 16})
        configs.push_back({{"BLOCK", Value(block)}, {"VW", Value(width)}, {"ROWS", Value(rows)}});
    }
  }
  const std::vector<Sizes> tuned{{{"m", 64}, {"n", 4096}},
                                 {{"m", 16}, {"n", 64}},
                                 {{"m", 900}, {"n", 200}},
                                 {{"m", 20}, {"n", 100'000}}};
  const std::vector<Descriptor> devices{
      {"nvidia", "gpu", "ampere", "Card 1"}, {"nvidia", "gpu", "ampere", "Card 2"},
      {"nvidia", "gpu", "kepler", "Card 3"}, {"amd", "gpu", "rdna2", "Card 4"},
      {"amd", "cpu", "zen3", "Chip 5"},      {"arm", "gpu", "unknown", "Card 6"}};
  int64_t now = 1'700'000'000;
  for (Descriptor device : devices) {
    device.backend = "opencl";
    device.driver = "1.0";
    device.limits = small_gpu().limits;
    Portfolio portfolio{"scale", catalog.source_hash, "made up", device};
    for (const Sizes& sizes : tuned) {
      Measurements& measured = catalog.measurements.emplace_back(
          Measurements{device, sizes, catalog.source_hash, problem->recipe_hash, true, ++now});
      std::vector<Profile::Candidate> passed;
      for (const Config& config : configs) {
        const bool fails = draw(100) == 0;
        const double time_ms = fails ? 0 : 1 + static_cast<double>(draw(100'000)) / 1e4;
        measured.entries.push_back({config, fails ? failure : Status::kOk, time_ms, !fails && time_ms < 2});
        if (!fails) passed.push_back({config, time_ms});
      }
      std::ranges::sort(passed, {}, &Profile::Candidate::time_ms);
      const double best_ms = passed[0].time_ms;
      catalog.profiles.push_back({.name = "scale",
                                  .source_hash = catalog.source_hash,
                                  .device = device,
                                  .sizes = sizes,
                                  .config = passed[0].config,
                                  .timing = {best_ms, best_ms, best_ms, {best_ms}},
                                  .verified = true,
                                  .finished_at = now,
                                  .runners_up = {passed[1]},
                                  .recipe_hash = problem->recipe_hash});
      if (portfolio.variants.size() < 3) portfolio.variants.push_back(passed[0].config);
      portfolio.sizes.push_back({sizes, {}, best_ms, {best_ms, 2 * best_ms, 0}});
    }
    portfolio.rule = {
        {"n < 150", {1, 0, 2}}, {"m * n >= 150000 and m > 100", {2, 1, 0}}, {std::nullopt, {0, 2, 1}}};
    portfolio.recipe_hash = problem->recipe_hash;
    if (device.vendor == "amd" || device.model == "Card 1") catalog.portfolios.push_back(portfolio);
    if (device.model == "Card 3" || device.model == "Card 4") {
      Profile pinned = catalog.profiles.back();
      pinned.config = configs[device.model == "Card 3" ? 11 : 15];
      catalog.pins.push_back({pinned, device.model == "Card 3"});
    }
  }
  return catalog;
}

}  // namespace tunefarm::test
