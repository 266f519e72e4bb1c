#include "kernels/generator/tensor_space.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/text.h"

namespace tunefarm::kernels {
namespace {

// The parameters that each family has, besides FAMILY, BUFFERS, SPLIT and BAND.
const std::map<std::string_view, std::string_view>& own_parameters() {
  static const std::map<std::string_view, std::string_view> by_family{
      {"tiled", "MS NV MB NB KL MIN_BLOCKS VW KS STAGE_A STAGE_B UNROLL WARP_N"},
      {"wmma", "MS NV MB NB KL MIN_BLOCKS"},
      {"mma", "MS NV MB NB KL MIN_BLOCKS"},
      {"wgmma", "CONSUMERS SLABS BN CLUSTER PIECES"}};
  return by_family;
}

bool has_parameter(std::string_view family, std::string_view name) {
  return std::ranges::count(split(own_parameters().at(family), ' '), name) > 0;
}

Draft::Parameter& parameter_called(Draft::Space& space, std::string_view name) {
  return *std::ranges::find(space.parameters, name, &Draft::Parameter::name);
}

// Returns starts with tiles of 64 x 64, for products that have too few of those to fill the device. Each
// splits k into about as many parts as that takes.
std::vector<Draft::Start> starts_that_split(const std::string& settings, const PackWriter& writer) {
  constexpr int kMostParts = 16;
  const std::string tiles = fmt::format("{}ceil_div({}, 64) * ceil_div({}, 64)", writer.times_batches(),
                                        writer.extent(Axis::kRow), writer.extent(Axis::kColumn));
  std::vector<Draft::Start> starts;
  for (int parts = kMostParts; parts > 1; parts /= 2) {
    const std::string is_enough =
        parts < kMostParts ? fmt::format("device.compute_units // {} < ", 4 * parts) : "";
    starts.push_back({fmt::format("{}{} <= 2 * device.compute_units // {} and {} >= {}", is_enough, tiles,
                                  parts, writer.extent(Axis::kDepth), 256 * parts),
                      fmt::format("{} SPLIT={}", settings, parts)});
  }
  return starts;
}

}  // namespace

TensorFamilies::TensorFamilies(const Draft& draft, FactorTypes stored)
    : draft_(draft), multiplied_(stored), planes_(draft.float32_products == Float32Products::kSplit ? 3 : 1) {
  if (planes_ > 1) multiplied_ = {ElementType::kBfloat16, ElementType::kBfloat16};
}

std::string TensorFamilies::wmma_bytes() {
  return "max(2 * BUFFERS * (KL + 8) * (16 * (MB * MS + NB * NV) + 16), 1024 * MB * NB)";
}

std::string TensorFamilies::mma_bytes() const {
  return fmt::format("{} * BUFFERS * KL * 16 * (MB * MS + NB * NV)", planes_ * static_cast<int>(bytes()));
}

std::string TensorFamilies::wgmma_bytes() {
  return "BUFFERS * (128 * (64 * CONSUMERS * SLABS + BN) + 16) + 8192 * CONSUMERS * PIECES + 1024";
}

bool TensorFamilies::writes_float8() const {
  return std::ranges::any_of(draft_.steps, [&](const Step& step) {
    return step.kind == Step::Kind::kProduct && draft_.type_of(step.target.operand).bytes == 1;
  });
}

std::vector<std::string> TensorFamilies::families() const {
  std::vector<std::string> all{"tiled", "mma"};
  if (has_wmma()) all.insert(all.begin() + 1, "wmma");
  if (has_wgmma()) all.emplace_back("wgmma");
  return all;
}

std::string TensorFamilies::devices_of(std::string_view family) const {
  if (family == "wmma") return "device.generation in ['volta', 'turing']";
  if (family == "wgmma") return "device.generation == 'hopper'";
  // The older generations are listed, so that a card which is newer than this list has the family.
  return fmt::format("device.generation not in ['kepler', 'maxwell', 'pascal', 'volta', 'turing'{}]",
                     bytes() == 1 ? ", 'ampere'" : "");
}

void TensorFamilies::add_parameters(Draft::Space& space) const {
  space.parameters.insert(space.parameters.begin(),
                          {"FAMILY", fmt::format(R"(["{}"])", fmt::join(families(), R"(", ")")), R"("tiled")",
                           "in wmma and mma, MB x NB warps each have MS x NV tiles of 16 x 16"});
  parameter_called(space, "BUFFERS") = {"BUFFERS", "[1, 2, 3, 4, 5, 6, 8]", "1", "stages of shared memory"};
  parameter_called(space, "SPLIT").values = "[1, 2, 4, 8, 16]";
  if (!has_wgmma()) return;
  space.parameters.insert(space.parameters.end(),
                          {{"CONSUMERS", "[1, 2]", "1", "wgmma: warpgroups that multiply"},
                           {"SLABS", "[1, 2]", "1", "of 64 rows, for each of them"},
                           {"BN", "[64, 128, 192, 256]", "128", "columns of a tile"},
                           {"CLUSTER", "[1, 2]", "1", "blocks that share their loads of b"},
                           {"PIECES", "[1, 2, 4]", "2", "of a warp's results that may be on their way out"}});
}

void TensorFamilies::fix_unused_parameters(Draft::Space& space) const {
  for (const Draft::Parameter& parameter : space.parameters) {
    std::vector<std::string> users = families();
    std::erase_if(users, [&](const std::string& family) { return !has_parameter(family, parameter.name); });
    if (users.empty() || users == families()) continue;
    // A lane of a tensor core holds two neighbours, which it stores as a vector.
    const std::string value = parameter.name == "VW" ? "2" : parameter.fallback;
    space.constraints.push_back(
        fmt::format("FAMILY in ['{}'] or {} == {}", fmt::join(users, "', '"), parameter.name, value));
  }
}

std::vector<std::string> TensorFamilies::constraints_of(std::string_view family) const {
  const auto fits = [](const std::string& bytes) { return bytes + " <= device.local_memory"; };
  if (family == "tiled") {
    // Where tensor cores are far faster, only the default's shape of block is left. For wide types they are
    // so only on the cards for data centres, which have the most shared memory.
    std::string has_better = devices_of("mma");
    if (has_wmma()) has_better = "device.generation not in ['kepler', 'maxwell', 'pascal']";
    if (bytes() > 2 || planes_ > 1) has_better += " and device.local_memory > 2**17";
    std::vector<std::string> all{"BUFFERS <= 2"};
    for (const char* shape :
         {"VW == 4", "KS == 1", "MB == 16", "NB == 16", "STAGE_A", "STAGE_B", "UNROLL == 4", "WARP_N == 0"})
      all.push_back(fmt::format("{} or not ({})", shape, has_better));
    return all;
  }
  if (family == "wmma") {
    return {devices_of(family),
            "BUFFERS <= 2",
            "MS <= 4",
            "16 <= KL <= 64",
            "2 <= MB * NB <= 16",
            "KL * (MB * MS + NB * NV) <= 192 * MB * NB",
            "8 * (MS * NV + NV + 1) + 24 <= 2048 // (MIN_BLOCKS * MB * NB)",
            fits(wmma_bytes())};
  }
  if (family == "mma") {
    // A thread holds its sums, and the fragments of two slices.
    const std::string registers =
        fmt::format("{} * MS * NV + {} * (MS + NV) + 32", 2 * draft_.real_bytes(), 8 * planes_);
    return {devices_of(family),
            bytes() == 8 ? "KL == 16" : fmt::format("KL in [{}, {}]", 64 / bytes(), 128 / bytes()),
            "2 <= BUFFERS <= 6",
            "MS <= 4",
            "MB <= 4",
            "NB <= 4",
            "4 <= MB * NB",
            registers + " <= min(256, 2048 // (MIN_BLOCKS * MB * NB))",
            fits(mma_bytes())};
  }
  std::vector<std::string> all{devices_of(family), "BUFFERS >= 3", "SLABS * BN <= 384", fits(wgmma_bytes())};
  if (writes_float8()) all.emplace_back("BN % 128 == 0");
  return all;
}

// Starts go from the largest tiles to the smallest. Those that a device has no room for are left out of its
// search.
std::vector<Draft::Start> TensorFamilies::starts_of(std::string_view family, const PackWriter& writer) const {
  std::vector<std::string> tiles;
  if (family == "wmma") {
    tiles = {"MS=4 NV=2 MB=2 NB=4 KL=32 BUFFERS=2", "MS=2 NV=2 MB=2 NB=2 KL=32 BUFFERS=2"};
  } else if (family == "wgmma") {
    tiles = {
        "CONSUMERS=2 BN=256 BUFFERS=4 CLUSTER=2 PIECES=2", "CONSUMERS=2 BN=256 BUFFERS=3 CLUSTER=1 PIECES=4",
        "CONSUMERS=2 BN=128 BUFFERS=6 CLUSTER=1 PIECES=2", "CONSUMERS=1 BN=128 BUFFERS=8 CLUSTER=1 PIECES=2",
        "CONSUMERS=1 BN=64 BUFFERS=8 CLUSTER=1 PIECES=2"};
    if (writes_float8()) tiles.pop_back();
  } else if (bytes() == 8) {
    tiles = {"MS=4 NV=2 MB=2 NB=4 KL=16 BUFFERS=4", "MS=4 NV=2 MB=2 NB=2 KL=16 BUFFERS=3 MIN_BLOCKS=2",
             "MS=2 NV=2 MB=2 NB=2 KL=16 BUFFERS=4 MIN_BLOCKS=2"};
  } else if (planes_ > 1) {
    tiles = {"MS=4 NV=2 MB=2 NB=4 KL=32 BUFFERS=3", "MS=4 NV=2 MB=2 NB=4 KL=32 BUFFERS=2",
             "MS=2 NV=2 MB=2 NB=2 KL=32 BUFFERS=3"};
  } else {
    const auto depth = [&](size_t line_bytes) { return fmt::format(" KL={}", line_bytes / bytes()); };
    tiles = {"MS=4 NV=4 MB=2 NB=4 BUFFERS=3" + depth(128), "MS=4 NV=4 MB=2 NB=4 BUFFERS=4" + depth(64),
             "MS=4 NV=4 MB=2 NB=2 BUFFERS=3 MIN_BLOCKS=2" + depth(64),
             "MS=2 NV=4 MB=2 NB=2 BUFFERS=4" + depth(128), "MS=2 NV=2 MB=2 NB=2 BUFFERS=5" + depth(128)};
  }

  const std::string choice = fmt::format(R"(FAMILY="{}" BAND=8 )", family);
  std::vector<Draft::Start> starts = starts_that_split(choice + tiles.back(), writer);
  for (const std::string& tile : tiles) starts.push_back({"True", choice + tile});
  return starts;
}

// Each constraint names as few parameters as it can, so that an enumeration of the space stops early.
Draft::Space TensorFamilies::space(const PackWriter& writer) const {
  Draft::Space space = cuda_space(draft_, "FAMILY != 'tiled'");
  add_parameters(space);
  fix_unused_parameters(space);
  for (const std::string& family : families()) {
    for (const std::string& constraint : constraints_of(family))
      space.constraints.push_back(fmt::format("FAMILY != '{}' or ({})", family, constraint));
    if (family == "tiled") continue;
    const std::vector<Draft::Start> starts = starts_of(family, writer);
    space.preferred.insert(space.preferred.begin(), starts.begin(), starts.end());
  }
  return space;
}

}  // namespace tunefarm::kernels
