tunefarm_library(views
  SOURCES answer.cpp campaigns.cpp comparison.cpp json.cpp lab_view.cpp listing.cpp portfolio_view.cpp table.cpp
          winners.cpp
  USES tunefarm_coordinator)
