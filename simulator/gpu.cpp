#include "simulator/gpu.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common/field.h"
#include "common/hash.h"
#include "common/text.h"

namespace tunefarm::sim {
namespace {

enum class Numbers : uint8_t { kAny, kWhole, kPowersOfTwo };
// A numeric key of a device file, with the inclusive range and the kind of numbers that it allows.
struct Key {
  const char* name;
  double Gpu::*member;
  double minimum;
  double maximum;
  Numbers numbers = Numbers::kWhole;
};

constexpr double kMebi = 1 << 20;
constexpr auto kKeys = std::to_array<Key>({
    {"units", &Gpu::units, 1, 1024},
    {"clock_mhz", &Gpu::clock_mhz, 1, 1e5, Numbers::kAny},
    {"warp", &Gpu::warp, 1, 64, Numbers::kPowersOfTwo},
    {"issue_rate", &Gpu::issue_rate, 0.001, 1024, Numbers::kAny},
    {"float_lanes", &Gpu::float_lanes, 0.001, 65536, Numbers::kAny},
    {"double_lanes", &Gpu::double_lanes, 0, 65536, Numbers::kAny},
    {"integer_lanes", &Gpu::integer_lanes, 0.001, 65536, Numbers::kAny},
    {"special_lanes", &Gpu::special_lanes, 0.001, 65536, Numbers::kAny},
    {"arithmetic_latency", &Gpu::arithmetic_latency, 1, 1e4, Numbers::kAny},
    {"group_items", &Gpu::group_items, 1, 8192},
    {"group_local_bytes", &Gpu::group_local_bytes, 0, 64 * kMebi},
    {"item_registers", &Gpu::item_registers, 16, 65536},
    {"unit_items", &Gpu::unit_items, 1, 8192},
    {"unit_groups", &Gpu::unit_groups, 1, 64},
    {"unit_local_bytes", &Gpu::unit_local_bytes, 0, 64 * kMebi},
    {"unit_registers", &Gpu::unit_registers, 1024, 16 * kMebi},
    {"launch_us", &Gpu::launch_us, 0.001, 1e5, Numbers::kAny},
    {"group_cycles", &Gpu::group_cycles, 0, 1e6, Numbers::kAny},
    {"access_lanes", &Gpu::access_lanes, 1, 64, Numbers::kPowersOfTwo},
    {"access_cycles", &Gpu::access_cycles, 0.01, 1024, Numbers::kAny},
    {"banks", &Gpu::banks, 1, 256},
    {"bank_bytes", &Gpu::bank_bytes, 1, 64, Numbers::kPowersOfTwo},
    {"local_latency", &Gpu::local_latency, 1, 1e5, Numbers::kAny},
    {"sector_bytes", &Gpu::sector_bytes, 32, 128, Numbers::kPowersOfTwo},
    {"link_bytes", &Gpu::link_bytes, 0.1, 4096, Numbers::kAny},
    {"l1_bytes", &Gpu::l1_bytes, 0, 4 * kMebi},
    {"l1_latency", &Gpu::l1_latency, 0, 1e5, Numbers::kAny},
    {"l2_bytes", &Gpu::l2_bytes, 0, 1024 * kMebi},
    {"l2_gbps", &Gpu::l2_gbps, 0, 1e7, Numbers::kAny},
    {"l2_latency", &Gpu::l2_latency, 0, 1e5, Numbers::kAny},
    {"atomic_cycles", &Gpu::atomic_cycles, 0, 1e5, Numbers::kAny},
    {"memory_mib", &Gpu::memory_mib, 1, 16 * kMebi},
    {"memory_gbps", &Gpu::memory_gbps, 0.01, 1e7, Numbers::kAny},
    {"memory_efficiency", &Gpu::memory_efficiency, 0.01, 1, Numbers::kAny},
    {"memory_latency", &Gpu::memory_latency, 1, 1e5, Numbers::kAny},
    {"partitions", &Gpu::partitions, 1, 512},
    {"partition_bytes", &Gpu::partition_bytes, 128, kMebi, Numbers::kPowersOfTwo},
    {"partition_queue", &Gpu::partition_queue, 1, 4096},
    {"row_bytes", &Gpu::row_bytes, 128, kMebi, Numbers::kPowersOfTwo},
    {"open_rows", &Gpu::open_rows, 1, 256},
    {"row_ns", &Gpu::row_ns, 0, 1e4, Numbers::kAny},
    {"tensor_units", &Gpu::tensor_units, 0, 64},
    {"tensor_fmas", &Gpu::tensor_fmas, 0, kMebi},
    {"tensor_fp32_latency", &Gpu::tensor_fp32_latency, 0, 1e6, Numbers::kAny},
    {"tensor_fp32_initiation", &Gpu::tensor_fp32_initiation, 0, 1e6, Numbers::kAny},
    {"tensor_fp16_latency", &Gpu::tensor_fp16_latency, 0, 1e6, Numbers::kAny},
    {"tensor_fp16_initiation", &Gpu::tensor_fp16_initiation, 0, 1e6, Numbers::kAny},
});

const std::vector<std::string> kOriginNames{"published", "measured", "fitted", "assumed"};
const std::vector<std::string> kCoalescingNames{"strict", "segments", "lines", "sectors"};
const std::vector<std::string> kHashNames{"none", "xor", "mix"};

// Returns every parameter's key, with its value as TOML text.
std::vector<std::pair<std::string, std::string>> values_of(const Gpu& gpu) {
  std::vector<std::pair<std::string, std::string>> values;
  values.reserve(kKeys.size() + 3);
  for (const Key& key : kKeys) values.emplace_back(key.name, fmt::format("{}", gpu.*key.member));
  values.emplace_back("coalescing", '"' + kCoalescingNames[static_cast<size_t>(gpu.coalescing)] + '"');
  values.emplace_back("hash", '"' + kHashNames[static_cast<size_t>(gpu.hash)] + '"');
  values.emplace_back("hash_masks", fmt::format("[{:#x}]", fmt::join(gpu.hash_masks, ", ")));
  return values;
}

// Sets the parameter that `field` names, which must be a known key. Throws InputError for an invalid value.
void read_value(const Field& field, Origin origin, Gpu& gpu) {
  constexpr size_t kMaxMasks = 16;
  gpu.origins[field.key()] = origin;
  if (field.key() == "coalescing") {
    gpu.coalescing = static_cast<Coalescing>(field.choice("coalescing", kCoalescingNames));
  } else if (field.key() == "hash") {
    gpu.hash = static_cast<AddressHash>(field.choice("hash", kHashNames));
  } else if (field.key() == "hash_masks") {
    if (field.elements().size() > kMaxMasks)
      field.fail(fmt::format("a hash has at most {} masks", kMaxMasks));
    gpu.hash_masks.clear();
    for (const Field& mask : field.elements()) {
      if (!mask.scalar().is_integer()) mask.wrong_type("whole numbers");
      gpu.hash_masks.push_back(static_cast<uint64_t>(mask.scalar().integer()));
    }
  } else {
    if (field.scalar().kind() == Value::Kind::kBoolean || !field.scalar().is_number())
      field.wrong_type("a number");
    gpu.set(std::ranges::find(kKeys, field.key(), &Key::name)->member, field.scalar().number(), origin,
            field.place());
  }
}

// Reads the model, vendor, generation and type. A missing vendor or generation is that of the base device, or
// else is inferred from the model's name.
void read_identity(const Field& file, Gpu& gpu) {
  const Field& model = file.get("model");
  if (trimmed(model.text()).empty()) model.fail("the model has no name");
  gpu.model = model.text();
  const Descriptor named = identify_by_name(gpu.model);
  const auto read = [&](const char* key, std::string& value, const std::string& by_name) {
    const Field* field = file.find(key);
    value = field != nullptr ? lower_case(field->text()) : (value.empty() ? by_name : value);
  };
  read("vendor", gpu.vendor, named.vendor);
  read("generation", gpu.generation, named.generation);
  const std::vector<std::string> types{"gpu", "cpu", "accelerator"};
  if (const Field* type = file.find("type")) gpu.type = types[type->choice("type", types)];
}

// Throws InputError if the parameters contradict each other.
void check_together(const Gpu& gpu, const Place& place) {
  const auto require = [&](bool holds, const char* cause) {
    if (!holds) throw InputError(place, cause);
  };
  require(gpu.group_items <= gpu.unit_items, "group_items is above unit_items");
  require(gpu.group_local_bytes <= gpu.unit_local_bytes, "group_local_bytes is above unit_local_bytes");
  require(gpu.access_lanes <= gpu.warp, "access_lanes is above warp");
  require(gpu.l2_bytes == 0 || gpu.l2_gbps > 0, "with l2_bytes, l2_gbps must be above 0");
  require(gpu.hash != AddressHash::kXor || !gpu.hash_masks.empty(), "the hash \"xor\" needs hash_masks");
}

}  // namespace

void Gpu::set(double Gpu::*member, double value, Origin origin, const Place& place) {
  const Key& key = *std::ranges::find(kKeys, member, &Key::member);
  const bool fits =
      value >= key.minimum && value <= key.maximum &&
      (key.numbers == Numbers::kAny || value == std::floor(value)) &&
      (key.numbers != Numbers::kPowersOfTwo || std::has_single_bit(static_cast<uint64_t>(value)));
  if (!fits) {
    constexpr std::array kKinds{"a number", "a whole number", "a power of two"};
    throw InputError(
        place, fmt::format("{} must be {} from {} to {}, not {}", key.name,
                           kKinds.at(static_cast<size_t>(key.numbers)), key.minimum, key.maximum, value));
  }
  this->*member = value;
  origins[key.name] = origin;
}

Gpu Gpu::as_assumption_for(const Descriptor& device) const {
  Gpu other = *this;
  std::tie(other.model, other.vendor, other.type, other.generation) =
      std::tie(device.model, device.vendor, device.type, device.generation);
  for (auto& entry : other.origins) entry.second = Origin::kAssumed;
  return other;
}

Descriptor Gpu::descriptor() const {
  constexpr int64_t kMaxItemsInZ = 64;
  Hasher hasher;
  for (const auto& entry : values_of(*this)) hasher.add(entry.second);
  const auto items = static_cast<int64_t>(group_items);

  // Only a GPU with tensor cores has its parameters in its descriptor.
  Figures figures;
  if (tensor_units * tensor_fmas * tensor_fp32_initiation > 0) {
    for (const Key& key : kKeys) figures[key.name] = this->*key.member;
  }

  return {vendor,
          type,
          generation,
          model,
          kSimBackend,
          fmt::format("model {}, device file {:.8}", kSimulationVersion, hasher.hex()),
          {.max_group_size = items,
           .max_group_size_x = items,
           .max_group_size_y = items,
           .max_group_size_z = vendor == "nvidia" ? std::min(items, kMaxItemsInZ) : items,
           .local_memory = static_cast<int64_t>(group_local_bytes),
           .max_buffer = static_cast<int64_t>(memory_mib * kMebi),
           .compute_units = static_cast<int64_t>(units),
           .vector_width = 1,
           .has_float64 = double_lanes > 0 ? 1 : 0},
          std::move(figures)};
}

Gpu parse_gpu(const std::string& text, const std::string& file) {
  const Field document = Field::parse(text, file);
  std::vector<std::string> keys;
  for (const auto& entry : values_of({})) keys.push_back(entry.first);
  std::vector<std::string> outer = keys;
  outer.insert(outer.end(), {"model", "vendor", "type", "generation", "base"});
  outer.insert(outer.end(), kOriginNames.begin(), kOriginNames.end());
  document.allow_only(outer);

  Gpu gpu;
  if (const Field* base = document.find("base")) {
    const Gpu like = find_gpu(built_in_gpus()[base->choice("built-in device", built_in_gpus())]);
    gpu = like.as_assumption_for(like.descriptor());
  }
  read_identity(document, gpu);

  // A key takes its origin from the table that it is in. One outside any table counts as assumed.
  std::map<std::string, int> lines;
  const auto read = [&](const Field& field, Origin origin) {
    if (const auto [first, is_new] = lines.try_emplace(field.key(), field.place().line.value_or(0)); !is_new)
      field.fail(fmt::format("'{}' is also given at line {}", field.key(), first->second));
    read_value(field, origin, gpu);
  };
  for (const Field& member : document.members()) {
    const auto origin = std::ranges::find(kOriginNames, member.key());
    if (std::ranges::count(keys, member.key()) > 0) read(member, Origin::kAssumed);
    if (origin == kOriginNames.end()) continue;
    member.allow_only(keys);
    for (const Field& field : member.members())
      read(field, static_cast<Origin>(origin - kOriginNames.begin()));
  }

  // Every key must have a value by now, from the file or from its base.
  std::erase_if(keys, [&](const std::string& key) { return gpu.origins.contains(key); });
  if (!keys.empty()) {
    throw InputError(
        Place{file},
        fmt::format("it lacks '{}'{}; base = \"v100\" would take the rest from that device", keys[0],
                    keys.size() > 1 ? fmt::format(" and {} more", keys.size() - 1) : ""));
  }
  check_together(gpu, Place{file});
  return gpu;
}

std::string to_toml(const Gpu& gpu) {
  const auto quoted = [](const std::string& text) {
    return nlohmann::json(printable(text)).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  };
  std::string text = fmt::format("model = {}\nvendor = {}\ntype = {}\ngeneration = {}\n", quoted(gpu.model),
                                 quoted(gpu.vendor), quoted(gpu.type), quoted(gpu.generation));
  for (size_t origin = 0; origin < kOriginNames.size(); ++origin) {
    std::string table;
    for (const auto& [key, value] : values_of(gpu)) {
      if (gpu.origins.at(key) == static_cast<Origin>(origin)) table += fmt::format("{} = {}\n", key, value);
    }
    if (!table.empty()) text += fmt::format("\n[{}]\n{}", kOriginNames[origin], table);
  }
  return text;
}

}  // namespace tunefarm::sim
