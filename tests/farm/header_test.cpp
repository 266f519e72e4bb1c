// Exported headers, compiled and asked.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "choice/c_header.h"
#include "choice/chain.h"
#include "problem/plan.h"
#include "tests/support/stocked.h"

namespace tunefarm::test {
namespace {

class Header : public Stocked {
 protected:
  static constexpr const char* kAsC = "cc -std=c99";
  static constexpr const char* kAsCpp = "c++ -x c++ -std=c++11";

  struct Asked {
    Descriptor device;
    Sizes sizes;
    int64_t max_group_size = 0;
    int skip = 0;
  };

  static std::string shell(const std::string& line) {
    const std::string name = random_token();
    const File output(name, O_WRONLY | O_CREAT);
    EXPECT_EQ(Child({"sh", {"sh", "-c", line}, output.fd(), output.fd()}).wait_for_end(), 0)
        << bytes_of(name);
    return bytes_of(name);
  }

  static void compile(const std::string& compiler, const std::string& program, const std::string& more) {
    shell(fmt::format(
        "{} -pedantic -Wall -Wextra -Wconversion -Wshadow -Werror -I. -o {} '{}/tests/programs/{}.c' {}",
        compiler, program, TUNEFARM_SOURCE, program, more));
  }

  static std::vector<std::string> ask(const std::vector<Asked>& questions) {
    std::string lines;
    for (const auto& [device, sizes, max_group_size, skip] : questions) {
      for (const std::string& name : {device.vendor, device.type, device.generation, device.model})
        lines += (name.empty() ? "-" : name) + "|";
      lines += fmt::format("{} {}", max_group_size, skip);
      for (const auto& size : sizes) lines += fmt::format(" {}", size.second);
      lines += "\n";
    }
    write({{"questions", lines}});
    const std::string output = shell("./ask_header < questions");
    const std::vector<std::string_view> replies = split(output, '\n');
    return {replies.begin(), replies.end() - 1};
  }

  // What ask_header should print, by the chain and the plans that tuning uses.
  static std::string expected(const Catalog& catalog, Asked asked) {
    Question question{asked.device, true, asked.sizes, true, true};
    if (asked.max_group_size > 0) question.limit_changes = {{"max_group_size", asked.max_group_size}};
    const Choice choice = choose(catalog, question, [&](const Answer&) {
      return asked.skip-- > 0 ? std::optional<std::string>("skipped") : std::nullopt;
    });
    if (!choice.answer) return "";
    const Plan plan = plan_variant(*catalog.problem, asked.sizes, choice.answer->config, choice.device);
    std::string source = plan.macros + plan.source->text;
    std::ranges::replace(source, '\n', '~');
    std::string line = fmt::format("{} {} | {} |{}", to_string(choice.answer->match),
                                   to_string(choice.answer->config), plan.options, source);
    for (const BoundArgument& argument : plan.arguments) {
      line += fmt::format("| {} {} {} ", argument.spec->name, argument.traits().name, argument.bytes());
      const bool is_filled =
          argument.spec->access == tunefarm::Access::kScratch && argument.spec->fill == Fill::kConstant;
      if (argument.spec->access != tunefarm::Access::kScalar && !is_filled) continue;
      std::string value(argument.traits().bytes, '\0');
      argument.traits().store(argument.low, value.data());
      for (const unsigned char byte : value) line += fmt::format("{:02x}", byte);
    }
    for (const BoundLaunch& launch : plan.launches) {
      line += fmt::format("| {} {}", launch.spec->kernel, fmt::join(launch.spec->arguments, " "));
      for (size_t axis = 0; axis < launch.global.size(); ++axis)
        line += fmt::format(" {}/{}", launch.global[axis], launch.local.empty() ? 0 : launch.local[axis]);
    }
    return line;
  }

  static std::vector<std::string> expect_agreement(const Catalog& catalog,
                                                   const std::vector<Asked>& questions) {
    std::vector<std::string> replies = ask(questions);
    EXPECT_EQ(replies.size(), questions.size());
    for (size_t i = 0; i < replies.size() && !HasFailure(); ++i) {
      const Asked& asked = questions[i];
      EXPECT_EQ(replies[i], expected(catalog, asked))
          << asked.device.label() << " at " << to_string(asked.sizes) << ", " << asked.max_group_size
          << " items, skipping " << asked.skip;
    }
    return replies;
  }

  static Catalog untuned(const Files& files) {
    const auto problem = std::make_shared<const Problem>(load_scale(files));
    Catalog catalog{problem->name, problem->source_hash, problem->main_size, problem};
    write({{"tuned.h", write_c_header({catalog})}});
    return catalog;
  }
};

TEST_F(Header, ChoosesAndPlansAsTheChainDoesInCAndCpp) {
  const std::vector<Descriptor> devices{{"nvidia", "gpu", "ampere", "Card 1"},
                                        {"nvidia", "gpu", "ampere", "card 2"},
                                        {"nvidia", "gpu", "kepler", "Card 3"},
                                        {"amd", "gpu", "rdna2", "Card 4"},
                                        {"amd", "cpu", "zen3", "Chip 5"},
                                        {"arm", "gpu", "unknown", "Card 6"},
                                        {"nvidia", "gpu", "ampere", "Card 7"},
                                        {"nvidia", "gpu", "hopper", ""},
                                        {"intel", "gpu", "xe", ""},
                                        {"intel", "cpu", "skylake", ""},
                                        {"nvidia", "gpu", "unknown", "Card 8"},
                                        {"intel", "accelerator", "knl", ""}};
  uint64_t seed = 0;
  for (const char* compiler : {kAsC, kAsCpp}) {
    const Catalog catalog = made_up_catalog(++seed);
    write({{"tuned.h", write_c_header({catalog})}});
    compile(compiler, "ask_header", "-DPROBLEM=tunefarm_problem_scale");
    std::vector<Asked> questions;
    for (const Descriptor& device : devices) {
      for (const int64_t n : {0, 7, 64, 130, 200, 1001, 4096, 100'000}) {
        for (const int64_t m : {1, 20, 64, 900}) {
          const uint64_t draw = Hasher().add_integer(std::ssize(questions)).seed();
          questions.push_back({device,
                               {{"m", m}, {"n", n}},
                               draw % 4 == 0 ? 32 : 0,
                               draw % 5 == 0 && device.generation.size() % 2 == 0});
        }
      }
    }
    std::set<std::string> matches;
    for (const std::string& reply : expect_agreement(catalog, questions))
      matches.insert(reply.substr(0, reply.find(' ')));
    matches.erase("");
    EXPECT_THAT(matches, ElementsAre("compatibility", "exact", "generation", "type", "vendor"));
  }
  const Sizes sizes{{"m", 3}, {"n", 78}};
  EXPECT_EQ(ask({{{"", "", "", "CARD-4"}, sizes}}), ask({{devices[3], sizes}}));
  EXPECT_THAT(ask({{{"", "", "", ""}, sizes},
                   {devices[0], {{"m", 3}, {"n", int64_t{1} << 31}}},
                   {devices[0], {{"m", 3}, {"n", -1}}}}),
              ElementsAre(testing::StartsWith("compatibility"), "", ""));
}

TEST_F(Header, LeavesOutWhatIsWrongAtAnySizeAsTheChainDoes) {
  Catalog catalog = made_up_catalog(3, Status::kWrongResult);
  // Each model's winner at its first size proves wrong at its second.
  std::vector<Asked> questions;
  std::vector<std::string> wrong;
  for (size_t first = 0; first < catalog.profiles.size(); first += 4) {
    const Profile& winner = catalog.profiles[first];
    *std::ranges::find(catalog.measurements[first + 1].entries, winner.config,
                       &Measurements::Entry::config) = {winner.config, Status::kWrongResult};
    for (const Sizes& sizes : {winner.sizes, Sizes{{"m", 900}, {"n", 200}}, Sizes{{"m", 1}, {"n", 7}}}) {
      Descriptor device{winner.device.vendor, winner.device.type, winner.device.generation,
                        winner.device.model};
      questions.push_back({device, sizes});
      wrong.push_back(to_string(winner.config));
      device.model = "Another";
      questions.push_back({device, sizes});
      wrong.push_back(to_string(winner.config));
    }
  }
  write({{"tuned.h", write_c_header({catalog})}});
  compile(kAsC, "ask_header", "-DPROBLEM=tunefarm_problem_scale");
  const std::vector<std::string> replies = expect_agreement(catalog, questions);
  for (size_t i = 0; i < replies.size(); ++i)
    EXPECT_THAT(replies[i], AllOf(HasSubstr("BLOCK="), Not(HasSubstr(wrong[i] + " |"))));
}

TEST_F(Header, AFailureOnTheModelCountsExceptAtTheSizeOfAProof) {
  // The winners of two models at the main size crash at their second size. The first is pinned for all sizes.
  Catalog catalog = made_up_catalog(4);
  catalog.pins = {{catalog.profiles[0], true}};
  const std::vector<size_t> winners{0, 4};
  std::vector<Asked> questions;
  for (const size_t index : winners) {
    const Profile& winner = catalog.profiles[index];
    const auto entry_in = [&](Measurements& measured) {
      return std::ranges::find(measured.entries, winner.config, &Measurements::Entry::config);
    };
    entry_in(catalog.measurements[index])->is_checked = true;
    *entry_in(catalog.measurements[index + 1]) = {winner.config, Status::kCrash};
    const Descriptor device{winner.device.vendor, winner.device.type, winner.device.generation,
                            winner.device.model};
    questions.push_back({device, winner.sizes});
    questions.push_back({device, {{"m", 64}, {"n", 4104}}});
  }
  write({{"tuned.h", write_c_header({catalog})}});
  compile(kAsC, "ask_header", "-DPROBLEM=tunefarm_problem_scale");
  const std::vector<std::string> replies = expect_agreement(catalog, questions);
  for (size_t i = 0; i < winners.size(); ++i) {
    const std::string winner = to_string(catalog.profiles[winners[i]].config) + " |";
    EXPECT_THAT(replies.at(2 * i), HasSubstr(winner));
    EXPECT_THAT(replies.at(2 * i + 1), AllOf(HasSubstr("BLOCK="), Not(HasSubstr(winner))));
  }
}

TEST_F(Header, ExpressionsKeepPythonsMeaning) {
  const std::vector<std::string> expressions{
      "A // B",
      "A % B",
      "A / B",
      "ceil_div(A, B)",
      "A ** B",
      "2 ** B",
      "A << B",
      "A >> B",
      "(A & B) + (A | 5) * (A ^ B) + ~A",
      "A / 4 // B",
      "A / 4 % B",
      "A % 0.3",
      "int(A / 3) + float(B)",
      "abs(A) + abs(B / 2)",
      "A * 2 ** 61",
      "A + 9223372036854775805",
      "-9223372036854775805 - A",
      "A or B",
      "A and B and 7",
      "not A",
      "A < B <= 2 != A",
      "A == B / 1",
      "min(A, B, 1.5)",
      "max([A, B])",
      "[3, 4, 5][B]",
      "A in [1, 2.0, -7]",
      "A not in range(B, -9, -2)",
      "sum(range(A)) + len(list(range(B, A, 3)))",
      "sum([i * j for i in range(A) if i % 2 for j in [k + i for k in range(B)]])",
      "any(A % p == 0 for p in (2, 3))",
      "all([A, B])",
      "len([A] + [B, 1]) + ([A, 1] == [B, 1])",
      "min(range(A))",
      "'pu' in device.type and 'a' < device.vendor",
      "device.type if A else 'none'",
      "device.type + A",
      "B and A // B",
      "device.local_memory // 1024 + A"};
  std::string value;
  for (size_t i = 0; i < expressions.size(); ++i)
    value += fmt::format("({}) if which == {} else ", expressions[i], i);
  for (size_t at = 0; (at = value.find_first_of("AB", at)) != std::string::npos;)
    value.replace(at, 1, value[at] == 'A' ? "(a - 9)" : "(b - 9)");
  const std::string sizes = replaced(kScaleToml, "n = 4096", "n = 4096\na = 10\nb = 10\nwhich = 0");
  const Catalog catalog = untuned({{"scale.toml", sizes + "[defines]\nVALUE = \"" + value + "0\"\n"}});
  compile(kAsC, "ask_header", "-DPROBLEM=tunefarm_problem_scale -fsanitize=undefined -fno-sanitize-recover");
  std::vector<Asked> questions;
  for (int64_t which = 0; which < std::ssize(expressions); ++which) {
    for (const int64_t a : {2, 8, 9, 11, 16}) {
      for (const int64_t b : {5, 7, 8, 9, 11, 13})
        questions.push_back({{"amd", "gpu", "gcn5", ""}, {{"a", a}, {"b", b}, {"n", 5}, {"which", which}}});
    }
  }
  const std::vector<std::string> replies = expect_agreement(catalog, questions);
  EXPECT_THAT(replies.at(4), HasSubstr("#define VALUE -4~"));  // -7 // 2
  EXPECT_EQ(replies.at(3), "");                                // -7 // 0
}

TEST_F(Header, ScalarsHaveTheirTypesBytesAndUsersTextStaysText) {
  std::string arguments = "[arguments]\n";
  for (const char* type : {"half", "bfloat16", "float32", "float64"}) {
    arguments += fmt::format("a_{0} = {{ type = '{0}', value = '-n ** 0.5 / 3' }}\n", type);
    arguments += fmt::format("b_{0} = {{ type = '{0}', value = 'n / 3e7' }}\n", type);
    arguments += fmt::format("c_{0} = {{ type = '{0}', value = 'n' }}\n", type);
  }
  arguments += "d = { type = 'int16', value = '-n * 8' }\ne = { type = 'uint64', value = 'n / 1' }\n";
  arguments += "f = { type = 'int32', count = 3, access = 'scratch', fill = 'n + 7' }\n";
  const std::string name = "a */ \\\"b\\\" ?\?/ \xc3\xa9\\\\";
  const Catalog catalog =
      untuned({{"scale.toml", replaced(replaced(replaced(kScaleToml, "[arguments]\n", arguments),
                                                "name = \"scale\"", "name = \"" + name + "\""),
                                       "[16, 32, 64]", "[16]\nWORD = ['\"%s\" ?\?) }};']")},
               {"factor.h", "// \"?\?/n\\x \xff\t1 )embedded\" %n\n#define FACTOR 2 //" +
                                std::string(5000, 'x') + "\n"}});
  compile(kAsC, "ask_header", "-DPROBLEM=tunefarm_problem_a_____b_________ -lm");
  std::vector<Asked> questions;
  for (const int64_t n : {0, 1, 2, 257, 259, 1830, 2049, 2051, 4095, 4096, 4097})
    questions.push_back({{}, {{"n", n}}});
  const std::vector<std::string> replies = expect_agreement(catalog, questions);
  EXPECT_THAT(replies.at(1), HasSubstr("c_half half 2 003c"));
  EXPECT_EQ(replies.back(), "");
}

TEST_F(Header, AModelIsFoundWithAnyOfItsOtherNamesAndTwoExportsOfOneProblemClash) {
  write(
      {{"tuned.h", write_c_header({made_up_catalog(1)})}, {"other.h", write_c_header({made_up_catalog(2)})}});
  compile(kAsC, "ask_header", "-DPROBLEM=tunefarm_problem_scale");
  const Sizes sizes{{"m", 64}, {"n", 4096}};
  EXPECT_THAT(ask({{{"amd", "", "", "Chip 5"}, sizes},
                   {{"amd", "cpu", "unknown", "Chip 5"}, sizes},
                   {{"", "", "", "pthread-skylake-avx512-Chip 5"}, sizes}}),
              testing::Each(testing::StartsWith("exact")));
  EXPECT_THAT(ask({{{"amd", "cpu", "zen5", "Chip 5"}, sizes}})[0], testing::StartsWith("vendor"));
  EXPECT_THAT(shell("! cc -fsyntax-only -include other.h -x c tuned.h"),
              HasSubstr("has another tunefarm_problem_scale"));
}

TEST_F(Header, AgreesWithBestAndRunsItsKernel) {
  const Json tuned = succeed(tune_scale() + Words{"--size", "n=100", "--size", "n=50000"}).json();
  succeed({"import", "a100.json"});
  EXPECT_TRUE(fails(run({"export", "toy", "--format", "header"}), 1, "no kernel"));
  EXPECT_THAT(succeed({"export", "--output", "tuned.h"}).err, HasSubstr("'toy' has only recordings"));
  shell("cc -std=c99 -Wall -Wextra -Werror -fsyntax-only -include tuned.h -x c tuned.h");
  compile(kAsC, "run_header", "-O2 -l:libOpenCL.so.1 -isystem '" TUNEFARM_SOURCE "/runtime/include'");
  const std::string model = tuned["results"][0]["device"]["model"];
  for (const std::string n : {"100", "77777"}) {
    const Json best = succeed({"best", "scale", "--portfolio", "--size", "n=" + n, "--json"}).json();
    EXPECT_EQ(shell(fmt::format("POCL_CACHE_DIR=pocl ./run_header '{}' {}", model, n)),
              fmt::format("exact BLOCK={}: {} right\n", best["config"]["BLOCK"].dump(), n));
  }
}

}  // namespace
}  // namespace tunefarm::test
