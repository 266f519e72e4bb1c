#include <sys/stat.h>

#include <latch>
#include <numeric>

#include "backends/opencl/opencl.h"
#include "choice/bundle.h"
#include "common/gzip.h"
#include "tests/support/sandbox.h"
// After opencl.h, which sets the version of OpenCL.
#include <tunefarm/runtime.hpp>

namespace tunefarm::test {
namespace {

using opencl::Owned;

// out = gain * x + 5, by way of local memory and a filled scratch buffer.
const std::string kRelayToml = R"toml(name = "relay"
source = "relay.cl"
[sizes]
n = 100
[parameters]
BLOCK = [4, 8, 16, 32]
[defines]
ROOM = "device.local_memory"
[arguments]
n = { type = "int32", value = "n" }
gain = { type = "int16", value = 2 }
x = { type = "int32", count = "n", access = "read" }
out = { type = "int32", count = "n", access = "write" }
between = { type = "int32", count = "n", access = "scratch", fill = 5 }
tile = { type = "int32", count = "BLOCK", access = "local" }
[[launch]]
kernel = "there"
arguments = ["n", "gain", "x", "between", "tile"]
local = ["BLOCK"]
global = ["n"]
[[launch]]
kernel = "back"
arguments = ["n", "between", "out"]
local = ["BLOCK"]
global = ["n"]
)toml";

// With a BLOCK of 32 it does not compile, and with 16 it has more local memory than the device.
const std::string kRelayKernels = R"(
#if BLOCK == 32
#error too wide for this compiler
#endif
__kernel void there(int n, short gain, __global const int* x, __global int* between, __local int* tile) {
  const int i = get_global_id(0);
  tile[get_local_id(0)] = i < n ? x[i] : 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i < n) between[i] += gain * tile[get_local_id(0)];
}
__kernel void back(int n, __global const int* between, __global int* out) {
  const int i = get_global_id(0);
#if BLOCK == 16
  volatile __local int hoard[ROOM];
  hoard[i] = 0;
#endif
  if (i < n) out[i] = between[i];
}
)";

class Runtime : public Sandbox {
 protected:
  Runtime() { setenv("TUNEFARM_CACHE_DIR", (root_ / "cache").c_str(), 1); }

  // As if tuned on this device, with these values of BLOCK from the fastest on.
  [[nodiscard]] Catalog relay(const std::vector<int>& blocks = {8},
                              const std::string& kernels = kRelayKernels,
                              const std::string& toml = kRelayToml) const {
    ProblemFiles files("", "relay.toml");
    files.add("relay.toml", toml);
    files.add("relay.cl", kernels);
    const auto problem = std::make_shared<const Problem>(load_problem(files, {.verify = false}));
    Profile profile{.name = "relay",
                    .source_hash = problem->source_hash,
                    .device = opencl::describe(device_),
                    .sizes = problem->main_size,
                    .config = {{"BLOCK", Value(blocks[0])}},
                    .timing = {1},
                    .recipe_hash = problem->recipe_hash};
    for (size_t i = 1; i < blocks.size(); ++i)
      profile.runners_up.push_back({{{"BLOCK", Value(blocks[i])}}, 1.5});
    return {"relay", problem->source_hash, problem->main_size, problem, {profile}};
  }

  static Kernel kernel_of(const Catalog& catalog) {
    const std::string bundle = write_bundle({catalog});
    return Kernel::from_memory(bundle.data(), bundle.size());
  }

  [[nodiscard]] Owned<cl_context> new_context() const {
    return Owned<cl_context>(clCreateContext(nullptr, 1, &device_, nullptr, nullptr, nullptr));
  }
  [[nodiscard]] Owned<cl_command_queue> new_queue(cl_command_queue_properties properties = 0) const {
    return Owned<cl_command_queue>(clCreateCommandQueue(context_.get(), device_, properties, nullptr));
  }
  // first, first + step, ...
  static std::vector<int> ramp(int count, int first, int step) {
    std::vector<int> numbers;
    while (std::ssize(numbers) < count) numbers.push_back(first + step * static_cast<int>(numbers.size()));
    return numbers;
  }
  [[nodiscard]] Owned<cl_mem> buffer(std::vector<int> numbers, cl_mem_flags flags = 0) const {
    return Owned<cl_mem>(clCreateBuffer(context_.get(), flags | CL_MEM_COPY_HOST_PTR,
                                        numbers.size() * sizeof(int), numbers.data(), nullptr));
  }
  // Through a queue of its own, so that only the event orders it.
  [[nodiscard]] std::vector<int> contents(cl_mem memory, int count, cl_event after) const {
    const Owned<cl_event> event(after);
    std::vector<int> numbers(count);
    clWaitForEvents(1, &after);
    clEnqueueReadBuffer(new_queue().get(), memory, CL_TRUE, 0, count * sizeof(int), numbers.data(), 0,
                        nullptr, nullptr);
    return numbers;
  }

  void expect_right(const Kernel& kernel, cl_command_queue queue, int n = 77, int first = 0) const {
    const Owned<cl_mem> x = buffer(ramp(n, first, 1));
    const Owned<cl_mem> out = buffer(ramp(n, -1, 0));
    cl_event done = nullptr;
    kernel.launch(queue, {{"n", n}}, {{"x", x.get()}, {"out", out.get()}}, {}, &done);
    EXPECT_EQ(contents(out.get(), n, done), ramp(n, 2 * first + 5, 2));
  }

  static std::string failure_of(tunefarm_status expected, const std::function<void()>& action) {
    try {
      action();
    } catch (const Error& error) {
      EXPECT_EQ(error.status(), expected) << error.what();
      return error.what();
    }
    return "no error";
  }

  static void in_threads(int count, const std::function<void(int)>& action) {
    std::latch all(count);
    std::vector<std::jthread> threads;
    while (std::ssize(threads) < count) {
      threads.emplace_back([&, number = static_cast<int>(threads.size())] {
        all.arrive_and_wait();
        action(number);
      });
    }
  }

  // With their inodes, which change when they are written again.
  static std::map<std::string, ino_t> cached_files() {
    std::map<std::string, ino_t> files;
    for (const auto& entry : std::filesystem::directory_iterator("cache")) {
      struct stat facts {};
      stat(entry.path().c_str(), &facts);
      files[entry.path()] = facts.st_ino;
    }
    return files;
  }

  cl_device_id device_ = opencl::list_devices().at(0);
  Owned<cl_context> context_ = new_context();
  Owned<cl_command_queue> own_queue_ = new_queue();
  cl_command_queue queue_ = own_queue_.get();
};

TEST_F(Runtime, LaunchesAWholePlanWithTheProblemsScalarsOrTheApplications) {
  const Kernel kernel = kernel_of(relay());
  for (const int n : {1, 100, 1001, 77}) expect_right(kernel, queue_, n);

  const Owned<cl_mem> x = buffer(ramp(9, 0, 1), CL_MEM_READ_ONLY);
  const Owned<cl_mem> out = buffer(ramp(10, -1, 0));
  cl_event done = nullptr;
  kernel.launch(queue_, {{"n", 9}}, {{"out", out.get()}, {"gain", -3}, {"x", x.get()}}, {}, &done);
  EXPECT_THAT(contents(out.get(), 10, done), ElementsAre(5, 2, -1, -4, -7, -10, -13, -16, -19, -1));

  kernel.launch(queue_, {{"n", 0}}, {{"x", nullptr}, {"out", nullptr}}, {}, &done);
  EXPECT_EQ(clWaitForEvents(1, &done), CL_SUCCESS);
  clReleaseEvent(done);
}

// It also runs under the stand-in layer, whose drivers state a limit of 256.
TEST_F(Runtime, LaunchesWorkGroupsOf1024) {
  const std::string kernels =
      "#define __kernel __kernel __attribute__((reqd_work_group_size(BLOCK, 1, 1)))\n" + kRelayKernels;
  const Kernel kernel =
      kernel_of(relay({1024}, kernels, replaced(kRelayToml, "[4, 8, 16, 32]", "[8, 1024]")));
  EXPECT_STREQ(kernel.choose(queue_, {{"n", 100}}).config, "BLOCK=1024");
  expect_right(kernel, queue_, 100);
}

TEST_F(Runtime, SaysWhatItChose) {
  Catalog catalog = relay();
  const tunefarm_choice& tuned = kernel_of(catalog).choose(queue_, {{"n", 100}});
  EXPECT_STREQ(tuned.config, "BLOCK=8");
  EXPECT_STREQ(tuned.match, "exact");
  EXPECT_STREQ(tuned.stale, "");
  EXPECT_TRUE(tuned.size_was_tuned);
  EXPECT_EQ(tuned.expected_loss, 0);
  EXPECT_FALSE(kernel_of(catalog).choose(queue_, {{"n", 101}}).size_was_tuned);

  catalog.profiles[0].device.driver = "last year's";
  EXPECT_THAT(kernel_of(catalog).choose(queue_, {{"n", 100}}).stale, HasSubstr("last year's"));
  catalog.profiles[0].device = small_gpu();
  const tunefarm_choice& foreign = kernel_of(catalog).choose(queue_, {{"n", 100}});
  EXPECT_STREQ(foreign.match, "compatibility");
  EXPECT_LT(foreign.expected_loss, 0);
  expect_right(kernel_of(catalog), queue_);
}

TEST_F(Runtime, AVariantThatDoesNotBuildOrFitGivesWay) {
  const Kernel kernel = kernel_of(relay({32, 16, 8}));
  const tunefarm_choice& choice = kernel.choose(queue_, {{"n", 100}});
  EXPECT_STREQ(choice.config, "BLOCK=8");
  EXPECT_THAT(choice.explanation,
              AllOf(HasSubstr("too wide for this compiler"), HasSubstr("of local memory")));
  expect_right(kernel, queue_);
  EXPECT_STREQ(kernel_of(relay({32})).choose(queue_, {{"n", 100}}).match, "compatibility");

  const Kernel hopeless = kernel_of(relay({8}, "#error nowhere\n"));
  EXPECT_THAT(failure_of(TUNEFARM_NO_VARIANT,
                         [&] {
                           hopeless.choose(queue_, {{"n", 5}});
                         }),
              AllOf(HasSubstr("no variant of 'relay'"), HasSubstr("nowhere")));
}

TEST_F(Runtime, AChoiceStaysFixed) {
  write({{"relay.json", write_bundle({relay({8})})}});
  const Kernel kernel("relay.json");
  std::vector<std::vector<const tunefarm_choice*>> seen(4);
  in_threads(4, [&](int thread) {
    for (int n = 1; n <= 200; ++n) seen[thread].push_back(&kernel.choose(queue_, {{"n", n}}));
  });
  EXPECT_THAT(seen, testing::Each(seen[0]));
  EXPECT_EQ(std::set(seen[0].begin(), seen[0].end()).size(), 200U);

  write({{"relay.json", write_bundle({relay({4})})}});
  EXPECT_STREQ(Kernel("relay.json").choose(queue_, {{"n", 77}}).config, "BLOCK=4");
  EXPECT_STREQ(kernel.choose(queue_, {{"n", 777}}).config, "BLOCK=8");
  context_ = new_context();
  const Owned<cl_command_queue> elsewhere = new_queue();
  EXPECT_EQ(&kernel.choose(elsewhere.get(), {{"n", 77}}), seen[0][76]);
  EXPECT_EQ(&kernel_of(relay({8})).choose(elsewhere.get(), {{"n", 77}}), seen[0][76]);
  expect_right(kernel, elsewhere.get());
}

TEST_F(Runtime, ThreadsShareAKernelOnQueuesOfEveryKind) {
  const Kernel kernel = kernel_of(relay());
  const Owned<cl_command_queue> unordered = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  // The largest size runs first, as PoCL 3.1 may abort if a kernel's grid grows while the kernel is running.
  expect_right(kernel, queue_, 2700);
  in_threads(6, [&](int thread) {
    const Owned<cl_command_queue> own = new_queue();
    cl_command_queue queue = std::array{queue_, unordered.get(), own.get()}[thread % 3];
    for (int call = 0; call < 50; ++call)
      expect_right(kernel, queue, 900 + call % 7 * 300, 100 * thread + call);
  });
}

TEST_F(Runtime, ALaunchThatWaitsHoldsBackNoOther) {
  const Owned<cl_command_queue> unordered = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  const Owned<cl_event> gate(clCreateUserEvent(context_.get(), nullptr));
  const Owned<cl_mem> x = buffer(ramp(77, 1000, 1));
  const Owned<cl_mem> out = buffer(ramp(77, -1, 0));
  cl_event done = nullptr;
  {
    const Kernel kernel = kernel_of(relay());
    kernel.launch(unordered.get(), {{"n", 77}}, {{"x", x.get()}, {"out", out.get()}}, {gate.get()}, &done);
    expect_right(kernel, unordered.get());
    expect_right(kernel, queue_);
  }
  EXPECT_GT(opencl::info<cl_int>(clGetEventInfo, done, CL_EVENT_COMMAND_EXECUTION_STATUS), CL_RUNNING);
  clSetUserEventStatus(gate.get(), CL_COMPLETE);
  EXPECT_EQ(contents(out.get(), 77, done), ramp(77, 2005, 2));
}

TEST_F(Runtime, ABinaryIsKeptOnDiskByAllThatDecidesIt) {
  in_threads(3, [&](int) { expect_right(kernel_of(relay()), queue_); });
  const auto files = cached_files();
  EXPECT_EQ(files.size(), 1U);
  expect_right(kernel_of(relay()), queue_, 1000);
  EXPECT_EQ(cached_files(), files);

  for (const Catalog& other : {relay({4}), relay({8}, kRelayKernels + "// edited\n"),
                               relay({8}, kRelayKernels, "options = ['-cl-mad-enable']\n" + kRelayToml)}) {
    expect_right(kernel_of(other), queue_);
  }
  EXPECT_EQ(cached_files().size(), 4U);
}

TEST_F(Runtime, ADamagedOrUnwritableCacheDoesNoHarm) {
  expect_right(kernel_of(relay()), queue_);
  const std::string file = cached_files().begin()->first;
  const std::string whole = read_file(file, 1 << 28);
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  for (const std::string& damaged : {std::string(), whole.substr(0, whole.size() / 2), flipped}) {
    replace_file(file, damaged);
    expect_right(kernel_of(relay()), queue_);
    EXPECT_TRUE(read_file(file, 1 << 28) != damaged);
  }
  std::filesystem::remove(file);
  std::filesystem::create_directory(file);
  expect_right(kernel_of(relay()), queue_);
  for (const char* folder : {"scale.cl/below_a_file", ""}) {
    setenv("TUNEFARM_CACHE_DIR", folder, 1);
    expect_right(kernel_of(relay()), queue_);
  }
  EXPECT_EQ(cached_files().size(), 1U);
}

TEST_F(Runtime, AMistakenCallIsNamed) {
  const Kernel kernel = kernel_of(relay());
  const Owned<cl_mem> plain = buffer(ramp(8, 0, 1));
  const Owned<cl_mem> constant = buffer(ramp(8, 0, 1), CL_MEM_READ_ONLY);
  const Owned<cl_mem> blind = buffer(ramp(8, 0, 1), CL_MEM_WRITE_ONLY);
  const Owned<cl_mem> foreign(clCreateBuffer(new_context().get(), 0, 32, nullptr, nullptr));
  const Arg x{"x", constant.get()};
  const Arg out{"out", plain.get()};
  const auto refusal = [&](Items<Size> sizes, Items<Arg> arguments, Items<cl_event> waits = {}) {
    return failure_of(TUNEFARM_BAD_ARGUMENT, [&] { kernel.launch(queue_, sizes, arguments, waits); });
  };
  EXPECT_EQ(refusal({{"n", 9}}, {x, out}), "the buffer 'x' has 32 bytes, but needs 36 at n=9: 9 of int32");
  EXPECT_EQ(refusal({{"n", 8}}, {x}), "the buffer 'out' is missing: 8 of int32 at n=8");
  EXPECT_THAT(refusal({}, {x, out}), HasSubstr("the size 'n' is missing"));
  EXPECT_THAT(refusal({{"m", 8}}, {x, out}), HasSubstr("unknown size 'm'"));
  EXPECT_THAT(refusal({{"n", -8}}, {x, out}), HasSubstr("negative"));
  EXPECT_THAT(refusal({{"n", 8}, {"n", 8}}, {x, out}), HasSubstr("twice"));
  EXPECT_THAT(refusal({{"n", 8}}, {x, out}, {nullptr}), HasSubstr("an event to wait for"));
  for (const auto& [argument, cause] : std::vector<std::pair<Arg, std::string>>{
           {x, "'x' is given twice"},
           {{"gian", 1}, "unknown argument 'gian'"},
           {{nullptr, 1}, "no name"},
           {{"gain", 40000U}, "'gain' is int16, which cannot hold 40000"},
           {{"gain", 0.5}, "cannot hold 0.5"},
           {{"gain", plain.get()}, "'gain' is a scalar"},
           {{"out", 0}, "'out' is a buffer"},
           {{"out", nullptr}, "'out' is null"},
           {{"out", constant.get()}, "CL_MEM_READ_ONLY"},
           {{"out", blind.get()}, "CL_MEM_WRITE_ONLY"},
           {{"out", foreign.get()}, "not of the queue's context"},
           {{"between", plain.get()}, "the library supplies"}}) {
    EXPECT_THAT(refusal({{"n", 8}}, {x, argument}), HasSubstr(cause));
  }
  EXPECT_THAT(failure_of(TUNEFARM_BAD_ARGUMENT,
                         [&] {
                           kernel.choose(nullptr, {{"n", 8}});
                         }),
              HasSubstr("queue"));
  EXPECT_THAT(failure_of(TUNEFARM_NO_VARIANT,
                         [&] {
                           kernel.choose(queue_, {{"n", 1LL << 40}});
                         }),
              HasSubstr("n=1099511627776"));

  cl_event done = nullptr;
  EXPECT_EQ(tunefarm_launch(nullptr, queue_, nullptr, 0, nullptr, 0, nullptr, 0, &done),
            TUNEFARM_BAD_ARGUMENT);
  EXPECT_STREQ(tunefarm_last_error(), "'kernel' is null");
  in_threads(1, [](int) { EXPECT_STREQ(tunefarm_last_error(), ""); });
}

TEST_F(Runtime, ABundleThatWillNotDoIsNamed) {
  const std::string bundle = write_bundle({relay(), Catalog{.name = "recorded"}});
  write({{"two.json.gz", gzip(bundle)},
         {"cut.json", bundle.substr(0, bundle.size() / 2)},
         {"new.json", replaced(bundle, "\"version\": 1", "\"version\": 99")}});
  expect_right(Kernel("two.json.gz", "relay"), queue_);
  const auto refusal = [](const std::string& path, const std::string& problem) {
    return failure_of(TUNEFARM_BAD_BUNDLE, [&] { const Kernel kernel(path, problem); });
  };
  EXPECT_THAT(refusal("two.json.gz", ""), HasSubstr("name one: recorded, relay"));
  EXPECT_THAT(refusal("two.json.gz", "rely"), HasSubstr("unknown problem 'rely'"));
  EXPECT_THAT(refusal("two.json.gz", "recorded"), HasSubstr("but no source"));
  EXPECT_THAT(refusal("cut.json", "relay"), HasSubstr("cut.json"));
  EXPECT_THAT(refusal("new.json", "relay"), HasSubstr("version 99"));
  EXPECT_THAT(refusal("none.json", "relay"), HasSubstr("cannot open none.json"));
}

}  // namespace
}  // namespace tunefarm::test
