tunefarm_library(views
  SOURCES answer.cpp assurance.cpp backup.cpp campaign_results.cpp check.cpp comparison.cpp cut_short.cpp devices.cpp
          doctor.cpp explain.cpp export.cpp import.cpp key_list.cpp lab_view.cpp layout_advice.cpp layout_comparison.cpp
          layout_ranking.cpp listing.cpp pins.cpp portfolio_view.cpp probe.cpp progress.cpp prune.cpp repair.cpp
          run_once.cpp serving_files.cpp space.cpp table.cpp trial_json.cpp wall_clock.cpp written_files.cpp
  USES tunefarm_app)
