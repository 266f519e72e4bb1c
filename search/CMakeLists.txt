tunefarm_library(search
  SOURCES blind.cpp diagram.cpp group.cpp local.cpp problem_space.cpp rules.cpp search.cpp space.cpp
          walker.cpp
  USES tunefarm_common)
