#include "backends/cuda/tuning/compute_sanitizer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "backends/accelerator.h"
#include "backends/cuda/nvrtc.h"
#include "common/system.h"

namespace tunefarm::cuda {
namespace {

constexpr const char* kComputeSanitizer = "compute-sanitizer";
constexpr const char* kSanitizerLog = "sanitizer.log";

// One of compute-sanitizer's tools.
struct CudaCheck {
  std::string name;
  Hazard hazard;
  std::string heading;  // words in the first line of a finding
  std::vector<std::string> flags;
};

// The padding keeps an overrun from landing in the next buffer, where it would pass.
CudaCheck memcheck() {
  return {"memcheck", Hazard::kOutOfBounds, "Invalid __", {"--padding", "4096", "--report-api-errors", "no"}};
}
// A race within a warp is only a warning to racecheck, and counts as any other.
CudaCheck racecheck() { return {"racecheck", Hazard::kRace, "Race reported between", {}}; }

std::optional<std::filesystem::path> find_compute_sanitizer() {
  std::vector<std::filesystem::path> places;
  if (const char* named = std::getenv("TUNEFARM_COMPUTE_SANITIZER")) {
    places.emplace_back(named);
  } else {
    const char* path = std::getenv("PATH");
    for (const std::string_view folder : split(path != nullptr ? path : "", ':'))
      places.push_back(std::filesystem::path(folder) / kComputeSanitizer);
    for (const std::filesystem::path& toolkit : toolkit_folders())
      places.push_back(toolkit / "bin" / kComputeSanitizer);
  }
  const auto found = std::ranges::find_if(places, [](const std::filesystem::path& place) {
    return place.is_absolute() && access(place.c_str(), X_OK) == 0;
  });
  return found != places.end() ? std::optional(*found) : std::nullopt;
}

// Returns the records of the tool's log, without the prefix of each line. A record goes on in indented lines.
std::vector<std::string> logged_records() {
  constexpr size_t kMaxBytes = 1 << 20;
  constexpr std::string_view kPrefix = "========= ";
  if (!std::filesystem::exists(kSanitizerLog)) return {};
  const std::string log = read_file(kSanitizerLog, kMaxBytes);
  std::vector<std::string> records;
  for (std::string_view line : split(log, '\n')) {
    if (!line.starts_with(kPrefix)) continue;
    line.remove_prefix(kPrefix.size());
    if (line.starts_with(' ') && !records.empty()) {
      records.back().append("\n").append(line);
    } else if (!line.empty()) {
      records.emplace_back(line);
    }
  }
  return records;
}

// Returns why a log without a finding does not clear the variant, if it does not. Where the tool cannot watch
// a device, it says so and lets the program run.
std::optional<std::string> doubt_about(const std::vector<std::string>& records) {
  const auto error = std::ranges::find_if(records, [](const std::string& record) {
    return record.starts_with("Error") || record.starts_with("Internal");
  });
  if (error != records.end()) return *error;
  const auto summary = std::ranges::find_if(
      records, [](const std::string& record) { return record.find(" SUMMARY: ") != std::string::npos; });
  if (summary == records.end()) return "it gave no summary";
  return summary->find(" SUMMARY: 0 ") == std::string::npos ? std::optional(*summary) : std::nullopt;
}

// The sanitizing of one variant by compute-sanitizer.
class CudaSanitizing {
 public:
  CudaSanitizing(std::filesystem::path program, WatchableVariant& variant)
      : program_(std::move(program)), variant_(variant) {}

  // Throws VariantFailure for a finding.
  Outcome run() {
    constexpr double kMinElements = 65'536;
    const Sizes small = variant_.small_size(kMinElements);
    const std::set<Hazard>& allowed = variant_.allowed_hazards();
    if (!allowed.contains(Hazard::kOutOfBounds)) check_bounds(small);
    if (!allowed.contains(Hazard::kRace)) check_races(small);

    if (passed_.empty() && obstacles_.empty())
      return unsanitized("the problem allows all that compute-sanitizer finds");
    if (passed_.empty()) return unsanitized(fmt::format("{}'s {}", kComputeSanitizer, obstacles_.front()));
    const std::string how = fmt::format("{}'s {}", kComputeSanitizer, fmt::join(passed_, " and "));
    // The variant counts as sanitized only if every tool that the problem leaves it has run.
    return obstacles_.empty() ? sanitized(how)
                              : unsanitized(fmt::format("only {}; {}", how, obstacles_.front()));
  }

 private:
  // Runs memcheck at the sizes that the variant answers for, and the largest last.
  void check_bounds(const Sizes& small) {
    constexpr double kMaxBytes = 2.0 * (1 << 30);
    const auto bytes = [&](const Sizes& sizes) { return variant_.bytes_at(sizes); };
    std::vector<Sizes> all = variant_.named_sizes();
    std::erase_if(all, [&](const Sizes& sizes) { return bytes(sizes) > kMaxBytes; });
    if (variant_.answers_for(small) && std::ranges::count(all, small) == 0) all.push_back(small);
    std::ranges::stable_sort(all, {}, bytes);
    if (all.empty()) return obstacles_.push_back("memcheck has no size that is small enough");
    note(memcheck(), all.back(), run_check(memcheck(), all));
  }

  // Runs racecheck at the small size, or at the tuned one where the small one may not suit the variant.
  void check_races(const Sizes& small) {
    const std::optional<std::string> obstacle = run_check(racecheck(), {small});
    if (!obstacle || variant_.answers_for(small) || !obstacles_.empty())
      return note(racecheck(), small, obstacle);
    note(racecheck(), variant_.tuned(), run_check(racecheck(), {variant_.tuned()}));
  }

  void note(const CudaCheck& check, const Sizes& sizes, const std::optional<std::string>& obstacle) {
    if (obstacle) return obstacles_.push_back(fmt::format("{} failed: {}", check.name, *obstacle));
    passed_.push_back(check.name + at_sizes(sizes));
  }

  // Returns what kept the check from its end, if anything did. Throws VariantFailure for a finding.
  std::optional<std::string> run_check(const CudaCheck& check, const std::vector<Sizes>& sizes) {
    std::vector<std::string> command{
        program_, "--tool",           check.name, "--log-file",         kSanitizerLog, "--print-limit",
        "4",      "--show-backtrace", "no",       "--target-processes", "all"};
    command.insert(command.end(), check.flags.begin(), check.flags.end());
    std::filesystem::remove(kSanitizerLog);

    const WatchableVariant::Ending ending = variant_.run_under(std::move(command), sizes);
    const std::vector<std::string> records = logged_records();
    for (const std::string& record : records) {
      if (record.substr(0, record.find('\n')).find(check.heading) != std::string::npos)
        throw VariantFailure(finding_of(kComputeSanitizer, ending.last_sizes, check.hazard, record));
    }
    return ending.trouble ? ending.trouble : doubt_about(records);
  }

  std::filesystem::path program_;
  WatchableVariant& variant_;
  std::vector<std::string> passed_;  // such as "memcheck at n=256"
  std::vector<std::string> obstacles_;
};

class ComputeSanitizer final : public DeviceSanitizer {
 public:
  [[nodiscard]] bool is_installed() const override { return find_compute_sanitizer().has_value(); }
  [[nodiscard]] std::string compiler_options() const override { return "-lineinfo"; }

  [[nodiscard]] Outcome sanitize(WatchableVariant& variant) const override {
    const std::optional<std::filesystem::path> program = find_compute_sanitizer();
    if (!program)
      return unsanitized(
          "compute-sanitizer is not installed; put it on PATH, or name it in TUNEFARM_COMPUTE_SANITIZER");
    try {
      return CudaSanitizing(*program, variant).run();
    } catch (const VariantFailure& finding) {
      return finding.outcome();
    }
  }
};

}  // namespace

std::unique_ptr<DeviceSanitizer> make_compute_sanitizer() { return std::make_unique<ComputeSanitizer>(); }

}  // namespace tunefarm::cuda
