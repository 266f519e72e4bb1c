// Who may do what in a lab, and what bad input costs the others.
#include <sys/stat.h>

#include "common/wire/connection.h"
#include "common/wire/convert.h"
#include "common/wire/protocol.h"
#include "tests/support/lab.h"

namespace tunefarm::test {
namespace {

class Access : public Lab {
 protected:
  static wire::FromCoordinator reply_to(const std::string& bytes, const std::string& role) {
    Connection connection(Invitation::read(role + ".invitation"));
    std::optional<wire::FromCoordinator> reply;
    bool sent = false;
    EXPECT_TRUE(eventually([&] {
      sent = sent || connection.send_bytes(bytes, 120);
      return (reply = connection.receive(0.01)).has_value();
    }));
    return reply.value_or(wire::FromCoordinator());
  }

  Command& service_ = coordinator();
};

TEST_F(Access, EachRoleIsRefusedWhatIsNotItsOwn) {
  const std::map<std::string, Words> roles{
      {"worker", invite("worker")}, {"submitter", invite("submitter")}, {"reader", invite("reader")}};
  start(Words{"worker", "--device", "opencl"} + roles.at("worker"));
  const Json tuned = run({"submit", "scale.toml", "--wait", "--json"}).result();
  const std::string open = run({"submit", "--device", "replay:k40.json", "--json"}).json()["campaign"];
  const Words readers{"reader", "submitter"};
  const std::vector<std::pair<Words, Words>> allowed{{{"status"}, readers},
                                                     {{"best", "scale"}, readers},
                                                     {{"best", "scale.toml", "--size", "n=100"}, readers},
                                                     {{"profiles", "--history"}, readers},
                                                     {{"export"}, readers},
                                                     {{"export", "scale", "--format", "header"}, readers},
                                                     {{"export", "scale", "--format", "csv"}, readers},
                                                     {{"report", "scale"}, readers},
                                                     {{"compare", "scale", "scale"}, readers},
                                                     {{"reproduce", tuned["trials"][0]["id"]}, {"submitter"}},
                                                     {{"submit", "scale.toml"}, {"submitter"}},
                                                     {{"pause", open}, {"submitter"}},
                                                     {{"resume", open}, {"submitter"}},
                                                     {{"cancel", open}, {"submitter"}}};
  EXPECT_EQ(run(Words{"export"} + roles.at("reader")).out, run({"export"}).out);
  for (const auto& [role, flags] : roles) {
    const std::string refusal = "a " + role + "'s key does not allow this";
    for (const auto& [words, to] : allowed) {
      const bool may = std::ranges::count(to, role) > 0;
      EXPECT_TRUE(fails(run(words + flags), may ? 0 : 1, may ? "" : refusal)) << words[0];
    }
    if (role == "worker") continue;
    EXPECT_TRUE(fails(run(Words{"worker", "--device", "replay:a100.json"} + flags), 1, refusal));
  }
}

TEST_F(Access, AReaderGetsAProblemsSourcesButNotItsData) {
  const std::string data = npy<float>("<f4", "(4,)", {1, 2, 3, 4});
  const std::string text = replaced(kScaleToml, "access = \"read\"", "access = \"read\", file = 'x.npy'");
  write({{"scale.toml", replaced(replaced(text, "n = 4096", "n = 4"), "{ n = 77 }", "")}, {"x.npy", data}});
  ASSERT_EQ(run(tune_scale()).code, 0);
  EXPECT_EQ(run(Words{"export"} + invite("reader")).code, 0);
  invite("submitter");
  wire::ToCoordinator message;
  message.set_protocol(kProtocolVersion);
  message.mutable_query()->set_collection(wire::Query::FILES);
  message.mutable_query()->set_id(hash_of(data));
  EXPECT_THAT(reply_to(message.SerializeAsString(), "submitter").records().items(), ElementsAre(data));
  EXPECT_THAT(reply_to(message.SerializeAsString(), "reader").refusal(), HasSubstr("does not allow this"));
}

TEST_F(Access, AnUnlistedKeyIsTurnedAway) {
  const Words flags = invite("submitter");
  Invitation invitation = Invitation::read("submitter.invitation");
  invitation.own = KeyPair::generate();
  invitation.write("submitter.invitation");
  for (const Words& words :
       {Words{"status"}, submit_a100(), Words{"worker", "--device", "replay:a100.json"}}) {
    EXPECT_TRUE(fails(run(words + flags), 1, "does not accept this key"));
  }
  EXPECT_TRUE(says(service_, "turned away a connection from 127.0.0.1"));
  invitation.coordinator_key = KeyPair::generate().public_key;
  invitation.write("submitter.invitation");
  EXPECT_TRUE(says(start(Words{"status"} + flags), "may belong to another store"));
}

TEST_F(Access, ARevokedKeyEndsItsOpenConnections) {
  const Words reader = invite("reader");
  Command& dismissed = worker("a100.json", "1", invite("worker"));
  Command& waiting = start(submit_a100({"--wait", "--budget", "100"}) + invite("submitter"));
  Command& watching = start(Words{"status", "--watch"} + reader);
  ASSERT_TRUE(has_done(1));
  ASSERT_TRUE(eventually([&] { return !watching.out().empty(); }));
  for (const auto& [name, command] :
       {std::pair{"worker", &dismissed}, {"submitter", &waiting}, {"reader", &watching}}) {
    EXPECT_EQ(run({"revoke", name}).code, 0);
    EXPECT_THAT(run({"status", "--json"}).json()["workers"], IsEmpty());
    EXPECT_TRUE(fails(command->finish(), 1, "revoked"));
  }
  EXPECT_TRUE(fails(run(Words{"status"} + reader), 1, "was revoked"));
  EXPECT_EQ(run({"members", "--json"}).json()["members"].size(), 2);
  worker("a100.json");
  EXPECT_TRUE(shows("/campaigns/0/state", testing::Eq("finished")));
}

TEST_F(Access, ABadMessageIsRefusedAndHarmsNobodyElse) {
  const Command& steady = worker("a100.json", "1", invite("worker"));
  Command& waiting = start(submit_a100({"--wait", "--budget", "100"}) + invite("submitter"));
  invite("reader");
  ASSERT_TRUE(has_done(1));
  wire::ToCoordinator message;
  message.set_protocol(kProtocolVersion);
  const std::string of_no_kind = message.SerializeAsString();
  message.set_protocol(kProtocolVersion + 1);
  message.mutable_status();
  for (const auto& [role, limit] : {std::pair{"worker", kMaxWorkerMessageBytes},
                                    {"reader", kMaxReaderMessageBytes},
                                    {"submitter", kMaxMessageBytes}}) {
    for (const char* bytes : {"", "\xff\xff\xff", "GET / HTTP/1.1\r\n"}) {
      EXPECT_THAT(reply_to(bytes, role).refusal(), HasSubstr("malformed"));
    }
    EXPECT_THAT(reply_to(of_no_kind, role).refusal(), HasSubstr("does not know this kind"));
    EXPECT_THAT(reply_to(message.SerializeAsString(), role).refusal(), HasSubstr("use the same release"));
    EXPECT_THAT(reply_to(std::string(limit + 1, 'x'), role).refusal(),
                HasSubstr("a message of over " + std::to_string(limit >> 10) + " KiB"));
  }
  worker("a100.json");
  EXPECT_EQ(column(waiting.finish().result(), "/config"), trials_alone("a100.json", {"--budget", "100"}));
  EXPECT_THAT(steady.err(), Not(HasSubstr("error")));
  EXPECT_THAT(service_.err(), Not(HasSubstr("was refused")));
}

TEST_F(Access, AProblemNeitherWritesNorReadsTheFilesOfAWorker) {
  const std::string header = root_ / "factor.h";
  start(Words{"worker", "--device", "opencl"} + invite("worker"));
  invite("submitter");
  // As `submit` would never send it: its files are named from outside, and an include does not travel.
  wire::ToCoordinator message;
  message.set_protocol(kProtocolVersion);
  wire::ToCoordinator::Submit& submit = *message.mutable_submit();
  submit.mutable_order()->mutable_selection();
  submit.mutable_search()->set_strategy("exhaustive");
  submit.mutable_search()->set_window(1);
  submit.mutable_budget()->set_trials(1);
  submit.mutable_budget()->set_compile_limit_s(60);
  submit.mutable_budget()->set_launch_limit_s(60);
  const auto verdict_on = [&](const std::string& include, const std::string& carried) {
    submit.mutable_budget()->set_submission(random_token());
    wire::Problem& problem = *submit.mutable_problem() = to_wire(load_scale());
    problem.set_folder(root_);
    for (wire::Problem::File& file : *problem.mutable_files()) {
      if (file.path() == "factor.h") file.set_path(carried);
      if (file.path() == "scale.cl") file.set_contents(replaced(kScaleKernel, "factor.h", include));
    }
    wire::FromCoordinator reply;
    EXPECT_TRUE(eventually(
        [&] { return !(reply = reply_to(message.SerializeAsString(), "submitter")).has_heard(); }));
    if (reply.has_bad_input()) return std::string("refused");
    const std::string state = run({"status", reply.progress().campaign(), "--watch"}).out;
    return std::string(state.find("every variant failed") == std::string::npos ? "passed" : "failed");
  };
  // From the runner's folder, this is the test's own.
  const std::string up = "../../../";
  EXPECT_EQ(verdict_on(up + "escaped.h", up + "escaped.h"), "passed");
  for (const std::string& include : {header, up + "factor.h", std::string("factor.h")}) {
    EXPECT_NE(verdict_on(include, root_ / "escaped.h"), "passed") << include;
  }
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root_))
    EXPECT_NE(entry.path().filename(), "escaped.h");
}

TEST_F(Access, ARunnerInheritsNoKeyAndNoSocketButItsWorkers) {
  invite("worker");
  setenv("TUNEFARM_REDIS", "unix://:hush@/unused", 1);
  const Command& command = start_with("TUNEFARM_INVITATION", "worker.invitation",
                                      {"worker", "--device", "opencl", "--memory-limit", "1G"});
  unsetenv("TUNEFARM_REDIS");
  ASSERT_TRUE(says(command, "working for"));
  const std::filesystem::path runner = "/proc/" + std::to_string(only("tunefarm runner --device"));
  EXPECT_THAT(read_file(runner / "environ", 1 << 20) + read_file(runner / "cmdline", 1 << 20),
              AllOf(Not(HasSubstr("hush")), Not(HasSubstr("worker.invitation"))));
  EXPECT_THAT(read_file(runner / "limits", 1 << 20),
              testing::ContainsRegex("Max data size +1073741824 +1073741824"));
  for (const auto& entry : std::filesystem::directory_iterator(runner / "fd")) {
    const std::string target = std::filesystem::read_symlink(entry);
    EXPECT_EQ(target.starts_with("socket:"), entry.path().filename() == std::to_string(kChannelFd)) << target;
    EXPECT_THAT(target, Not(HasSubstr("invitation")));
  }
}

TEST_F(Access, AnInvitationSurvivesWindowsAndAPipeAndADamagedOneIsExplained) {
  const std::string text = run({"invite", "ann", "--role", "Reader", "--output", "-"}).out;
  const auto status_with = [](const std::string& contents) {
    write({{"mailed", contents}});
    return run({"status", "--invitation", "mailed"});
  };
  std::string from_windows = "\xEF\xBB\xBF";
  for (const std::string_view line : split(text, '\n')) from_windows.append(line).append("\r\n");
  EXPECT_EQ(status_with(from_windows).code, 0);
  EXPECT_TRUE(fails(status_with(text.substr(0, text.find("secret_key"))), 2,
                    "lacks 'secret_key', so it is not a whole invitation"));
  EXPECT_TRUE(fails(status_with(kScaleToml), 2, "not a whole invitation"));
  EXPECT_TRUE(fails(status_with(replaced(text, "secret_key = '", "secret_key = '0")), 2,
                    "mailed:4: this is not a CURVE key"));

  ASSERT_EQ(mkfifo("pipe", 0600), 0);
  Command& piped = start({"status", "--invitation", "pipe"});
  ASSERT_EQ(::write(File("pipe", O_WRONLY).fd(), text.data(), text.size()), std::ssize(text));
  EXPECT_EQ(piped.finish().code, 0);

  EXPECT_TRUE(fails(run({"invite", "bob", "--role", "reader", "--output", "pipe"}), 2, "not a plain file"));
  EXPECT_TRUE(
      fails(run({"invite", "bob", "--role", "reader", "--output", "no/file"}), 1, "cannot write no/file: "));
  EXPECT_TRUE(fails(run({"invite", "bob", "--role", "owner"}), 2, "unknown role"));
  EXPECT_TRUE(fails(run({"invite", "ann", "--role", "worker"}), 2, "'ann' is a reader already"));
  EXPECT_TRUE(fails(run({"revoke", "bob"}), 2, "unknown member"));
}

}  // namespace
}  // namespace tunefarm::test
