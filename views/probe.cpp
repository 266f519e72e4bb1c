#include "views/probe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "views/table.h"

namespace tunefarm {
namespace {

Json tensor_json(const sim::Gpu& gpu) {
  if (gpu.tensor_units == 0) return {};
  return {{"fp32", {{"latency", gpu.tensor_fp32_latency}, {"initiation", gpu.tensor_fp32_initiation}}},
          {"fp16", {{"latency", gpu.tensor_fp16_latency}, {"initiation", gpu.tensor_fp16_initiation}}}};
}

Json findings_json(const probe::Findings& findings, const sim::Gpu& gpu) {
  const probe::StrideSweep& sweep = findings.strides;
  Json object{{"launch_us", findings.launch_us},
              {"gbps", findings.gbps},
              {"gflops", findings.gflops},
              {"float64_gflops", or_null(findings.float64_gflops)},
              {"caches", Json::array()},
              {"memory_latency_ns", findings.memory_latency_ns},
              {"banks", findings.banks ? Json(*findings.banks) : Json()},
              {"partitions", sweep.partitions ? Json(*sweep.partitions) : Json()},
              {"partition_bytes", sweep.partitions ? Json(sweep.partition_bytes) : Json()},
              {"slow_strides", Json::array()},
              {"clock_mhz", or_null(findings.clock_mhz)},
              {"tensor_cores", tensor_json(gpu)}};
  for (const auto& [bytes, latency_ns] : findings.caches)
    object["caches"].push_back({{"bytes", bytes}, {"latency_ns", latency_ns}});
  for (const auto& [bytes, slowdown] : sweep.slow_strides)
    object["slow_strides"].push_back({{"bytes", bytes}, {"slowdown", slowdown}});
  for (const auto& [bytes, gbps] : sweep.gbps)
    object["strides"].push_back({{"bytes", bytes}, {"gbps", gbps}});
  return object;
}

std::string list_or_none(const std::vector<std::string>& items) {
  return items.empty() ? "none seen" : fmt::format("{}", fmt::join(items, ", "));
}

std::string slow_strides_of(const probe::StrideSweep& sweep) {
  constexpr size_t kMaxListed = 6;
  if (sweep.partitions)
    return fmt::format("multiples of {} bytes", *sweep.partitions * sweep.partition_bytes);
  std::vector<std::string> strides;
  int64_t divisor = 0;
  double worst = 0;
  for (const auto& [bytes, slowdown] : sweep.slow_strides) {
    strides.push_back(fmt::format("{} bytes ({:.1f}x)", bytes, slowdown));
    divisor = std::gcd(divisor, bytes);
    worst = std::max(worst, slowdown);
  }
  return strides.size() <= kMaxListed
             ? list_or_none(strides)
             : fmt::format("{} multiples of {} bytes, by up to {:.1f}x", strides.size(), divisor, worst);
}

std::vector<Row> probe_rows(const probe::Findings& findings, const sim::Gpu& gpu) {
  constexpr int64_t kKiB = 1024;
  const probe::StrideSweep& sweep = findings.strides;
  std::vector<std::string> caches;
  caches.reserve(findings.caches.size());
  for (const auto& [bytes, latency_ns] : findings.caches) {
    const bool is_large = bytes >= kKiB * kKiB;
    caches.push_back(fmt::format("{} {} ({:.3g} ns)", bytes / (is_large ? kKiB * kKiB : kKiB),
                                 is_large ? "MiB" : "KiB", latency_ns));
  }
  std::vector<Row> rows{
      {"bandwidth", fmt::format("{:.1f} GB/s", findings.gbps)},
      {"arithmetic",
       fmt::format("{:.1f} GFLOP/s", findings.gflops) +
           (findings.float64_gflops ? fmt::format("; {:.1f} in float64", *findings.float64_gflops) : "")},
      {"launch", fmt::format("{:.3g} us", findings.launch_us)},
      {"caches", list_or_none(caches)},
      {"memory latency", fmt::format("{:.0f} ns", findings.memory_latency_ns)},
      {"banks", findings.banks ? std::to_string(*findings.banks) : "none seen"},
      {"partitions", sweep.partitions
                         ? fmt::format("{}, each {} bytes wide", *sweep.partitions, sweep.partition_bytes)
                         : "none seen"},
      {"slow strides", slow_strides_of(sweep)}};
  if (findings.clock_mhz) rows.push_back({"clock", fmt::format("{:.0f} MHz", *findings.clock_mhz)});
  if (gpu.tensor_units > 0) {
    rows.push_back(
        {"tensor cores", fmt::format("latency,initiation {},{} with FP32 accumulation and {},{} with FP16",
                                     gpu.tensor_fp32_latency, gpu.tensor_fp32_initiation,
                                     gpu.tensor_fp16_latency, gpu.tensor_fp16_initiation)});
  }
  return rows;
}

}  // namespace

std::string probe_text(const app::Probed& probed) {
  std::vector<Row> rows = probe_rows(probed.findings, probed.gpu);
  rows.insert(rows.begin(), {"device", probed.device.label()});
  rows.push_back({"device file", probed.file});
  return format_table(rows);
}

Json probe_json(const app::Probed& probed) {
  Json document{{"device", json_of(probed.device)}, {"file", probed.file}};
  document.update(findings_json(probed.findings, probed.gpu));
  return document;
}

}  // namespace tunefarm
