tunefarm_library(coordinator
  SOURCES build_manager.cpp campaign.cpp campaign_scheduler.cpp candidates.cpp core.cpp cross_table.cpp exclusions.cpp
          fleet.cpp keyring.cpp lease_manager.cpp publish.cpp request.cpp run/budget.cpp
          run/deduplicator.cpp run/drift_monitor.cpp run/finals.cpp run/job.cpp run/job_factory.cpp run/journal.cpp
          run/leaderboard.cpp run/outcome_cache.cpp run/run.cpp run/signature_check.cpp run/starting_points.cpp
          run/trial_queue.cpp run/trial_source.cpp run/warm_start.cpp run/worker_health.cpp run/worker_history.cpp
          run/race_corrections.cpp run/suspect_default.cpp service.cpp
          pipeline/pipeline.cpp pipeline/run_slot.cpp pipeline/size_report.cpp pipeline/size_tuning.cpp
          pipeline/build_board.cpp pipeline/joint_search.cpp run/first_results.cpp run/program_key.cpp
          run/search_share.cpp run/trial_dispatcher.cpp run/shared_checks.cpp
  USES tunefarm_db tunefarm_search Threads::Threads)
