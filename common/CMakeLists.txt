tunefarm_library(common
  SOURCES descriptor.cpp element.cpp error.cpp expression/expression.cpp expression/interpreter.cpp
          expression/operations.cpp expression/parser.cpp hash.cpp identify.cpp pages.cpp problem/field.cpp
          problem/files.cpp problem/load.cpp problem/npy.cpp problem/plan.cpp problem/problem.cpp
          problem/source.cpp scratch.cpp system.cpp trial.cpp value.cpp
  USES fmt::fmt
  LINKS Eigen3::Eigen PkgConfig::xxhash tomlplusplus::tomlplusplus)
