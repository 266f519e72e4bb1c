tunefarm_library(runner
  SOURCES compile_handler.cpp devices/command/activity.cpp devices/command/build_folder.cpp devices/command/data.cpp
          devices/command/device.cpp devices/command/failures.cpp devices/command/free_card.cpp
          devices/command/process.cpp devices/command/program_subject.cpp
          devices/command/protocol.cpp devices/command/session.cpp devices/noise.cpp
          devices/recorded_compiler.cpp devices/replay.cpp
          devices/sim/device.cpp devices/sim/layouts.cpp devices/sim/simulated_subject.cpp devices/sim/timer.cpp
          devices/sim/verifier.cpp measure/audit.cpp measure/case_selector.cpp measure/comparison.cpp
          devices/tensors/adapter.cpp devices/tensors/compiler.cpp devices/tensors/fork_server.cpp
          devices/tensors/session.cpp devices/tensors/tensor_subject.cpp devices/tensors/vote.cpp
          measure/calling_back.cpp
          measure/contents.cpp measure/finalist_check.cpp measure/fresh_contents.cpp measure/guarded_buffer.cpp
          measure/kernel_device.cpp measure/kernel_subject.cpp measure/measuring_loop.cpp measure/peaks.cpp
          measure/race.cpp measure/sampling.cpp measure/steadiness.cpp measure/time_floor.cpp measure/variant.cpp
          measure/vault.cpp measure/workload.cpp measure/workload_cache.cpp runner.cpp sanitize/handler.cpp
          sanitize/oclgrind.cpp sanitize/suspect.cpp sanitize/watched_run.cpp supervisor_link.cpp measure/like_clocks.cpp
  USES tunefarm_sandbox
  LINKS Eigen3::Eigen)
