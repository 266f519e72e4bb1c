tunefarm_library(common
  SOURCES axis.cpp backend_traits.cpp csv.cpp descriptor.cpp element.cpp error.cpp expression/expression.cpp
          expression/integer_bounds.cpp expression/integer_program.cpp expression/interpreter.cpp
          expression/operations.cpp expression/parser.cpp field.cpp gzip.cpp hardware/amd.cpp hardware/arm.cpp
          hardware/built_in.cpp hardware/host.cpp hardware/intel.cpp hardware/limits.cpp hardware/model_key.cpp
          hardware/nvidia.cpp hardware/rules.cpp hardware/words.cpp hardware/x86.cpp hash.cpp identify.cpp
          json_value.cpp objective.cpp ownership.cpp pages.cpp profile.cpp scratch.cpp statistics.cpp system.cpp
          trial.cpp value.cpp clocks.cpp
  USES ${fmt} nlohmann_json::nlohmann_json
  LINKS Eigen3::Eigen ${xxhash} ${toml} ${zlib} Threads::Threads)
