// Which device files a sandboxed runner gets, on a made-up machine with several cards.
#include "backends/gpu_access.h"
#include "common/system.h"
#include "tests/support/problems.h"

namespace tunefarm::test {
namespace {

TEST(DeviceFiles, AreOfOneCardWhereNvidiasDriverTellsWhich) {
  const std::filesystem::path root = std::filesystem::temp_directory_path() / ("tunefarm-" + random_token());
  std::filesystem::create_directories(root / "dev");
  for (const char* name : {"nvidia1", "nvidia10", "nvidiactl", "nvidia-uvm", "kfd", "sda"})
    replace_file(root / "dev" / name, "");
  for (const auto& [uuid, minor] : {std::pair{"GPU-a-a", "10"}, {"GPU-b-b", "1"}, {"GPU-c-c", "2"}}) {
    const std::filesystem::path card = root / "proc/driver/nvidia/gpus" / minor;
    std::filesystem::create_directories(card);
    replace_file(card / "information", std::string("Model: \t\t NVIDIA H100\nGPU UUID: \t ") + uuid +
                                           "\nDevice Minor: \t " + minor + "\nGPU Excluded:\t No\n");
  }
  const auto names_for = [&](const std::string& lock_name) {
    std::set<std::string> names;
    for (const std::filesystem::path& file : access_to_card(lock_name, root).device_files)
      names.insert(file.filename());
    return names;
  };

  EXPECT_EQ(names_for("aa"), (std::set<std::string>{"nvidia10", "nvidiactl", "nvidia-uvm"}));
  EXPECT_EQ(names_for("bb"), (std::set<std::string>{"nvidia1", "nvidiactl", "nvidia-uvm"}));
  const std::set<std::string> all{"nvidia1", "nvidia10", "nvidiactl", "nvidia-uvm", "kfd"};
  EXPECT_EQ(access_to_card("bb", root).setting, "CUDA_VISIBLE_DEVICES=GPU-b-b");
  EXPECT_EQ(access_to_all_gpus(root).device_files.size(), all.size());
  EXPECT_EQ(names_for("dd"), all) << "the driver does not list a MIG instance";
  EXPECT_EQ(access_to_card("dd", root).setting, std::nullopt);
  EXPECT_EQ(names_for("cc"), all) << "a container has given this card's file another number";
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace tunefarm::test
