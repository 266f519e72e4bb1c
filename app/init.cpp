#include "app/init.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "app/output_file.h"
#include "common/text.h"
#include "kernels/starter/starter.h"
#include "problem/source.h"

namespace tunefarm::app {
namespace {

void require_absent(const std::filesystem::path& file) {
  if (std::filesystem::exists(std::filesystem::symlink_status(file)))
    throw InputError(Place{file}, "it exists; --output names another file");
}

void report_on_trial(const DraftTrial& trial, const Reporter& reporter) {
  if (!trial.device) {
    reporter.warn("no guess was tried on a device: " + trial.trouble.value());
  } else if (trial.trouble) {
    reporter.warn(printable(fmt::format("the default configuration fails on {}, so a guess is wrong: {}",
                                        *trial.device, *trial.trouble)));
  } else {
    reporter.info(fmt::format("the default configuration runs on {}, and passes its check", *trial.device));
  }
}

}  // namespace

ProblemDraft draft_problem(const InitOptions& options) {
  namespace fs = std::filesystem;
  const Place place{options.source};
  const std::string ending = lower_case(fs::path(options.source).extension());
  if (ending == ".toml")
    throw InputError(place, "`init` takes a kernel's .cl or .cu file, and writes the problem file");
  ProblemFiles files = ProblemFiles::on_disk(options.source);
  starter::Guesses guesses =
      starter::guess_from(read_source(files, files.main(), {}, place).text, options.kernel, place);

  ProblemDraft draft{.file = options.output ? fs::path(*options.output)
                                            : fs::path(options.source).replace_extension(".toml"),
                     .kernel = guesses.kernel,
                     .kernels_in_source = guesses.kernels_in_source};
  if (!options.prints) require_absent(draft.file);
  draft.trial = options.skips_trial ? DraftTrial{.trouble = "--no-try was given"}
                                    : try_guesses(guesses, files, options.device, options.store.data_folder(),
                                                  options.sandbox.sandbox_beside(options.store));

  const fs::path source =
      fs::relative(fs::absolute(options.source).parent_path(), fs::absolute(draft.file).parent_path()) /
      files.main();
  draft.text = starter::problem_file_of(guesses, source.lexically_normal());
  for (const starter::Guesses::Parameter& parameter : guesses.parameters)
    draft.parameters.push_back(parameter.name);
  for (const starter::Guesses::Argument& argument : guesses.arguments) {
    if (argument.is_corrected) draft.corrected_counts.push_back(argument.name);
    if (argument.is_unsure) draft.unsure_counts.push_back(argument.name);
    if (argument.needs_contents()) draft.integer_buffers.push_back(argument.name);
  }
  return draft;
}

void report_on(const ProblemDraft& draft, const Reporter& reporter) {
  if (!draft.corrected_counts.empty())
    reporter.info(fmt::format("counts that the kernel overran were raised: {}",
                              fmt::join(draft.corrected_counts, ", ")));
  report_on_trial(draft.trial, reporter);
  if (!draft.unsure_counts.empty())
    reporter.warn(fmt::format("these counts remain unsure: {}. Give the lengths that your program allocates",
                              fmt::join(draft.unsure_counts, ", ")));
  if (draft.integer_buffers.empty()) return;
  reporter.warn(fmt::format(
      "integer buffers need real contents, from a 'file' or a 'fill': {}. They are random numbers below 100 "
      "for now, and as offsets, indices or counts those give the kernel other work than your program does",
      fmt::join(draft.integer_buffers, ", ")));
}

void write_draft(const InitOptions& options, const ProblemDraft& draft, const Reporter& reporter) {
  require_absent(draft.file);
  write_output(draft.file, draft.text);
  if (!options.kernel && draft.kernels_in_source > 1)
    reporter.info(fmt::format("it has {} kernels; --kernel takes another than {}", draft.kernels_in_source,
                              draft.kernel));
}

}  // namespace tunefarm::app
