tunefarm_library(coordinator
  SOURCES campaign.cpp core.cpp ledger.cpp local_farm.cpp report.cpp run.cpp service.cpp warm_start.cpp
  USES tunefarm_db tunefarm_search Threads::Threads)
