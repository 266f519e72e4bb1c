#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/store_access.h"

// Each command returns its exit code, or throws: InputError for 2, anything else for 1.
namespace tunefarm::cli {

int run_devices(bool json);

struct SpaceFlags {
  std::string problem;
  std::vector<std::string> sizes;
  std::string device;
  bool json = false;
};
int run_space(const SpaceFlags& flags);

struct TuneFlags {
  std::string problem;
  std::vector<std::string> devices;
  std::vector<std::string> sizes;
  std::string strategy = "auto";
  std::optional<uint64_t> budget;
  std::optional<uint64_t> patience;
  std::string time;
  std::string model;
  double replay_delay = 0;
  bool no_warm_start = false;
  uint64_t seed = 0;
  uint32_t window = 8;
  uint32_t workers = 1;
  std::string timeout = "10s";
  std::string compile_timeout = "60s";
  bool fresh = false;
  bool no_verify = false;
  bool json = false;
  StoreFlags store;
};
int run_tune(const TuneFlags& flags);

struct BestFlags {
  std::string name;
  std::string device;
  std::string vendor;
  std::string type;
  std::string generation;
  std::string model;
  std::vector<std::string> sizes;
  bool json = false;
  StoreFlags store;
};
int run_best(const BestFlags& flags);

struct ImportFlags {
  std::vector<std::string> files;
  std::vector<std::string> sizes;
  std::string model;
  std::string name;
  bool json = false;
  StoreFlags store;
};
int run_import(const ImportFlags& flags);

struct ExportFlags {
  std::string name;
  std::string format;
  std::string output;
  std::string device;
  std::string model;
  std::string backend;
  std::string campaign;
  std::vector<std::string> sizes;
  StoreFlags store;
};
int run_export(const ExportFlags& flags);

}  // namespace tunefarm::cli
