tunefarm_library(search
  SOURCES annealing.cpp blind.cpp diagram.cpp dispatch/portfolio.cpp dispatch/size_rule.cpp genetic.cpp
          graph/baseline.cpp graph/elimination.cpp graph/graph_search.cpp graph/shortlist.cpp
          group.cpp in_flight.cpp ledger.cpp local.cpp
          model/additive_model.cpp model/build_model.cpp model/candidates.cpp model/convergence.cpp
          model/gaussian_process.cpp model/model_guided.cpp model/price_list.cpp model/prior.cpp model/siblings.cpp
          model/similarity.cpp model/surrogate.cpp problem_space.cpp rules.cpp search.cpp space.cpp sweep.cpp walker.cpp
  USES tunefarm_common tunefarm_layout
  LINKS Eigen3::Eigen)
