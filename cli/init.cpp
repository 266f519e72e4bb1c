#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "cli/first_steps.h"
#include "cli/output_file.h"
#include "common/text.h"
#include "kernels/starter/starter.h"
#include "views/json.h"

namespace tunefarm::cli {

int run_init(const InitFlags& flags) {
  namespace fs = std::filesystem;
  const Place place{flags.source};
  const std::string ending = lower_case(fs::path(flags.source).extension());
  if (ending == ".toml")
    throw InputError(place, "`init` takes a kernel's .cl or .cu file, and writes the problem file");
  ProblemFiles files = ProblemFiles::on_disk(flags.source);
  const starter::Reading reading = starter::read_kernels(read_source(files, files.main(), {}, place));

  const bool prints = flags.output == "-";
  const fs::path output =
      flags.output.empty() ? fs::path(flags.source).replace_extension(".toml") : fs::path(flags.output);
  const fs::path source =
      fs::relative(fs::absolute(flags.source).parent_path(), fs::absolute(output).parent_path()) /
      files.main();
  const starter::Starter draft =
      starter::starter_for(reading, flags.kernel, source.lexically_normal(), place);
  if (prints) {
    fmt::print("{}", draft.text);
    return 0;
  }
  if (fs::exists(fs::symlink_status(output)))
    throw InputError(Place{output}, "it exists; --output names another file");
  write_output(output, draft.text);
  if (flags.kernel.empty() && reading.kernels.size() > 1)
    spdlog::info("it has {} kernels; --kernel takes another than {}", reading.kernels.size(), draft.kernel);
  if (flags.json) {
    print_json({{"file", output}, {"kernel", draft.kernel}, {"parameters", draft.parameters}});
  } else {
    fmt::print(
        "{}", printable(fmt::format(
                  "{0} tunes {1} over {2}.\nCheck each GUESS in it, then run: tunefarm tune {3}\n",
                  output.string(), draft.kernel, fmt::join(draft.parameters, ", "),
                  output.string().find(' ') == std::string::npos ? output.string() : dump(output.string()))));
  }
  return 0;
}

}  // namespace tunefarm::cli
