#include "problem/recording/recording_set.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <unordered_set>

#include "common/hash.h"
#include "common/names.h"
#include "common/text.h"
#include "problem/problem.h"

namespace tunefarm {
namespace {

// A worker names all of its recorded sizes in each heartbeat, which must stay small.
constexpr size_t kMaxRecordingsOfAFolder = 200;
constexpr std::string_view kIdentityOfSeveral = "recordings ";

bool has_name_of_a_recording(const std::string& file_name) {
  const std::string lower = lower_case(file_name);
  return !lower.starts_with(".") && (lower.ends_with(".json") || lower.ends_with(".json.gz"));
}

std::set<std::string> names_of_recordings_in(const std::string& folder) try {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (has_name_of_a_recording(name) && !entry.is_directory()) names.insert(name);
  }
  return names;
} catch (const std::filesystem::filesystem_error& error) {
  throw InputError(Place{folder}, "it cannot be read: " + error.code().message());
}

std::string listed_names(std::vector<std::string> names) {
  std::ranges::sort(names);
  return names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "));
}

std::string listed_sizes(const std::vector<Sizes>& all) {
  constexpr size_t kMaxShown = 30;
  std::string text;
  for (size_t index = 0; index < std::min(all.size(), kMaxShown); ++index)
    text += "\n  " + to_string(all[index]);
  return all.size() > kMaxShown ? fmt::format("{}\n  and {} more", text, all.size() - kMaxShown) : text;
}

// Throws InputError unless the two recordings are of one device, kernel and set of parameters, and give their
// sizes the same names.
void require_alike(const RecordingSet::Member& member, const RecordingSet::Member& other) {
  const auto require_same = [&](const char* what, const std::string& ours, const std::string& theirs) {
    if (ours == theirs) return;
    throw InputError(
        Place{member.path},
        fmt::format("a folder's recordings must have the same {}, but this one has {} and {} has {}", what,
                    ours, other.path, theirs));
  };
  const auto in_quotes = [](const std::string& name) { return name.empty() ? "none" : "'" + name + "'"; };
  const Recording& ours = *member.file.recording;
  const Recording& theirs = *other.file.recording;
  require_same("device", in_quotes(ours.header.device.model), in_quotes(theirs.header.device.model));
  require_same("kernel_name", in_quotes(ours.header.name), in_quotes(theirs.header.name));
  require_same("parameters", listed_names(names_of(ours.table().axes)),
               listed_names(names_of(theirs.table().axes)));
  require_same("names of sizes", listed_names(keys_of(ours.header.sizes)),
               listed_names(keys_of(theirs.header.sizes)));
}

// Adds the values that the recording gives the parameter. Throws InputError if they become too many, or if
// one would be the same macro as another, as "1" and 1 are.
void add_values_of(const RecordingSet::Member& member, Axis& axis) {
  std::set<std::string> macros;
  for (const Value& value : axis.values) macros.insert(value.macro());
  const Axis& theirs = *std::ranges::find(member.file.recording->table().axes, axis.name, &Axis::name);
  for (const Value& value : theirs.values) {
    if (axis.index_of(value)) continue;
    if (macros.contains(value.macro())) {
      throw InputError(
          Place{member.path},
          fmt::format("it gives '{}' the value {}, which another recording writes as another type", axis.name,
                      value.repr()));
    }
    axis.values.push_back(value);
  }
  if (axis.values.size() > kMaxValues)
    throw InputError(Place{member.path},
                     fmt::format("with it, '{}' passes the limit of {} values", axis.name, kMaxValues));
}

const Sizes& sizes_of_member(const RecordingSet::Member& member) {
  return member.file.recording->header.sizes;
}

}  // namespace

RecordingSet::RecordingSet(std::vector<Member> members) : members_(std::move(members)) {
  for (const Member& member : members_) require_alike(member, members_[0]);
  std::ranges::stable_sort(members_, {}, sizes_of_member);
  const auto twin = std::ranges::adjacent_find(members_, {}, sizes_of_member);
  if (twin == members_.end()) return;
  const Sizes& size = sizes_of_member(*twin);
  throw InputError(
      Place{std::next(twin)->path},
      fmt::format("a folder holds one recording a size, but this one and {} {}", twin->path,
                  size.empty() ? "both name no problem_size" : "are both at " + to_string(size)));
}

RecordingSet RecordingSet::read(const std::string& path) { return of(recording_files(path)); }

RecordingSet RecordingSet::of(const ProblemFiles& files) {
  std::vector<Member> members;
  for (const auto& [name, entry] : files.entries()) {
    if (is_folder_of_recordings(files) || name == files.main())
      members.push_back({files.shown(name), RecordingFile::of(entry, files.shown(name))});
  }
  if (members.empty()) throw InputError(Place{files.shown(files.main())}, "it holds no recording");
  return RecordingSet(std::move(members));
}

std::vector<Sizes> RecordingSet::sizes() const {
  std::vector<Sizes> all;
  all.reserve(members_.size());
  for (const Member& member : members_) all.push_back(sizes_of_member(member));
  return all;
}

const std::shared_ptr<const Recording>& RecordingSet::at(const Sizes& asked, const Place& place) const {
  const std::vector<Sizes> recorded = sizes();
  const std::vector<size_t> matches = matching_sizes(recorded, asked);
  if (matches.size() == 1) return members_[matches[0]].file.recording;
  if (recorded.size() == 1) {
    throw InputError(place, fmt::format("the recording was made at {}, not at {}", to_string(recorded[0]),
                                        to_string(asked)));
  }
  if (matches.empty()) {
    throw InputError(place, fmt::format("nothing was recorded at {}. The recorded sizes are:{}",
                                        to_string(asked), listed_sizes(recorded)));
  }
  throw InputError(place,
                   fmt::format("the problem's sizes ({}) do not say which recording is meant. Name them as "
                               "the recordings do, or replay one file. The recorded sizes are:{}",
                               listed_names(keys_of(asked)), listed_sizes(recorded)));
}

// An axis keeps the order of the first recording. If another adds numbers to it, all are sorted, because a
// search takes neighbouring values to be alike.
std::vector<Axis> RecordingSet::axes() const {
  std::vector<Axis> all = first().table().axes;
  for (Axis& axis : all) {
    const size_t values_of_first = axis.values.size();
    for (const Member& member : members_) add_values_of(member, axis);
    if (axis.values.size() > values_of_first && std::ranges::all_of(axis.values, &Value::is_number))
      std::ranges::sort(axis.values, {}, &Value::number);
  }
  return all;
}

Table RecordingSet::table() const {
  Table all{.axes = axes()};
  std::unordered_set<Point, PointHash> seen;
  for (const Member& member : members_) {
    const Recording& recording = *member.file.recording;
    for (size_t entry = 0; entry < recording.size(); ++entry) {
      Point point = locate(all.axes, recording.config(entry)).value();
      if (seen.insert(point).second) all.points.push_back(std::move(point));
    }
  }
  return all;
}

std::string RecordingSet::hash() const {
  if (members_.size() == 1) return members_[0].file.hash;
  Hasher hasher;
  for (const Member& member : members_) hasher.add(member.file.hash);
  return hasher.hex();
}

std::string RecordingSet::identity() const {
  return members_.size() == 1 ? members_[0].file.identity() : std::string(kIdentityOfSeveral) + hash();
}

// A folder travels as its files, and its name with a final slash stands in place of a main file.
ProblemFiles recording_files(const std::string& path) {
  if (std::error_code missing; !std::filesystem::is_directory(path, missing)) {
    ProblemFiles file = ProblemFiles::on_disk(path);
    file.get(file.main(), Place{path}, kMaxProblemBytes);
    return file;
  }

  const std::set<std::string> names = names_of_recordings_in(path);
  if (names.empty())
    throw InputError(Place{path},
                     "it is a folder, and holds no recording: no file's name ends in .json or .json.gz");
  if (names.size() > kMaxRecordingsOfAFolder) {
    throw InputError(Place{path}, fmt::format("it holds {} recordings; the limit is {}", names.size(),
                                              kMaxRecordingsOfAFolder));
  }

  ProblemFiles reader = ProblemFiles::on_disk(std::filesystem::canonical(path));
  const std::string main = reader.main() + "/";
  ProblemFiles files(reader.folder(), main);
  files.origin = reader.origin;
  for (const std::string& name : names)
    files.add(main + name, *reader.get(main + name, Place{path}, kMaxProblemBytes).contents);
  return files;
}

bool is_folder_of_recordings(const ProblemFiles& files) { return files.main().ends_with("/"); }

std::vector<size_t> matching_sizes(const std::vector<Sizes>& recorded, const Sizes& asked) {
  const auto agrees = [&](const Sizes::value_type& size) {
    return !asked.contains(size.first) || asked.at(size.first) == size.second;
  };
  std::vector<size_t> matches;
  for (size_t index = 0; index < recorded.size(); ++index) {
    if (std::ranges::all_of(recorded[index], agrees)) matches.push_back(index);
  }
  return matches;
}

bool replays_several_sizes(const Descriptor& device) {
  return device.is_replay() && device.driver.starts_with(kIdentityOfSeveral);
}

// No file is parsed again here, because the problem holds its recordings.
std::shared_ptr<const Table> recorded_configurations(const Problem& problem, const Sizes& sizes) {
  const SpaceSpec* space = problem.space_only();
  if (space == nullptr) return nullptr;
  if (!is_folder_of_recordings(problem.files)) return space->recorded;
  const std::shared_ptr<const Recording> recording =
      RecordingSet::of(problem.files).at(sizes, Place{"--size"});
  return {recording, &recording->table()};
}

}  // namespace tunefarm
