// The commands that help a newcomer.
#include "cli/command_line.h"
#include "cli/shared_flags.h"
#include "views/doctor.h"
#include "views/written_files.h"

namespace tunefarm::cli {
namespace {

int run_init(const app::InitOptions& given, const Output& output) {
  app::InitOptions options = given;
  options.prints = is_standard_output(options.output);
  const app::ProblemDraft draft = app::draft_problem(options);
  if (options.prints) {
    print_text(draft.text);
  } else {
    app::write_draft(options, draft, log_reporter());
    output.print(draft, draft_text, draft_json);
  }
  app::report_on(draft, log_reporter());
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
  CLI::Option* device =
      add_optional(init, "--device", options.device, "Where to try the guesses (default: where tune would)");
  device->type_name("DEVICE");
  init.add_flag("--no-try", options.skips_trial, "Only read the source, and run nothing")->excludes(device);
  add_sandbox_flags(init, options.sandbox);
  add_optional(init, "--data-dir", options.store.data_dir,
               "Keeps what was compiled (default: ~/.local/share/tunefarm)")
      ->type_name("DIR");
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
