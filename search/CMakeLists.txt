tunefarm_library(search
  SOURCES annealing.cpp blind.cpp diagram.cpp dispatch/portfolio.cpp dispatch/size_rule.cpp genetic.cpp
          graph/elimination.cpp graph/graph_search.cpp group.cpp in_flight.cpp local.cpp model/gaussian_process.cpp
          model/model_guided.cpp model/prior.cpp model/similarity.cpp problem_space.cpp rules.cpp search.cpp space.cpp
          sweep.cpp walker.cpp
  USES tunefarm_common tunefarm_layout
  LINKS Eigen3::Eigen)
