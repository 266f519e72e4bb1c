#include "problem/tensor_program.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/field.h"
#include "common/text.h"
#include "problem/problem.h"
#include "problem/vocabulary.h"

namespace tunefarm {
namespace {

bool is_set_in(const Field& table, const std::string& key) {
  const Field* field = table.find(key);
  return field != nullptr && field->scalar().truth();
}

std::map<std::string, std::string> texts_in(const Field& table, const std::string& key) {
  std::map<std::string, std::string> texts;
  for (const Field& member : at_most(table.members_of(key), kMaxEntries, "entries"))
    texts[member.key()] = member.text();
  return texts;
}

class TensorProgramReader {
 public:
  TensorProgramReader(const Field& table, Problem& problem) : table_(table), problem_(problem) {
    for (const auto& [name, expression] : problem.parameters) {
      const Value values = expression.evaluate(Scope());
      axes_.push_back({name, values.is_list() ? values.list() : Value::List{values}});
    }
  }

  TensorProgram read() {
    table_.allow_only({"version", "device", "python", "adapter", "subject", "packages", "kernel",
                       "interpreted", "architecture", "reference", "allow", "lists", "calls"});
    TensorProgram program{.device = DeviceNeed::read_from(table_),
                          .python = table_.get("python").text(),
                          .adapter_file = read_data_file(table_.get("adapter")),
                          .subject_file = read_data_file(table_.get("subject")),
                          .packages = texts_in(table_, "packages"),
                          .is_kernel = is_set_in(table_, "kernel"),
                          .is_interpreted = is_set_in(table_, "interpreted"),
                          .has_reference_function = is_set_in(table_, "reference")};
    if (const Field* field = table_.find("architecture")) program.architecture = field->text();
    for (const Field& list : at_most(table_.elements_of("lists"), kMaxSizes, "lists"))
      lists_.push_back(std::make_shared<const Table>(Table{axes_, read_points(list)}));
    for (const Field& call : at_most(table_.get("calls").elements(), 2 * kMaxSizes, "calls"))
      program.calls.push_back(read_call(call));
    return program;
  }

 private:
  // Returns the path of a file that only tuning reads, and has the file travel with the problem.
  std::string read_data_file(const Field& field) {
    std::string path = travelling_path(field);
    if (!is_data_file(path)) field.fail(fmt::format("'{}' must end in .blob or .npy", path));
    if (problem_.overrides.reads_data) problem_.files.get(path, field.place(), kMaxProblemBytes);
    return path;
  }

  // Parses configurations that are written as "0 2 1,1 0 1": for each, the index of every parameter's value.
  // Thousands are listed, which would take long to read as TOML's arrays.
  [[nodiscard]] std::vector<Point> read_points(const Field& field) const {
    std::vector<Point> points;
    for (const std::string_view row : split(field.text(), ',')) {
      const std::vector<std::string_view> words = split(row, ' ');
      Point& point = points.emplace_back();
      for (size_t axis = 0; axis < axes_.size(); ++axis) {
        const auto index = words.size() == axes_.size() ? parse_number<uint16_t>(words[axis]) : std::nullopt;
        if (!index || *index >= axes_[axis].values.size())
          field.fail(fmt::format("'{:.80}' does not give a value of each parameter by its index", row));
        point.push_back(*index);
      }
    }
    return points;
  }

  TensorProgram::Call read_call(const Field& table) {
    table.allow_only({"size", "file", "contents", "specialization", "list", "voters", "inputs"});
    TensorProgram::Call call{.file = read_data_file(table.get("file")), .inputs = texts_in(table, "inputs")};
    for (const Field& size : table.members_of("size"))
      call.sizes[size.key()] = Expression(size.scalar(), size.place()).whole_number({}, 0);
    if (const Field* field = table.find("contents")) call.contents_file = read_data_file(*field);
    if (const Field* field = table.find("specialization")) call.specialization = field->text();
    if (const Field* field = table.find("list")) {
      const auto index = static_cast<size_t>(Expression(field->scalar(), field->place()).whole_number({}, 0));
      if (index >= lists_.size()) field->fail(fmt::format("there are only {} lists", lists_.size()));
      call.configurations = lists_[index];
    }
    if (const Field* field = table.find("voters")) {
      for (const Point& point : read_points(*field)) call.voters.push_back(config_at(axes_, point));
    }
    return call;
  }

  const Field& table_;
  Problem& problem_;
  std::vector<Axis> axes_;
  std::vector<std::shared_ptr<const Table>> lists_;
};

}  // namespace

const TensorProgram::Call* TensorProgram::find_call(const Sizes& sizes) const {
  const auto found = std::ranges::find(calls, sizes, &Call::sizes);
  return found != calls.end() ? &*found : nullptr;
}

const TensorProgram::Call& TensorProgram::call_at(const Sizes& sizes) const {
  if (const Call* call = find_call(sizes)) return *call;
  throw InputError(fmt::format("no call at {} was recorded; tune that size from Python", to_string(sizes)));
}

std::vector<std::string> TensorProgram::files_at(const Sizes& sizes) const {
  std::vector<std::string> paths{adapter_file, subject_file};
  if (const Call* call = find_call(sizes)) {
    paths.push_back(call->file);
    if (call->contents_file) paths.push_back(*call->contents_file);
  }
  return paths;
}

void read_tensor_program(const Field& table, Problem& problem) {
  problem.kind = TensorProgramReader(table, problem).read();
  // Only Python can tell what a kernel calls, so it gives the hash. An application can then compare its own.
  problem.source_hash = SourceHash(table.get("version").text());
  problem.verified = problem.overrides.verify;
  for (const Field& name : table.elements_of("allow"))
    problem.allowed_hazards.insert(static_cast<Hazard>(name.choice("finding", hazard_names())));
  // A pruner may have removed the default or a starting point at some sizes.
  if (problem.default_config) problem.default_config->is_hint = true;
  for (Preset& start : problem.starts) start.is_hint = true;
}

}  // namespace tunefarm
