// What earlier releases wrote. A new version of a format gets a new fixture; none is ever made again.
#include "backends/opencl/opencl.h"
#include "tests/support/stocked.h"
// After opencl.h, which sets the version of OpenCL.
#include <tunefarm/runtime.hpp>

namespace tunefarm::test {
namespace {

// The lab-1 files hold one lab: `scale` on a real processor, with a portfolio, a pin and a replaced profile,
// and toy.json imported. lab-1.answers.json has what it answered.
class Fixtures : public Stocked {
 protected:
  Fixtures() { std::filesystem::copy(TUNEFARM_SOURCE "/tests/fixtures", "."); }

  // Later releases may add members.
  static void expect_within(const Json& now, const Json& then, const std::string& place) {
    ASSERT_EQ(now.is_object(), then.is_object()) << place;
    if (then.is_object()) {
      for (const auto& member : then.items())
        expect_within(now.at(member.key()), member.value(), place + "." + member.key());
    } else if (then.is_array()) {
      ASSERT_EQ(now.size(), then.size()) << place;
      for (size_t i = 0; i < then.size(); ++i) expect_within(now[i], then[i], place);
    } else {
      EXPECT_EQ(now, then) << place;
    }
  }

  static void expect_answers(const std::string& part, const Words& store = {}) {
    const Json recorded = Json::parse(bytes_of("lab-1.answers.json")).at(part);
    ASSERT_FALSE(recorded.empty());
    for (const Json& each : recorded)
      expect_within(succeed(each["command"].get<Words>() + store).json(), each["answer"],
                    each["command"].dump());
  }
};

TEST_F(Fixtures, AStoreOfSchemaOneKeepsItsPinsPortfoliosAndHistory) {
  const OutsideRedis server({"--dbfilename", "lab-1.rdb"});
  ASSERT_TRUE(eventually([&] { return run(Words{"profiles"} + server.flags()).code == 0; }));
  expect_answers("profiles", server.flags());
  expect_answers("past", server.flags());
}

TEST_F(Fixtures, ABackupOfVersionOneIsRestoredWhole) {
  succeed({"restore", "lab-1.backup"});
  expect_answers("profiles");
  expect_answers("past");
  succeed({"unpin", "scale", "--model", "AMD EPYC"});
  EXPECT_THAT(succeed({"profiles"}).out, Not(HasSubstr("pinned")));
}

TEST_F(Fixtures, ABundleOfVersionOneIsImportedWhole) {
  succeed({"import", "lab-1.bundle.json"});
  expect_answers("profiles");
}

TEST_F(Fixtures, ABundleOfVersionOneRunsInAnApplication) {
  using opencl::Owned;
  setenv("TUNEFARM_CACHE_DIR", "", 1);
  cl_device_id device = opencl::list_devices().at(0);
  const Owned<cl_context> context(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
  const Owned<cl_command_queue> queue(clCreateCommandQueue(context.get(), device, 0, nullptr));
  std::vector<float> numbers{1, 2, 3};
  const size_t bytes = numbers.size() * sizeof(float);
  const Owned<cl_mem> x(clCreateBuffer(context.get(), CL_MEM_COPY_HOST_PTR, bytes, numbers.data(), nullptr));
  const Owned<cl_mem> out(clCreateBuffer(context.get(), 0, bytes, nullptr, nullptr));
  const Kernel scale("lab-1.bundle.json", "scale");
  scale.launch(queue.get(), {{"n", 3}}, {{"x", x.get()}, {"out", out.get()}});
  clEnqueueReadBuffer(queue.get(), out.get(), CL_TRUE, 0, bytes, numbers.data(), 0, nullptr, nullptr);
  EXPECT_THAT(numbers, ElementsAre(2, 4, 6));
}

}  // namespace
}  // namespace tunefarm::test
