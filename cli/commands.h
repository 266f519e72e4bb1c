#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/store_access.h"
#include "common/backend_traits.h"

// Each command returns its exit code or throws. InputError gives exit code 2, and any other error gives 1.
namespace tunefarm::cli {

int run_devices(bool json);

struct ProbeFlags {
  std::string device = default_backend().name;
  std::string output;
  bool json = false;
  StoreFlags store;
};
int run_probe(const ProbeFlags& flags);

struct DeviceFileFlags {
  std::vector<std::string> sources;
  std::string model;
  std::string format = "toml";
  std::string output;
};
int run_device_file(const DeviceFileFlags& flags);

struct ExplainFlags {
  std::string subject;
  std::string device;
  std::vector<std::string> sizes;
  std::vector<std::string> settings;
  bool json = false;
  StoreFlags store;
};
int run_explain(const ExplainFlags& flags);

struct LayoutFlags {
  std::string shape;
  std::string device = "sim:tpu-v4";
  uint32_t tile_rows = 0;  // 0 means the element type's default
  bool json = false;
};
int run_layout(const LayoutFlags& flags);

// The flags that generate a problem from a statement, in place of a PROBLEM argument.
struct StatementFlags {
  std::string text;
  std::vector<std::string> shapes;
  std::string precision;
  std::string name;
  bool padded = false;
};

struct GenerateFlags {
  std::string problem;
  StatementFlags statement;
  std::vector<std::string> sizes;
  std::string device;
  std::string output;
  bool list = false;
  bool json = false;
};
int run_generate(const GenerateFlags& flags);

struct SpaceFlags {
  std::string problem;
  StatementFlags statement;
  std::vector<std::string> sizes;
  std::string device;
  bool json = false;
};
int run_space(const SpaceFlags& flags);

struct CheckFlags {
  std::string problem;
  StatementFlags statement;
  std::vector<std::string> sizes;
  std::vector<std::string> architectures;
  std::vector<std::string> devices;
  uint64_t sample = 20;
  bool all = false;
  uint64_t seed = 0;
  std::optional<uint32_t> compilers;
  std::string compile_timeout = "60s";
  bool json = false;
  StoreFlags store;
};
int run_check(const CheckFlags& flags);

struct MethodFlags {
  std::string objective;
  std::string cache;
  bool keeps_entry_layouts = false;
  bool allows_fp16_accumulation = false;
};

struct TuneFlags {
  std::string problem;
  StatementFlags statement;
  std::vector<std::string> devices;
  std::vector<std::string> sizes;
  std::string strategy = "auto";
  std::optional<uint64_t> budget;
  std::optional<uint64_t> patience;
  std::string time;
  std::string model;
  double replay_delay = 0;
  std::string replay_noise;
  uint64_t memory_limit = 0;
  bool no_warm_start = false;
  uint64_t seed = 0;
  uint32_t window = 8;
  uint32_t workers = 0;  // 0 chooses a number that suits the device
  std::optional<uint32_t> compilers;
  MethodFlags method;
  std::string timeout = "10s";
  std::string compile_timeout = "60s";
  std::string calls;
  std::optional<uint32_t> portfolio;
  std::string output;
  std::string origin;  // recorded instead of the path of a temporary, program-written problem file
  bool recheck = false;
  bool fresh = false;
  bool no_verify = false;
  bool allows_commands = false;
  bool profile = false;
  bool progress_as_json = false;
  bool json = false;
  StoreFlags store;
};
int run_tune(const TuneFlags& flags);

struct SubmitFlags {
  TuneFlags tune;
  std::vector<std::string> vendors;
  std::vector<std::string> types;
  std::vector<std::string> generations;
  std::vector<std::string> models;
  std::optional<int> priority;
  bool wait = false;
  bool follow = false;
  std::string deadline;
};
int run_submit(const SubmitFlags& flags);

struct CoordinatorFlags {
  std::string listen;
  std::string advertise;
  std::optional<std::string> http;
  std::vector<std::string> http_hosts;
  std::string http_token_file;
  StoreFlags store;
};
int run_coordinator(const CoordinatorFlags& flags);

struct WorkerFlags {
  std::vector<std::string> devices;
  std::string model;
  double replay_delay = 0;
  std::string replay_noise;
  uint64_t memory_limit = 0;
  uint32_t workers = 1;
  std::optional<uint32_t> compilers;
  std::string name;
  std::string drain_timeout = "60s";
  std::string exit_when_idle;
  std::string health_file;
  bool allows_commands = false;
  std::string team;
  std::string device_class;
  std::string reference_folder;
  StoreFlags store;
};
int run_worker(const WorkerFlags& flags);

// The flags of status, pause, resume and cancel.
struct CampaignFlags {
  std::string campaign;
  bool watch = false;
  bool json = false;
  StoreFlags store;
};
int run_status(const CampaignFlags& flags);
int run_control(const CampaignFlags& flags, wire::ToCoordinator::Control::Action action);

// The flags of invite, revoke and members.
struct MemberFlags {
  std::string name;
  std::string role;
  std::vector<std::string> addresses;
  std::string output;
  bool json = false;
  StoreFlags store;
};
int run_invite(const MemberFlags& flags);
int run_revoke(const MemberFlags& flags);
int run_members(const MemberFlags& flags);

struct ReproduceFlags {
  std::string trial;
  std::string output;
  bool json = false;
  StoreFlags store;
};
int run_reproduce(const ReproduceFlags& flags);

// The flags that name one of this machine's devices, or describe a device. As a filter, they may give any
// part of a description.
struct DeviceFlags {
  std::string device;
  std::string vendor;
  std::string type;
  std::string generation;
  std::string model;
};

struct BestFlags {
  std::string name;
  DeviceFlags device;
  std::vector<std::string> sizes;
  std::vector<std::string> limits;
  MethodFlags method;
  bool portfolio = false;
  bool explain = false;
  bool json = false;
  StoreFlags store;
};
int run_best(const BestFlags& flags);

// The flags of pin and unpin.
struct PinFlags {
  std::string name;
  DeviceFlags device;
  std::vector<std::string> sizes;
  std::vector<std::string> settings;
  bool all_sizes = false;
  bool json = false;
  StoreFlags store;
};
int run_pin(const PinFlags& flags);
int run_unpin(const PinFlags& flags);

struct ProfilesFlags {
  std::string name;
  DeviceFlags device;
  std::string backend;
  std::vector<std::string> sizes;
  bool stale = false;
  bool history = false;
  bool json = false;
  StoreFlags store;
};
int run_profiles(const ProfilesFlags& flags);

struct ImportFlags {
  bool take_source = false;
  std::vector<std::string> files;
  std::vector<std::string> sizes;
  std::string model;
  std::string name;
  bool json = false;
  StoreFlags store;
};
int run_import(const ImportFlags& flags);

struct ExportFlags {
  std::vector<std::string> names;
  std::string format;
  std::string output;
  DeviceFlags device;
  std::string backend;
  std::string campaign;
  std::vector<std::string> sizes;
  StoreFlags store;
};
int run_export(const ExportFlags& flags);

}  // namespace tunefarm::cli
