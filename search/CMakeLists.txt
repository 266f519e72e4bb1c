tunefarm_library(search
  SOURCES annealing.cpp blind.cpp diagram.cpp dispatch/portfolio.cpp dispatch/size_rule.cpp genetic.cpp
          group.cpp local.cpp model/model_guided.cpp
          model/prior.cpp model/process.cpp model/similarity.cpp problem_space.cpp rules.cpp search.cpp
          space.cpp walker.cpp
  USES tunefarm_common
  LINKS Eigen3::Eigen)
