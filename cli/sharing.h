#pragma once

#include "cli/store_access.h"

// The commands that share a result. They return and throw as in commands.h.
namespace tunefarm::cli {

struct ReportFlags {
  std::string campaign;
  std::string output;
  bool json = false;
  StoreFlags store;
};
int run_report(const ReportFlags& flags);

struct CompareFlags {
  std::string before;
  std::string after;
  double threshold_percent = 5;
  bool races = false;
  std::vector<std::string> devices;
  std::string timeout = "10s";
  std::string compile_timeout = "60s";
  bool allows_commands = false;
  bool json = false;
  StoreFlags store;
};
int run_compare(const CompareFlags& flags);

}  // namespace tunefarm::cli
