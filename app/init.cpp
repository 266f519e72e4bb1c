#include "app/init.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/output_file.h"
#include "common/text.h"
#include "kernels/starter/starter.h"

namespace tunefarm::app {

ProblemDraft draft_problem(const InitOptions& options) {
  namespace fs = std::filesystem;
  const Place place{options.source};
  const std::string ending = lower_case(fs::path(options.source).extension());
  if (ending == ".toml")
    throw InputError(place, "`init` takes a kernel's .cl or .cu file, and writes the problem file");
  ProblemFiles files = ProblemFiles::on_disk(options.source);
  const starter::Reading reading = starter::read_kernels(read_source(files, files.main(), {}, place));

  const fs::path output =
      options.output ? fs::path(*options.output) : fs::path(options.source).replace_extension(".toml");
  const fs::path source =
      fs::relative(fs::absolute(options.source).parent_path(), fs::absolute(output).parent_path()) /
      files.main();
  const starter::Starter draft =
      starter::starter_for(reading, options.kernel, source.lexically_normal(), place);
  return {output, draft.text, draft.kernel, draft.parameters, reading.kernels.size(), draft.integer_buffers};
}

void warn_of_gaps(const ProblemDraft& draft, const Reporter& reporter) {
  if (draft.integer_buffers.empty()) return;
  reporter.warn(fmt::format(
      "integer buffers need real contents, from a 'file' or a 'fill': {}. They are random numbers below 100 "
      "for now, and as offsets, indices or counts those give the kernel other work than your program does",
      fmt::join(draft.integer_buffers, ", ")));
}

void write_draft(const InitOptions& options, const ProblemDraft& draft, const Reporter& reporter) {
  if (std::filesystem::exists(std::filesystem::symlink_status(draft.file)))
    throw InputError(Place{draft.file}, "it exists; --output names another file");
  write_output(draft.file, draft.text);
  if (!options.kernel && draft.kernels_in_source > 1)
    reporter.info(fmt::format("it has {} kernels; --kernel takes another than {}", draft.kernels_in_source,
                              draft.kernel));
}

}  // namespace tunefarm::app
