#include "simulator/accel_sim.h"

#include <fmt/format.h>

#include <cmath>
#include <filesystem>
#include <optional>

#include "common/text.h"
#include "problem/files.h"

namespace tunefarm::sim {
namespace {

constexpr const char* kTensorOption = "-trace_opcode_latency_initiation_spec_op_3";
constexpr const char* kWmmaRate = "wmma PTX issue bandwidth";
constexpr const char* kHmmaRate = "hmma SASS issue bandwidth";
constexpr const char* kHmmaLatency = "hmma latency";
const std::string kOfFp16 = " with FP16 accumulation";

// The "-option value" and "label = value(unit)" lines of Accel-Sim's files, by option or label.
class Settings {
 public:
  // Adds a file's lines, which replace earlier ones with the same key. Throws InputError if it has no option.
  void read(const std::string& path) {
    if (std::error_code unreadable; std::filesystem::is_directory(path, unreadable))
      throw InputError(Place{path}, "it is a folder; name the files in it");
    ProblemFiles files = ProblemFiles::on_disk(path);
    const std::string_view text =
        read_text(*files.get(files.main(), {path}, kMaxTextFileBytes).contents, {path});

    size_t options = 0;
    bool is_tuner_output = false;
    std::string suffix;
    Place place{path};
    for (std::string_view line : split(text, '\n')) {
      ++place.line;
      line = trimmed(line.substr(0, line.find('#')));
      if (line.starts_with("running ./")) is_tuner_output = true;
      // The tuner prints the same labels for both accumulator types, so those for FP16 get a suffix.
      if (line.starts_with("running ./") || line.starts_with("FP16 operand"))
        suffix = line.starts_with("FP16 operand, FP16") ? kOfFp16 : "";

      const bool is_option = line.starts_with('-');
      const size_t end = std::min(line.find_first_of(is_option ? " \t=" : "="), line.size());
      if (!is_option && end == line.size()) continue;
      std::string_view value = trimmed(line.substr(end));
      if (value.starts_with('=')) value = trimmed(value.substr(1));
      entries_[std::string(trimmed(line.substr(0, end))) + (is_option ? "" : suffix)] = {
          std::string(value), place, is_tuner_output ? Origin::kMeasured : Origin::kPublished};
      options += is_option ? 1 : 0;
    }

    if (options == 0)
      throw InputError(Place{path}, "it has no line of the form \"-option value\", as Accel-Sim's files do");
  }

  struct Entry {
    std::string value;
    Place place;
    Origin origin;
  };
  [[nodiscard]] const Entry* find(const std::string& key) const {
    const auto found = entries_.find(key);
    return found != entries_.end() ? &found->second : nullptr;
  }

  // Returns one field of a value whose fields are separated by commas or colons, or nullopt if the key is
  // absent. Throws InputError if the field is missing or not a number.
  [[nodiscard]] std::optional<double> number(const std::string& key, size_t field = 0) const {
    const Entry* entry = find(key);
    if (entry == nullptr) return std::nullopt;
    std::string value = entry->value.substr(0, entry->value.find('('));
    std::ranges::replace(value, ':', ',');
    const std::vector<std::string_view> fields = split(value, ',');
    const std::optional<double> found =
        field < fields.size() ? parse_number<double>(trimmed(fields[field])) : std::nullopt;
    if (!found)
      throw InputError(entry->place, fmt::format("field {} of {} is no number: '{}'", field + 1, key,
                                                 printable(entry->value)));
    return found;
  }

 private:
  std::map<std::string, Entry> entries_;
};

// Copies settings into a GPU's parameters. The take_* methods run in order, as each uses earlier results.
class Importer {
 public:
  Importer(const Settings& settings, Gpu& gpu) : settings_(settings), gpu_(gpu) {}

  // Imports the parameters of the compute units.
  void take_unit() {
    take(&Gpu::units, "-gpgpu_n_clusters", 0, settings_.number("-gpgpu_n_cores_per_cluster").value_or(1));
    take(&Gpu::clock_mhz, "-gpgpu_clock_domains");
    take(&Gpu::unit_items, "-gpgpu_shader_core_pipeline");
    take(&Gpu::warp, "-gpgpu_shader_core_pipeline", 1);
    take(&Gpu::unit_groups, "-gpgpu_shader_cta");
    take(&Gpu::unit_registers, "-gpgpu_shader_registers");
    take(&Gpu::issue_rate, "-gpgpu_num_sched_per_core");
    take(&Gpu::arithmetic_latency, "-ptx_opcode_latency_fp");
    take(&Gpu::launch_us, "-gpgpu_kernel_launch_latency", 0, 1 / gpu_.clock_mhz);

    take_lanes(&Gpu::float_lanes, "sp", "-ptx_opcode_initiation_fp");
    take_lanes(&Gpu::double_lanes, "dp", "-ptx_opcode_initiation_dp");
    take_lanes(&Gpu::integer_lanes, "int", "-ptx_opcode_initiation_int");
    take_lanes(&Gpu::special_lanes, "sfu", "-ptx_opcode_initiation_sfu");

    take(&Gpu::unit_local_bytes, "-gpgpu_shmem_size");
    take(&Gpu::group_local_bytes, "-gpgpu_shmem_per_block");
    take(&Gpu::banks, "-gpgpu_shmem_num_banks");
    take(&Gpu::local_latency, "-gpgpu_smem_latency");

    gpu_.group_items = std::min(gpu_.group_items, gpu_.unit_items);
    gpu_.group_local_bytes = std::min(gpu_.group_local_bytes, gpu_.unit_local_bytes);
  }

  // Imports the parameters of the caches, the DRAM and the partition hash.
  void take_memory() {
    take(&Gpu::partitions, "-gpgpu_n_mem");
    take_cache(&Gpu::l1_bytes, "-gpgpu_cache:dl1", 1);
    // If L1 shares its storage with local memory, the option above gives only its minimum size.
    take(&Gpu::l1_bytes, "-gpgpu_unified_l1d_size", 0, 1024, -gpu_.group_local_bytes);
    take_cache(&Gpu::l2_bytes, "-gpgpu_cache:dl2",
               gpu_.partitions * settings_.number("-gpgpu_n_sub_partition_per_mchannel").value_or(1));
    if (gpu_.l2_gbps == 0) gpu_.l2_gbps = 2 * gpu_.memory_gbps;

    take(&Gpu::l1_latency, "-gpgpu_l1_latency");
    // Each option gives the latency that its level adds to the level before.
    take(&Gpu::l2_latency, "-gpgpu_l2_rop_latency", 0, 1, gpu_.l1_latency);
    take(&Gpu::memory_latency, "-dram_latency", 0, 1, gpu_.l2_latency);

    const std::optional<double> mhz = settings_.number("-gpgpu_clock_domains", 3);
    const std::optional<double> transfers = settings_.number("-dram_data_command_freq_ratio");
    const double chips = gpu_.partitions * settings_.number("-gpgpu_n_mem_per_ctrlr").value_or(1);
    if (mhz && transfers)
      take(&Gpu::memory_gbps, "-gpgpu_dram_buswidth", 0, chips * *transfers * *mhz / 1000);

    const char* indexing = "-gpgpu_memory_partition_indexing";
    if (const std::optional<double> kind = settings_.number(indexing)) {
      gpu_.hash = *kind == 0 ? AddressHash::kNone : (*kind == 1 ? AddressHash::kXor : AddressHash::kMix);
      gpu_.origins["hash"] = settings_.find(indexing)->origin;
      // Accel-Sim's XOR hash uses the address bits just above those that select the partition.
      const int bits = static_cast<int>(std::ceil(std::log2(std::max(gpu_.partitions, 2.0))));
      gpu_.hash_masks.clear();
      for (int bit = 0; *kind == 1 && bit < bits; ++bit)
        gpu_.hash_masks.push_back(static_cast<uint64_t>(gpu_.partition_bytes) << (bits + bit));
    }
  }

  // Imports the parameters of the tensor cores. The options cover only FP32 accumulation. The FP16 values are
  // scaled from them, unless the tuner's output has measurements.
  void take_tensor_cores() {
    take(&Gpu::tensor_units, "-gpgpu_num_tensor_core_units");
    if (settings_.number("-gpgpu_tensor_core_avail") == 0)
      take(&Gpu::tensor_units, "-gpgpu_tensor_core_avail");
    const double fp16_share =
        gpu_.tensor_fp32_initiation > 0 ? gpu_.tensor_fp16_initiation / gpu_.tensor_fp32_initiation : 1;
    take(&Gpu::tensor_fp32_latency, kTensorOption, 0);
    take(&Gpu::tensor_fp32_initiation, kTensorOption, 1);
    gpu_.tensor_fp16_latency = fp16_share * gpu_.tensor_fp32_latency;
    gpu_.tensor_fp16_initiation = fp16_share * gpu_.tensor_fp32_initiation;

    const std::optional<double> wmma = settings_.number(kWmmaRate + kOfFp16);
    const std::optional<double> hmma = settings_.number(kHmmaRate + kOfFp16);
    if (!wmma || !hmma) return;
    constexpr double kFmasOfAWmma = 4096;
    const Place& place = settings_.find(kWmmaRate + kOfFp16)->place;
    const double hmmas = std::round(*hmma / *wmma);
    const double initiation = gpu_.warp * gpu_.tensor_units / std::exp2(std::ceil(std::log2(*wmma))) / hmmas;
    gpu_.set(&Gpu::tensor_fmas, kFmasOfAWmma / hmmas, Origin::kMeasured, place);
    gpu_.set(&Gpu::tensor_fp16_initiation, initiation, Origin::kMeasured, place);
    gpu_.set(&Gpu::tensor_fp16_latency,
             std::max(initiation, std::floor(settings_.number(kHmmaLatency + kOfFp16).value_or(0))),
             Origin::kMeasured, place);
  }

 private:
  // Sets a parameter to the key's field * factor + added, rounded to three decimals. Does nothing if the key
  // is absent.
  void take(double Gpu::*member, const std::string& key, size_t field = 0, double factor = 1,
            double added = 0) {
    constexpr double kPlaces = 1000;
    if (const Settings::Entry* entry = settings_.find(key)) {
      gpu_.set(member, std::round((*settings_.number(key, field) * factor + added) * kPlaces) / kPlaces,
               entry->origin, entry->place);
    }
  }

  // Sets a pipe's lanes to its number of units times the warp size, divided by its initiation interval.
  void take_lanes(double Gpu::*member, const std::string& pipe, const char* ptx_option) {
    std::optional<double> initiation = settings_.number("-trace_opcode_latency_initiation_" + pipe, 1);
    if (!initiation) initiation = settings_.number(ptx_option);
    if (initiation) take(member, "-gpgpu_num_" + pipe + "_units", 0, gpu_.warp / *initiation);
  }

  // Sets a cache's size to that of `copies` caches with the key's geometry. "S:32:128:24,..." means 32 sets
  // of 24 lines of 128 bytes. Older files lack the letter.
  void take_cache(double Gpu::*member, const std::string& key, double copies) {
    const Settings::Entry* entry = settings_.find(key);
    if (entry == nullptr) return;
    if (entry->value == "none") return gpu_.set(member, 0, entry->origin, entry->place);
    const size_t first = entry->value.starts_with('S') || entry->value.starts_with('N') ? 1 : 0;
    take(member, key, first, copies * *settings_.number(key, first + 1) * *settings_.number(key, first + 2));
  }

  const Settings& settings_;
  Gpu& gpu_;
};

// Identifies the device that the settings describe. Throws InputError if they lack its compute capability or
// its number of clusters.
Descriptor identity_in(const Settings& settings, const std::string& path, std::optional<std::string> model) {
  if (const Settings::Entry* name = settings.find("Device Name"); name != nullptr && !model)
    model = unless_empty(name->value);
  if (!model) model = std::filesystem::absolute(path).lexically_normal().parent_path().filename().string();
  const std::optional<double> major = settings.number("-gpgpu_compute_capability_major");
  const std::optional<double> units = settings.number("-gpgpu_n_clusters");
  if (!major || !units) {
    throw InputError(Place{path},
                     fmt::format("no file gives {}; name the gpgpusim.config too",
                                 major ? "-gpgpu_n_clusters" : "-gpgpu_compute_capability_major"));
  }
  const auto whole = [](double number) { return number >= 0 && number < 1e6 ? static_cast<int>(number) : 0; };
  const int minor = whole(settings.number("-gpgpu_compute_capability_minor").value_or(0));
  Descriptor device = identify(
      {.vendor = "NVIDIA", .name = *model, .type = "gpu", .compute_capability = {{whole(*major), minor}}});
  device.limits.compute_units = whole(*units);
  return device;
}

}  // namespace

Gpu import_accel_sim(const std::vector<std::string>& paths, const std::optional<std::string>& model) {
  Settings settings;
  for (const std::string& path : paths) settings.read(path);
  const Descriptor device = identity_in(settings, paths.at(0), model);
  Gpu gpu = assumed_gpu(device);
  Importer importer(settings, gpu);
  importer.take_unit();
  importer.take_memory();
  importer.take_tensor_cores();
  // The round trip through TOML checks that the values are consistent with each other.
  return parse_gpu(to_toml(gpu), paths[0]);
}

std::string tensor_lines(const Gpu& gpu) {
  if (gpu.tensor_units == 0) throw InputError(printable(gpu.model) + " has no tensor cores");
  const auto cycles = [](double exact) { return std::max(1L, std::lround(exact)); };
  const std::string pair =
      fmt::format("{},{}", cycles(gpu.tensor_fp32_latency), cycles(gpu.tensor_fp32_initiation));
  return fmt::format(
      "-trace_opcode_latency_initiation_tensor {1}\n-specialized_unit_3 1,{2},{3},4,4,TENSOR\n{0} {1}\n"
      "# With FP16 accumulation:\n# {0} {4},{5}\n",
      kTensorOption, pair, gpu.tensor_units, cycles(gpu.tensor_fp32_latency), cycles(gpu.tensor_fp16_latency),
      cycles(gpu.tensor_fp16_initiation));
}

}  // namespace tunefarm::sim
