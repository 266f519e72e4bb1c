set(embedded "")
foreach(file host.h host.c opencl.c opencl.mk cuda.c cuda.mk)
  file(READ reproduce/folder/${file} contents)
  string(APPEND embedded "{\"${file}\", R\"embedded(${contents})embedded\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS reproduce/folder/${file})
endforeach()
file(CONFIGURE OUTPUT reproduce/embedded.inc CONTENT "@embedded@" @ONLY)

foreach(file devices/cuda/tools.cu probe/kernels.txt)
  file(READ ${file} contents)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  cmake_path(REPLACE_EXTENSION file inc)
  file(CONFIGURE OUTPUT ${file} CONTENT "R\"embedded(@contents@)embedded\"" @ONLY)
endforeach()

set(embedded "")
foreach(name 8800gtx gtx280 m2090 gtx680 k20c k20x hd7970 v100 a100 rtx3070 h100)
  file(READ devices/sim/gpus/${name}.toml contents)
  string(APPEND embedded "{\"${name}\", R\"embedded(${contents})embedded\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS devices/sim/gpus/${name}.toml)
endforeach()
file(CONFIGURE OUTPUT devices/sim/gpus.inc CONTENT "@embedded@" @ONLY)
add_subdirectory(devices/sim/plugin)

tunefarm_library(worker
  SOURCES agent.cpp channel.cpp device_lock.cpp devices/opencl.cpp devices/replay.cpp discovery.cpp
          executor.cpp measure/contents.cpp measure/guarded_buffer.cpp measure/kernel_device.cpp
          measure/sampling.cpp measure/variant.cpp measure/workload.cpp phases.cpp reproduce/commands.cpp reproduce/readme.cpp
          reproduce/reproduce.cpp reproduce/tables.cpp runner.cpp runner_process.cpp
          compiler_pool.cpp lookahead.cpp survey.cpp devices/cuda/compile_only.cpp devices/cuda/device.cpp
          devices/cuda/launches.cpp devices/cuda/memory.cpp devices/cuda/sensors.cpp devices/cuda/stopwatch.cpp
          devices/cuda/tools.cpp devices/cuda/accelerator.cpp devices/noise.cpp measure/race.cpp
          measure/steadiness.cpp measure/task.cpp pocl_cache.cpp
          devices/sim/accel_sim.cpp devices/sim/accelerator.cpp devices/sim/binder.cpp devices/sim/built_in.cpp
          devices/sim/device.cpp devices/sim/gpu.cpp devices/sim/layouts.cpp
          devices/sim/shrinking.cpp devices/sim/timer.cpp devices/sim/verifier.cpp
          devices/sim/model/coalescing.cpp devices/sim/model/estimate.cpp devices/sim/model/findings.cpp
          devices/sim/model/group_work.cpp devices/sim/model/memory_system.cpp devices/sim/model/occupancy.cpp
          devices/sim/model/sampling.cpp devices/sim/model/traffic.cpp
          devices/command/data.cpp devices/command/device.cpp devices/command/process.cpp
          devices/command/protocol.cpp devices/command/site.cpp devices/command/task.cpp devices/command/workshop.cpp
          probe/device_file.cpp probe/probe.cpp probe/stand.cpp probe/strides.cpp device.cpp measure/comparison.cpp
  USES tunefarm_layout tunefarm_wire tunefarm_launch
  LINKS Eigen3::Eigen)
