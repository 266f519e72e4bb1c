tunefarm_library(problem
  SOURCES arguments.cpp array_file.cpp awkward_sizes.cpp c_condition.cpp c_preprocessor.cpp c_reader.cpp calls.cpp commands.cpp
          device_need.cpp document.cpp duplicates.cpp files.cpp
          hlo/calls.cpp hlo/entry.cpp hlo/graph.cpp hlo/module.cpp hlo/rewrite.cpp
          hlo/scanner.cpp hlo/shape.cpp hlo/work.cpp inputs.cpp launches.cpp load.cpp npy.cpp options.cpp plan.cpp
          problem.cpp recording/csv.cpp recording/document.cpp recording/fields.cpp recording/kernel_tuner.cpp
          recording/recording.cpp recording/recording_set.cpp recording/t4.cpp source.cpp successor_source.cpp
          t1/arguments.cpp t1/file.cpp t1/kernel.cpp t1/space.cpp t1/t1.cpp
          tensor_program.cpp used_macros.cpp verification.cpp vocabulary.cpp
          callbacks.cpp
  USES tunefarm_common
  LINKS Eigen3::Eigen)
