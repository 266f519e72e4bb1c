tunefarm_library(common
  SOURCES axis.cpp csv.cpp descriptor.cpp element.cpp error.cpp expression/expression.cpp
          expression/integer_bounds.cpp expression/integer_program.cpp expression/interpreter.cpp
          expression/operations.cpp expression/parser.cpp gzip.cpp hash.cpp identify.cpp
          hardware/amd.cpp hardware/arm.cpp hardware/built_in.cpp hardware/host.cpp hardware/intel.cpp
          hardware/limits.cpp hardware/model_key.cpp hardware/nvidia.cpp hardware/rules.cpp hardware/words.cpp
          hardware/x86.cpp
          json_value.cpp ownership.cpp pages.cpp problem/arguments.cpp problem/calls.cpp problem/commands.cpp problem/document.cpp problem/field.cpp
          problem/files.cpp problem/launches.cpp problem/load.cpp problem/vocabulary.cpp
          problem/npy.cpp problem/options.cpp problem/plan.cpp problem/problem.cpp problem/source.cpp
          problem/t1.cpp profile.cpp recording/csv.cpp recording/document.cpp recording/fields.cpp
          recording/kernel_tuner.cpp recording/recording.cpp recording/t4.cpp scratch.cpp system.cpp trial.cpp
          problem/twins.cpp problem/verification.cpp statistics.cpp value.cpp
          hlo/calls.cpp hlo/graph.cpp hlo/module.cpp hlo/rewrite.cpp hlo/scanner.cpp hlo/shape.cpp hlo/work.cpp
  USES fmt::fmt nlohmann_json::nlohmann_json
  LINKS csv Eigen3::Eigen PkgConfig::xxhash tomlplusplus::tomlplusplus ZLIB::ZLIB)
