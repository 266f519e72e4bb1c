// What tests/gpu runs. usage: gpu_checks TUNEFARM FOLDER_WITH_EXAMPLES [kernels [PART_OF_A_NAME]]
// [--rehearse] Every campaign runs in the sandbox, so what passes here passes on a lab's worker too. A
// rehearsal, for the stand-in driver, has tiny sizes, leaves out what that cannot run, and judges no time.
#include "tests/gpu_checks/checks.h"

namespace tunefarm::bench {
namespace {

// Says why the checks are skipped on a machine without a GPU. A GPU that cannot be used is a failure.
void explain_absence(const Json& found, bool is_rehearsal) {
  std::string reason = "the first GPU cannot be used";
  for (const Json& backend : found.at("unavailable")) {
    if (backend.at("backend") == "cuda") reason = backend.at("reason");
  }
  const auto says = [&](const char* words) { return reason.find(words) != std::string::npos; };
  const bool has_none = says("driver is not installed") || says("NO_DEVICE") || says("reports no device");
  require(has_none && (is_rehearsal || !std::filesystem::exists("/dev/nvidiactl")), "FAILED: " + reason);
  fmt::print("skipped: {}\n", reason);
}

std::optional<TestedGpu> find_gpu(CommandRunner& commands, const Path& root, bool is_rehearsal) {
  const Json found = Json::parse(commands.run({"devices", "--json"}));
  TestedGpu gpu{commands, root, is_rehearsal};
  for (const Json& device : found.at("devices")) {
    if (device.at("id") == "cuda:0" && device.at("backend") == "cuda") gpu.device = device;
    if (!gpu.opencl_id && device.at("backend") == "opencl" && device.at("vendor") == "nvidia")
      gpu.opencl_id = device.at("id");
  }
  if (!gpu.device.is_null()) return gpu;
  explain_absence(found, is_rehearsal);
  return std::nullopt;
}

void check_farm(TestedGpu& gpu, Report& report) {
  // The last two groups make contexts in this process, which would count as a worker's memory.
  check_workers(gpu, report);
  check_verdicts(gpu, report);
  check_measuring(gpu, report);
  check_data_tools(gpu, report);
}

// Returns the program's exit code.
int run_checks(const std::string& tunefarm, const Path& root, void (*check)(TestedGpu&, Report&),
               const std::string& part, bool is_rehearsal) {
  const double began = steady_seconds();
  CommandRunner commands(tunefarm);
  Report report(part);
  if (std::optional<TestedGpu> gpu = find_gpu(commands, root, is_rehearsal)) {
    fmt::print("{}{}; {}\n", is_rehearsal ? "A rehearsal, and no GPU result: " : "",
               gpu->device.at("model").get<std::string>(), gpu->device.at("driver").get<std::string>());
    check(*gpu, report);
    fmt::print("{} failed, in {:.0f} s\n", report.failures(), steady_seconds() - began);
  }

  if (report.failures() > 0) {
    fmt::print("each command's output is in {}\n", commands.folder().string());
    return 1;
  }
  std::filesystem::remove_all(commands.folder());
  return 0;
}

}  // namespace
}  // namespace tunefarm::bench

int main(int argc, char** argv) try {
  using namespace tunefarm::bench;
  std::vector<std::string> words(argv, argv + argc);
  const bool is_rehearsal = std::erase(words, "--rehearse") > 0;
  const bool is_of_kernels = (words.size() == 4 || words.size() == 5) && words[3] == "kernels";
  if (words.size() != 3 && !is_of_kernels)
    throw std::runtime_error("usage: tests/gpu [kernels [PART_OF_A_NAME]] [--rehearse]");
  return run_checks(words[1], words[2], is_of_kernels ? check_kernels : check_farm,
                    words.size() == 5 ? words[4] : "", is_rehearsal);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
