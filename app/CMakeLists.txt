tunefarm_library(app
  SOURCES answers.cpp architectures.cpp backup.cpp bundle_code.cpp
          best.cpp builtin_backend.cpp campaign_results.cpp campaign_watcher.cpp
          catalog_lookup.cpp check.cpp client.cpp
          compare/compare.cpp compare/comparison.cpp compare/device.cpp compare/trials.cpp compare/winners.cpp
          coordinator.cpp device_file.cpp device_options.cpp device_settings.cpp devices.cpp doctor.cpp explain.cpp
          export.cpp generate.cpp import.cpp init.cpp key_list.cpp lab.cpp
          layout_advice.cpp layout_comparison.cpp layout_ranking.cpp
          listing.cpp local_farm.cpp local_workers.cpp option_values.cpp output_file.cpp pins.cpp probe.cpp
          problem_argument.cpp profiles.cpp progress.cpp prune.cpp recheck.cpp repair.cpp report.cpp reproduce.cpp
          roofline.cpp run_once.cpp sandbox_options.cpp
          serving/export.cpp serving/format.cpp serving/reader.cpp serving/winners.cpp
          space.cpp store_access.cpp store_options.cpp stored_campaigns.cpp submission.cpp submit.cpp
          tune.cpp wall_clock.cpp worker.cpp init_trial.cpp
  USES tunefarm_coordinator tunefarm_worker tunefarm_kernels)
