set(embedded "")
foreach(file host.h host.c opencl.c opencl.mk cuda.c cuda.mk)
  file(READ reproduce/folder/${file} contents)
  string(APPEND embedded "{\"${file}\", R\"embedded(${contents})embedded\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS reproduce/folder/${file})
endforeach()
file(CONFIGURE OUTPUT reproduce/embedded.inc CONTENT "@embedded@" @ONLY)

file(READ devices/cuda/tools.cu contents)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS devices/cuda/tools.cu)
file(CONFIGURE OUTPUT devices/cuda/tools.inc CONTENT "R\"embedded(@contents@)embedded\"" @ONLY)

tunefarm_library(worker
  SOURCES agent.cpp channel.cpp device_lock.cpp devices/opencl.cpp devices/replay.cpp discovery.cpp
          executor.cpp measure/contents.cpp measure/guarded_buffer.cpp measure/kernel_device.cpp
          measure/sampling.cpp measure/variant.cpp measure/workload.cpp phases.cpp reproduce/readme.cpp
          reproduce/reproduce.cpp reproduce/tables.cpp runner.cpp runner_process.cpp
          compiler_pool.cpp lookahead.cpp survey.cpp devices/cuda/compile_only.cpp devices/cuda/device.cpp
          devices/cuda/launches.cpp devices/cuda/memory.cpp devices/cuda/sensors.cpp devices/cuda/stopwatch.cpp
          devices/cuda/tools.cpp devices/cuda/accelerator.cpp devices/noise.cpp measure/race.cpp
          measure/steadiness.cpp measure/task.cpp pocl_cache.cpp
  USES tunefarm_wire tunefarm_launch
  LINKS Eigen3::Eigen)
