tunefarm_library(worker
  SOURCES agent.cpp channel.cpp device_lock.cpp devices/opencl.cpp devices/replay.cpp discovery.cpp
          executor.cpp measure/contents.cpp measure/guarded_buffer.cpp measure/kernel_device.cpp
          measure/sampling.cpp measure/variant.cpp measure/workload.cpp phases.cpp runner.cpp
          runner_process.cpp
  USES tunefarm_wire tunefarm_launch)
