// The commands that help a newcomer.
#include "cli/command_line.h"
#include "cli/shared_flags.h"
#include "views/doctor.h"
#include "views/written_files.h"

namespace tunefarm::cli {
namespace {

int run_init(const app::InitOptions& options, const Output& output) {
  const app::ProblemDraft draft = app::draft_problem(options);
  if (is_standard_output(options.output)) {
    print_text(draft.text);
  } else {
    app::write_draft(options, draft, log_reporter());
    output.print(draft, draft_text, draft_json);
  }
  app::warn_of_gaps(draft, log_reporter());
  return kExitOk;
}

void add_init(CommandLine& line) {
  auto& options = line.options<app::InitOptions>();
  CLI::App& init = line.command("init", "Write a problem file to start from, for a kernel of yours",
                                "tunefarm init blur.cl", line.action(run_init, options));
  init.add_option("KERNEL", options.source, "A .cl or .cu file")->required();
  add_optional(init, "--kernel", options.kernel,
               "Which of its kernels (default: the first that is no reference)")
      ->type_name("NAME");
  add_optional(init, "-o,--output", options.output, "Default: beside it, as .toml; - prints it")
      ->type_name("FILE");
  line.add_json(init);
}

struct DoctorOptions {
  app::StoreOptions store;
  app::SandboxOptions sandbox;
};

int run_doctor(const DoctorOptions& options, const Output& output) {
  const app::Checkup checkup = app::examine_installation(options.store, options.sandbox, log_reporter());
  output.print(checkup, checkup_text, checkup_json);
  return checkup.is_well() ? kExitOk : kExitFailed;
}

void add_doctor(CommandLine& line) {
  auto& options = line.options<DoctorOptions>();
  CLI::App& doctor =
      line.command("doctor", "Check drivers, Redis and the way to the coordinator",
                   "tunefarm doctor --invitation lab.invitation", line.action(run_doctor, options));
  line.add_json(doctor);
  add_sandbox_flags(doctor, options.sandbox);
  add_lab(doctor, options.store);
}

}  // namespace

void add_first_steps(CommandLine& line) {
  add_init(line);
  add_doctor(line);
}

}  // namespace tunefarm::cli
