tunefarm_library(db
  SOURCES catalogs.cpp datasets.cpp exchange.cpp measurements.cpp run_ids.cpp run_log.cpp run_report.cpp
          run_assurance.cpp run_result.cpp run_trials.cpp
          store.cpp store_writer.cpp stored_rules.cpp summaries.cpp transaction.cpp
          backup.cpp backup_file.cpp bulk.cpp pruning.cpp redis.cpp redis_address.cpp redis_store.cpp salvage.cpp
          files/append_only.cpp files/inspection.cpp files/replacement.cpp files/seal.cpp
          offline_store.cpp private_server.cpp server_program.cpp snapshot_server.cpp store_supervisor.cpp
  USES tunefarm_choice tunefarm_wire
  LINKS PkgConfig::hiredis Threads::Threads ${zlib})
