tunefarm_embed(reproduce/embedded.inc KEY FILENAME FILES reproduce/folder/host.h reproduce/folder/host.c)
tunefarm_embed(probe/kernels.inc FILES probe/kernels.txt)

tunefarm_library(worker
  SOURCES agent.cpp channel.cpp compile_check.cpp compile_handler.cpp compiler_pool.cpp device.cpp device_id.cpp
          device_lock.cpp devices/command/build_folder.cpp devices/command/data.cpp devices/command/device.cpp
          devices/command/process.cpp devices/command/program_subject.cpp devices/command/protocol.cpp
          devices/command/session.cpp devices/noise.cpp devices/replay.cpp devices/sim/device.cpp
          devices/sim/layouts.cpp devices/sim/timer.cpp devices/sim/verifier.cpp discovery.cpp executor.cpp
          lookahead.cpp measure/comparison.cpp measure/contents.cpp measure/guarded_buffer.cpp
          measure/kernel_device.cpp measure/kernel_subject.cpp measure/measuring_loop.cpp measure/race.cpp
          measure/sampling.cpp measure/steadiness.cpp measure/variant.cpp measure/workload.cpp phases.cpp
          probe/device_file.cpp probe/probe.cpp probe/probe_runner.cpp probe/strides.cpp reproduce/commands.cpp
          reproduce/readme.cpp reproduce/reproduce.cpp reproduce/tables.cpp runner.cpp runner_process.cpp
  USES tunefarm_backends tunefarm_simulator tunefarm_wire
  LINKS Eigen3::Eigen)
