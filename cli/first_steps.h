#pragma once

#include "cli/store_access.h"

// The commands that help a newcomer. They return and throw as in commands.h.
namespace tunefarm::cli {

struct InitFlags {
  std::string source;
  std::string kernel;
  std::string output;
  bool json = false;
};
int run_init(const InitFlags& flags);

struct DoctorFlags {
  bool json = false;
  StoreFlags store;
};
int run_doctor(const DoctorFlags& flags);

}  // namespace tunefarm::cli
