#include <sched.h>

#include "backends/opencl/opencl.h"
#include "tests/support/sandbox.h"

namespace tunefarm::test {
namespace {

using CoreSet = std::set<size_t>;

CoreSet cores_allowed_to(pid_t thread) {
  cpu_set_t allowed{};
  EXPECT_EQ(sched_getaffinity(thread, sizeof allowed, &allowed), 0);
  CoreSet cores;
  for (size_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.insert(core);
  }
  return cores;
}

std::vector<pid_t> other_threads() {
  std::vector<pid_t> threads;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task"))
    threads.push_back(std::stoi(entry.path().filename()));
  std::erase(threads, gettid());
  return threads;
}

std::vector<CoreSet> cores_of_other_threads() {
  std::vector<CoreSet> each;
  for (const pid_t thread : other_threads()) each.push_back(cores_allowed_to(thread));
  return each;
}

void confine_other_threads(const CoreSet& cores) {
  cpu_set_t given{};
  for (const size_t core : cores) CPU_SET(core, &given);
  for (const pid_t thread : other_threads()) EXPECT_EQ(sched_setaffinity(thread, sizeof given, &given), 0);
}

// The scale kernel, ready to launch on PoCL.
class ScaleOnPocl {
 public:
  ScaleOnPocl() {
    std::vector<DeviceMemory*> memory{nullptr};
    for (size_t argument = 1; argument <= 2; ++argument) {
      buffers_.push_back(accelerator_->allocate(4096 * sizeof(float), 0, argument));
      memory.push_back(buffers_.back().get());
    }
    executable_ = accelerator_->prepare(plan_, memory);
  }

  Executable* operator->() { return executable_.get(); }

 private:
  cl_device_id device_ = opencl::list_devices().at(0);
  std::unique_ptr<Accelerator> accelerator_ = opencl::open_accelerator(device_);
  Problem problem_ = load_scale();
  Plan plan_ =
      plan_variant(problem_, {{"n", 4096}}, {{"BLOCK", Value(int64_t{16})}}, opencl::describe(device_));
  std::vector<std::unique_ptr<DeviceMemory>> buffers_;
  std::unique_ptr<Executable> executable_;
};

class PoclThreads : public Sandbox {};

TEST_F(PoclThreads, ShareOutTheCoresWhileTheyAreTimed) {
  const CoreSet all = cores_allowed_to(0);
  ScaleOnPocl scale;
  if (all.size() < 2 || other_threads().size() < 2) GTEST_SKIP() << "it takes two cores";

  scale->run_all();
  std::multiset<size_t> taken;
  const std::vector<CoreSet> shares = cores_of_other_threads();
  for (const CoreSet& share : std::set(shares.begin(), shares.end()))
    taken.insert(share.begin(), share.end());
  EXPECT_THAT(shares, testing::Each(Not(all)));
  EXPECT_THAT(taken, testing::ElementsAreArray(all));
  EXPECT_EQ(cores_allowed_to(0), all);

  scale->run_one(0, [] {});
  EXPECT_THAT(cores_of_other_threads(), testing::Each(all));
}

TEST_F(PoclThreads, StayOnTheCoresThatTheJobWasGiven) {
  const CoreSet last{*cores_allowed_to(0).rbegin()};
  opencl::list_devices();
  confine_other_threads(last);
  {
    ScaleOnPocl scale;
    scale->run_all();
    EXPECT_THAT(cores_of_other_threads(), AllOf(Not(IsEmpty()), testing::Each(last)));
  }
  confine_other_threads(cores_allowed_to(0));
}

}  // namespace
}  // namespace tunefarm::test
