#include "worker/runner/devices/command/data.h"

#include <fmt/format.h>

#include "backends/accelerator.h"
#include "problem/npy.h"
#include "worker/runner/devices/command/build_folder.h"
#include "worker/runner/measure/audit.h"
#include "worker/runner/measure/contents.h"

namespace tunefarm::command {

Data::Data(const Problem& problem, const Plan& plan) {
  for (size_t index = 0; index < plan.arguments.size(); ++index) {
    const BoundArgument& argument = plan.arguments[index];
    if (!argument.spec->is_shared()) continue;
    Buffer& buffer =
        buffers_.emplace_back(Buffer{argument, index, initial_contents(argument, problem.files)});
    if (argument.expected_file)
      buffer.expect(file_contents(argument, *argument.expected_file, problem.files));
  }
}

// Sets the expected contents. An integer's poison may by chance be the right answer, so it becomes the
// complement of that. An output of the reference keeps its poison, as the reference may have left it alone.
void Data::Buffer::expect(std::string contents) {
  require_something_expected({{argument, index, initial, contents, 0}});
  if (argument.spec->fill == Fill::kPoison && !argument.traits().is_floating_point &&
      !argument.is_of_reference()) {
    initial = contents;
    for (char& byte : initial) byte = static_cast<char>(~byte);
  }
  atol = atol_of(argument, contents);
  expected = std::move(contents);
}

// Reads the buffer's file, raw or .npy, after a run. Throws VariantFailure if it is missing or does not fit.
std::string Data::Buffer::read(const std::filesystem::path& folder, const Reply& reply) const {
  constexpr size_t kMaxHeaderBytes = 1 << 16;
  constexpr size_t kWidestElement = 8;
  const auto named = reply.output_files.find(argument.spec->name);
  const std::string name =
      named != reply.output_files.end() ? named->second : file_of_buffer(argument.spec->name);
  try {
    if (!std::filesystem::is_regular_file(folder / name)) throw InputError("there is no file " + name);
    if (name.ends_with(".npy")) {
      return read_npy(read_file(folder / name, argument.count * kWidestElement + kMaxHeaderBytes), name,
                      argument.spec->type, argument.count, Place{"its output"});
    }
    if (const size_t bytes = std::filesystem::file_size(folder / name); bytes != argument.bytes()) {
      throw InputError(fmt::format("{} has {} bytes, but {} elements of {} take {}", name, bytes,
                                   argument.count, argument.traits().name, argument.bytes()));
    }
    return read_file(folder / name, argument.bytes());
  } catch (const std::runtime_error& error) {
    throw VariantFailure(Status::kWrongResult, error.what());
  }
}

size_t Data::bytes() const {
  size_t total = 0;
  for (const Buffer& buffer : buffers_) total += buffer.argument.bytes() * (buffer.expected ? 2 : 1);
  return total;
}

void Data::lay_out(const std::filesystem::path& folder) const {
  for (const Buffer& buffer : buffers_)
    write_scratch_file(folder / file_of_buffer(buffer.argument.spec->name), buffer.initial);
}

void Data::lay_out_fresh(const std::filesystem::path& folder) {
  for (Buffer& buffer : buffers_) {
    const std::filesystem::path file = folder / file_of_buffer(buffer.argument.spec->name);
    if (!buffer.argument.spec->may_vary() || buffer.initial.empty()) {
      write_scratch_file(file, buffer.initial);
      continue;
    }
    if (!buffer.fresh) buffer.fresh.emplace(buffer.argument, buffer.initial, unix_microseconds());
    write_scratch_file(file, buffer.fresh->next(buffer.initial));
  }
}

std::vector<Expectation> Data::expectations() const {
  std::vector<Expectation> all;
  for (const Buffer& buffer : buffers_) {
    if (buffer.expected) all.push_back(buffer.expectation());
  }
  return all;
}

void Data::verify(const std::filesystem::path& folder, const Reply& reply) const {
  for (const auto& entry : reply.output_files) {
    const auto is_named = [&](const Buffer& each) {
      return each.argument.spec->is_output() && each.argument.spec->name == entry.first;
    };
    if (std::ranges::none_of(buffers_, is_named))
      throw VariantFailure(Status::kLaunchError,
                           fmt::format("its reply names '{:.80}', which is no output", entry.first));
  }

  for (const Buffer& buffer : buffers_) {
    const Argument& spec = *buffer.argument.spec;
    if (spec.access == Access::kRead && buffer.read(folder, reply) != buffer.initial)
      throw VariantFailure(Status::kWrongResult,
                           fmt::format("the read-only input '{}' was changed", spec.name));
    if (!buffer.expected) continue;
    if (std::optional<Outcome> wrong = compare(buffer.expectation(), buffer.read(folder, reply)))
      throw VariantFailure(std::move(*wrong));
  }
}

// The files are removed so that none is taken for the next run's, and so that a race's folders hold only one
// set between them.
void Data::clear_away(const std::filesystem::path& folder, const Reply& reply) const {
  std::error_code ignored;
  for (const Buffer& buffer : buffers_)
    std::filesystem::remove(folder / file_of_buffer(buffer.argument.spec->name), ignored);
  for (const auto& entry : reply.output_files) {
    const std::filesystem::path path = std::filesystem::weakly_canonical(folder / entry.second, ignored);
    if (path.native().starts_with((folder / "").native())) std::filesystem::remove(path, ignored);
  }
}

std::string Data::outputs_of_reference(const std::filesystem::path& folder, const Reply& reply) const {
  std::string outputs;
  for (const Buffer& buffer : buffers_) {
    if (buffer.argument.is_of_reference()) outputs += buffer.read(folder, reply);
  }
  return outputs;
}

void Data::expect_of_reference(std::string_view outputs) {
  for (Buffer& buffer : buffers_) {
    if (!buffer.argument.is_of_reference()) continue;
    buffer.expect(std::string(outputs.substr(0, buffer.argument.bytes())));
    outputs.remove_prefix(buffer.argument.bytes());
  }
}

}  // namespace tunefarm::command
