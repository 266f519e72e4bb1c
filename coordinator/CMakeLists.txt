tunefarm_library(coordinator
  SOURCES agenda.cpp audit.cpp campaign.cpp client.cpp core.cpp cross_table.cpp entrants.cpp exclusions.cpp fleet.cpp
          foreman.cpp keyring.cpp lane.cpp local_farm.cpp publish.cpp request.cpp run.cpp
          run_blame.cpp run_finals.cpp run_jobs.cpp run_lookahead.cpp run_results.cpp run_twins.cpp service.cpp
          warm_start.cpp yardstick.cpp
  USES tunefarm_db tunefarm_search Threads::Threads)
