// The commands, the bundle and the pages give one answer.
#include "backends/opencl/opencl.h"
#include "common/random.h"
#include "tests/support/modes.h"
// After opencl.h, which sets the version of OpenCL.
#include <tunefarm/runtime.hpp>

namespace tunefarm::test {
namespace {

// For each model and size, a list of configurations with their times.
using Claims = std::map<std::string, Json>;

std::string place_of(const Json& device, const Json& size) { return device.at("model").dump() + size.dump(); }

Json briefly(const Json& variants, size_t maximum = SIZE_MAX) {
  Json list = Json::array();
  for (const Json& each : variants) {
    if (list.size() < maximum)
      list.push_back({each.at("config"), each.at("time_ms"), each.at("interval_ms")});
  }
  return list;
}

Json winner_alone(const Json& variant) { return briefly(Json::array({variant})); }

class Agreement : public WithModes {
 protected:
  Json get(const std::string& route) const {
    const File connection(socket(AF_INET, SOCK_STREAM, 0));
    sockaddr_in address{
        AF_INET, htons(static_cast<uint16_t>(std::stoi(http_.number()))), {htonl(INADDR_LOOPBACK)}, {}};
    EXPECT_EQ(connect(connection.fd(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
    write_all(connection,
              "GET /api/v1/" + route + " HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n", route);
    std::string reply;
    std::array<char, 4096> block{};
    for (ssize_t count = 0; (count = read(connection.fd(), block.data(), block.size())) > 0;)
      reply.append(block.data(), count);
    return Json::parse(reply.substr(reply.find("\r\n\r\n")));
  }

  // These name every finalist.
  void expect_same_finalists(const std::string& campaign, const Claims& told) const {
    const std::string page = succeed({"report", campaign, "--output", "-"}).out;
    const size_t start = page.find("id=\"report\">") + 12;
    Claims in_report;
    for (const Json& run :
         Json(Json::parse(page.substr(start, page.find("</script>", start) - start))["runs"]))
      in_report[place_of(run["summary"]["device"], run["summary"]["size"])] =
          briefly(run["summary"]["finalists"]);
    EXPECT_EQ(in_report, told);

    Claims in_api;
    for (const Json& run : Json(get("campaigns/" + campaign)["runs"])) {
      const Json summary = get("campaigns/" + campaign + "/runs/" + run["run"].get<std::string>());
      in_api[place_of(run["device"], run["size"])] = briefly(summary["finalists"]);
    }
    EXPECT_EQ(in_api, told);
  }

  // These name the winners, also of other campaigns.
  std::map<std::string, Claims> winners_by_reader(const std::string& campaign) const {
    std::map<std::string, Claims> all;
    for (const auto& [reader, listing] :
         {std::pair{"profiles", Json(succeed({"profiles", "--json"}).json()["profiles"])},
          {"API", Json(get("profiles")["items"])}}) {
      for (const Json& each : listing)
        all[reader][place_of(each["device"], each["size"])] = winner_alone(each);
    }
    succeed({"export", "--output", "scale.json"});
    for (const Json& device : Json(Json::parse(bytes_of("scale.json"))["problems"][0]["devices"])) {
      for (const Json& each : device["profiles"])
        all["bundle"][place_of(device, each["size"])] = winner_alone(each);
    }
    for (const Json& change :
         Json(run({"compare", "scale.json", campaign, "--threshold", "0", "--json"}).json()["changes"])) {
      if (change["after"].is_null()) continue;
      EXPECT_EQ(change["verdict"], "same") << change;
      all["compare A"][place_of(change["device"], change["size"])] = winner_alone(change["before"]);
      all["compare B"][place_of(change["device"], change["size"])] = winner_alone(change["after"]);
    }
    return all;
  }

  void expect_one_answer(const Json& document) const {
    Claims finalists;
    std::map<std::string, Claims> winners = winners_by_reader(document["campaign"]);
    for (const Json& result : document["results"]) {
      const std::string place = place_of(result["device"], result["size"]);
      finalists[place] = briefly(result["finalists"]);
      const bool is_floating_point = result["device"]["backend"] == "opencl";
      const std::string size = "n=" + result["size"]["n"].dump();
      winners["best"][place] =
          winner_alone(best({"--device", is_floating_point ? "opencl" : kSimulated, "--size", size}));
      if (is_floating_point) {
        std::string model = result["device"]["model"];
        std::ranges::replace(model, ' ', '+');
        const Json& device = result["device"];
        winners["best of the API"][place] = winner_alone(
            get(fmt::format("best?problem=scale&size={}&model={}&vendor={}&type=cpu&generation={}",
                            replaced(size, "=", "%3D"), model, device["vendor"].get<std::string>(),
                            device["generation"].get<std::string>())));
      }
      for (auto& [reader, claims] : winners) {
        if (!is_floating_point && reader == "best of the API") continue;
        EXPECT_EQ(claims[place], winner_alone(result["best"])) << reader << " at " << place;
      }
      for (const Json& finalist : result["finalists"])
        EXPECT_GE(finalist["time_ms"], result["best"]["time_ms"]);
      EXPECT_GE(result["best"].value("speedup", 1.0), 1);
    }
    expect_same_finalists(document["campaign"], finalists);
  }

  static constexpr const char* kSimulated = "sim:gtx280";
  const Port http_;
};

class SeededAgreement : public Agreement, public testing::WithParamInterface<uint64_t> {};

TEST_P(SeededAgreement, EveryCommandAndPageNamesTheSameWinnersAndTimes) {
  TUNEFARM_REQUIRE(
      std::filesystem::exists(std::filesystem::path(TUNEFARM_BINARY).parent_path() / "libtunefarm-sim.so"),
      "the headers of Oclgrind are not installed");
  // The two cheapest variants fail: one as a finalist, at the size to verify at, and one only at one tuned
  // size.
  Random random(GetParam());
  const uint64_t edge = 1 + random.below(6);
  const uint64_t sized = 1 + (edge + random.below(5)) % 6;
  write_problem(7);
  write_kernel(fmt::format("MODE == {} || MODE == {} ? 1 : 4 + (MODE * {} + n / 100) % 5", edge, sized,
                           1 + random.below(4)),
               fmt::format("(MODE == {} && n == 77) || (MODE == {} && n == 320)", edge, sized));
  coordinator({"--http", http_.number()});
  start({"worker", "--device", "opencl", "--device", kSimulated});
  ASSERT_TRUE(shows("/workers/1/state", testing::Eq("idle")));

  const Words devices{"--device", "opencl", "--device", kSimulated, "--json"};
  const Words search{"--strategy", "random", "--seed", std::to_string(GetParam())};
  const Words sizes{"--size", "n=[128,320,640]"};
  const Words first = Words{"tune", "scale.toml", "--size", "n=[128,640]"} + search + devices;
  const std::vector<Words> commands{
      first + Words{"--budget", std::to_string(4 + random.below(4))},
      Words{"submit", "scale.toml", "--wait", "--json", "--portfolio", std::to_string(random.below(3))} +
          sizes + search,
      Words{"recheck", "scale"} + devices, first + Words{"--budget", "7"},
      Words{"submit", "scale.toml", "--wait", "--json", "--recheck"}};
  size_t failed_finalists = 0;
  for (const Words& command : commands) {
    SCOPED_TRACE(testing::PrintToString(command));
    const Json document = succeed(command).json();
    expect_one_answer(document);
    for (const Json& result : document["results"]) {
      failed_finalists += result["failures"].value("wrong_result", 0);
      EXPECT_NE(result["best"]["config"]["MODE"], edge);
      if (&command != commands.data()) {
        EXPECT_NE(result["best"]["config"]["MODE"], sized);
      }
    }
  }
  EXPECT_GT(failed_finalists, 0);
}

INSTANTIATE_TEST_SUITE_P(Seeds, SeededAgreement, testing::Values(1, 2));

TEST_F(Agreement, AWinnerThatProvesWrongAtAnotherSizeIsNoAnswerOfBestOrTheLibrary) {
  using opencl::Owned;
  write_problem(3);
  write_kernel("MODE == 1 ? 1 : 300 * (3 - MODE)", "MODE == 1 && n == 500");
  const Json first = tune();
  ASSERT_EQ(first["results"][0]["best"]["config"]["MODE"], 1);
  succeed({"pin", "scale", "--all-sizes"});
  tune({"--size", "n=500"});
  EXPECT_THAT(succeed({"profiles"}).out, HasSubstr("not used: it gave a wrong result"));
  succeed({"unpin", "scale"});

  // The first campaign no longer names it either.
  const std::string campaign = first["campaign"];
  EXPECT_EQ(succeed({"compare", campaign, campaign, "--json"}).json()["changes"][0]["after"]["time_ms"],
            best()["time_ms"]);
  coordinator({"--http", http_.number()});
  const std::string run_id = get("campaigns/" + campaign)["runs"][0]["run"];
  EXPECT_EQ(get("campaigns/" + campaign + "/runs/" + run_id)["finalists"][0]["time_ms"], best()["time_ms"]);

  EXPECT_EQ(best()["config"]["MODE"], 2);
  EXPECT_THAT(succeed({"profiles"}).out, Not(HasSubstr("MODE=1")));
  EXPECT_THAT(succeed({"profiles", "--history"}).out,
              HasSubstr("it gave a wrong result when tuned at n=500"));
  EXPECT_TRUE(fails(run({"pin", "scale", "--config", "MODE=1"}), 2, "wrong"));
  succeed({"export", "--output", "scale.json"});
  setenv("TUNEFARM_CACHE_DIR", "", 1);
  cl_device_id device = opencl::list_devices().at(0);
  const Owned<cl_context> context(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
  const Owned<cl_command_queue> queue(clCreateCommandQueue(context.get(), device, 0, nullptr));
  const Kernel scale("scale.json");
  for (const int64_t n : {500, 4096, 9000})
    EXPECT_STREQ(scale.choose(queue.get(), {{"n", n}}).config, "BLOCK=16 MODE=2");
}

TEST_F(Agreement, AChangeOfReferenceInputsOrTolerancesMakesAProfileStale) {
  tune();
  const Files changes{{"[verify]", "[verify]\nrtol = 1e-7"},
                      {"{ n = 77 }", "{ n = 78 }"},
                      {"access = \"read\"", "access = \"read\", fill = { random = [0, 9] }"},
                      {"global = [\"n\"]", "global = [\"n\"]\nlocal = [1]"}};
  const auto differences = [] {
    return succeed({"best", "scale.toml", "--json"}).json()["differences"].dump();
  };
  for (const auto& [from, to] : changes) {
    write({{"scale.toml", replaced(kScaleToml, from, to)}});
    EXPECT_THAT(differences(), HasSubstr("its reference, inputs, tolerances or sizes have changed")) << to;
  }
  write({{"scale.toml",
          "# A comment and another value change nothing.\n" + replaced(kScaleToml, "64]", "64, 128]")}});
  EXPECT_EQ(differences(), "[]");
  edit("reference.cl", "2 * x", "2.0f * x");
  EXPECT_THAT(differences(), HasSubstr("its reference"));

  // Once that file has finished at another size, the name means it too.
  tune({"--size", "n=100"});
  EXPECT_EQ(best()["measured"]["size"]["n"], 100);
  EXPECT_EQ(succeed({"profiles", "--stale", "--json"}).json()["profiles"].size(), 1);
  succeed({"recheck", "scale"});
  EXPECT_EQ(best()["measured"]["size"]["n"], 4096);
  EXPECT_THAT(succeed({"profiles"}).out, Not(HasSubstr("STALE")));
}

TEST_F(Agreement, AChangeOfADataFileMakesAProfileStale) {
  write({{"scale.toml",
          replaced(replaced(kScaleToml, "access = \"read\"", "access = \"read\", file = 'x{n}.npy'"),
                   "n = 4096", "n = 4")},
         {"x4.npy", npy<float>("<f4", "(4,)", {1, 2, 3, 4})},
         {"x77.npy", npy("<f4", "(77,)", std::vector<float>(77, 1))}});
  tune();
  const auto is_stale = [] { return succeed({"best", "scale.toml", "--json"}).json()["stale"]; };
  EXPECT_EQ(is_stale(), false);
  write({{"x4.npy", npy<float>("<f4", "(4,)", {1, 2, 3, 5})}});
  EXPECT_EQ(is_stale(), true);
  std::filesystem::remove("x4.npy");
  EXPECT_EQ(is_stale(), false);
}

TEST_F(Agreement, ADataFileThatAllSizesShareMakesThemAllStale) {
  write({{"scale.toml",
          replaced(kScaleToml, "[[launch]]",
                   "w = { type = 'float32', count = 1, access = 'read', file = 'w.npy' }\n[[launch]]")},
         {"w.npy", npy<float>("<f4", "(1,)", {1})}});
  edit("scale.toml", R"(["n", "x", "out"])", R"(["n", "x", "out", "w"])");
  edit("scale.cl", "float* out)", "float* out, __global const float* w)");
  tune({"--size", "n=[100,200]"});
  write({{"w.npy", npy<float>("<f4", "(1,)", {2})}});
  tune({"--size", "n=200"});
  EXPECT_EQ(succeed({"profiles", "--stale", "--json"}).json()["profiles"].at(0)["size"]["n"], 100);
  succeed({"export", "--output", "scale.json"});
  EXPECT_EQ(succeed({"compare", "scale.json", "scale.json", "--json"}).json()["changes"].size(), 1);
}

TEST_F(Agreement, AMistakeInTheReferenceCostsNoProfileOfAnotherSize) {
  const Json winner = tune()["results"][0]["best"];
  edit("reference.cl", "2 * x", "3 * x");
  EXPECT_EQ(run(tune_scale() + Words{"--size", "n=100"}).code, 1);
  EXPECT_THAT(succeed({"profiles"}).out, AllOf(HasSubstr("STALE"), HasSubstr("not used")));
  edit("reference.cl", "3 * x", "2 * x");
  tune({"--size", "n=100"});
  EXPECT_EQ(best()["time_ms"], winner["time_ms"]);
}

TEST_F(Agreement, AProfileOfAnEarlierReleaseGoesStaleWithItsTolerancesToo) {
  succeed({"restore", TUNEFARM_SOURCE "/tests/fixtures/lab-1.backup"});
  succeed({"import", TUNEFARM_SOURCE "/tests/fixtures/lab-1.bundle.json", "--data-dir", "imported"});
  const Json problem = Json::parse(succeed({"export", "scale"}).out)["problems"][0]["problem"];
  for (const Json& file : problem["files"]) write({{file["path"], file["contents"]}});
  const Words ask = Words{"best", problem["main"], "--model", "AMD EPYC", "--size", "n=1000", "--json"} +
                    described("amd", "cpu", "zen5");
  EXPECT_EQ(succeed(ask).json()["stale"], false);
  edit(problem["main"], "[verify]", "[verify]\natol = 1e-9");
  EXPECT_EQ(succeed(ask).json()["stale"], true);
  EXPECT_EQ(succeed(ask + Words{"--data-dir", "imported"}).json()["stale"], true);
}

TEST_F(Agreement, ABuiltInProblemStaysFreshWhenItIsTunedAtAnotherSize) {
  for (const char* size : {"n=300", "n=70000"}) succeed({"tune", "dot", "--size", size, "--budget", "1"});
  for (const char* size : {"n=300", "n=70000"}) {
    succeed({"tune", "--statement", "s = reduce<sum>(x)", "--shape", "x[n]", "--name", "total", "--size",
             size, "--budget", "1"});
  }
  EXPECT_THAT(succeed({"profiles"}).out, Not(HasSubstr("verification")));
}

TEST_F(Agreement, AFileThatTakesOverANameSaysWhichOneItReplaces) {
  const std::string own = root_ / "scale.toml";
  EXPECT_THAT(succeed(tune_scale()).err, Not(HasSubstr("takes over")));
  edit("factor.h", "FACTOR 2", "FACTOR 2.0f");
  EXPECT_THAT(succeed(tune_scale()).err, Not(HasSubstr("takes over")));
  EXPECT_EQ(best()["file"], own);

  std::filesystem::create_directory("other");
  for (const auto& [path, contents] : scale_files()) write({{"other/" + path, contents}});
  const std::string other = root_ / "other/scale.toml";
  EXPECT_THAT(succeed({"tune", "other/scale.toml"}).err,
              HasSubstr(other + " takes over the name 'scale' from " + own));
  EXPECT_THAT(succeed({"best", "scale"}).out, HasSubstr(other));
  EXPECT_EQ(succeed({"best", "scale.toml", "--json"}).json()["file"], own);
  EXPECT_THAT(succeed({"export"}).out, Not(HasSubstr(root_.string())));
  coordinator();
  EXPECT_THAT(succeed({"submit", "scale.toml"}).err,
              HasSubstr(own + " takes over the name 'scale' from " + other));
}

}  // namespace
}  // namespace tunefarm::test
