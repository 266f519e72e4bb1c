#pragma once

#include <fstream>

#include "tests/support/stocked.h"

namespace tunefarm::test {

// A lab whose tests do things to the files of the private store.
class StoreFolder : public Stocked {
 protected:
  static constexpr const char* kLogFile = "tunefarm/redis/appendonlydir/appendonly.aof.1.incr.aof";

  // A real kernel's campaign, an imported recording and a replayed one.
  static void stock(const Words& store = {}) {
    succeed(tune_scale() + store);
    succeed(Words{"import", "k40.json", "--name", "recorded"} + store);
    replay("a100.json", Words{"--budget", "30"} + store);
  }

  // Together these show every profile, source and trial.
  static std::vector<Words> questions() {
    return {{"profiles", "--json"},
            {"export"},
            {"export", "scale", "--format", "csv"},
            {"export", "toy", "--format", "csv"},
            {"export", "recorded", "--format", "csv"}};
  }
  static std::vector<std::string> all_answers(const Words& store = {}) {
    std::vector<std::string> all;
    for (const Words& question : questions()) all.push_back(succeed(question + store).out);
    return all;
  }

  // The bytes of each file below the folder.
  static Files files_in(const std::filesystem::path& folder) {
    Files files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file()) files[entry.path().lexically_relative(folder)] = bytes_of(entry.path());
    }
    return files;
  }

  static void copy_folder(const std::string& from, const std::string& to) {
    std::filesystem::remove_all(to);
    ASSERT_EQ(Child({"cp", {"cp", "-a", from, to}}).wait_for_end(), 0);
  }

  static void change_byte(const std::filesystem::path& path, size_t at, char mask) {
    const char changed = static_cast<char>(bytes_of(path).at(at) ^ mask);
    std::fstream(path, std::ios::in | std::ios::out | std::ios::binary)
        .seekp(static_cast<std::streamoff>(at))
        .put(changed);
  }
};

}  // namespace tunefarm::test
