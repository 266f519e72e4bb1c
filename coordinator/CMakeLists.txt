tunefarm_library(coordinator
  SOURCES campaign.cpp campaign_scheduler.cpp candidates.cpp client.cpp core.cpp cross_table.cpp drift_monitor.cpp
          exclusions.cpp fleet.cpp keyring.cpp lease_manager.cpp local_farm.cpp pipeline.cpp publish.cpp request.cpp
          run.cpp run_blame.cpp run_finals.cpp run_jobs.cpp run_lookahead.cpp run_results.cpp run_twins.cpp
          service.cpp warm_start.cpp worker_history.cpp
  USES tunefarm_db tunefarm_search Threads::Threads)
