tunefarm_library(coordinator
  SOURCES agenda.cpp audit.cpp campaign.cpp client.cpp core.cpp fleet.cpp foreman.cpp keyring.cpp ledger.cpp
          local_farm.cpp report.cpp request.cpp run.cpp run_blame.cpp run_results.cpp service.cpp
          warm_start.cpp
  USES tunefarm_db tunefarm_search Threads::Threads)
