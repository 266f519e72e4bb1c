// Which device files a sandboxed runner gets, on a made-up machine with several cards.
#include "backends/driver_needs.h"
#include "common/system.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

TEST(DeviceFiles, AreOfOneCardWhereNvidiasDriverTellsWhich) {
  const std::filesystem::path root = std::filesystem::temp_directory_path() / ("tunefarm-" + random_token());
  std::filesystem::create_directories(root / "dev");
  for (const char* name : {"nvidia1", "nvidia10", "nvidiactl", "nvidia-uvm", "kfd", "sda"})
    replace_file(root / "dev" / name, "");
  for (const auto& [uuid, minor] : {std::pair{"GPU-aa", "10"}, {"GPU-bb", "1"}, {"GPU-cc", "2"}}) {
    const std::filesystem::path card = root / "proc/driver/nvidia/gpus" / minor;
    std::filesystem::create_directories(card);
    replace_file(card / "information", std::string("Model: \t\t NVIDIA H100\nGPU UUID: \t ") + uuid +
                                           "\nDevice Minor: \t " + minor + "\nGPU Excluded:\t No\n");
  }
  const auto names_for = [&](const std::optional<std::string>& uuid) {
    std::set<std::string> names;
    for (const std::filesystem::path& file : gpu_device_files(uuid, root)) names.insert(file.filename());
    return names;
  };

  EXPECT_EQ(names_for("GPU-aa"), (std::set<std::string>{"nvidia10", "nvidiactl", "nvidia-uvm"}));
  EXPECT_EQ(names_for("GPU-bb"), (std::set<std::string>{"nvidia1", "nvidiactl", "nvidia-uvm"}));
  const std::set<std::string> all{"nvidia1", "nvidia10", "nvidiactl", "nvidia-uvm", "kfd"};
  EXPECT_EQ(names_for(std::nullopt), all);
  EXPECT_EQ(names_for("MIG-dd"), all);
  EXPECT_EQ(names_for("GPU-cc"), all) << "a container has given this card's file another number";
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace tunefarm::test
