set(embedded "")
foreach(file host.c Makefile)
  file(READ reproduce/folder/${file} contents)
  string(APPEND embedded "{\"${file}\", R\"embedded(${contents})embedded\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS reproduce/folder/${file})
endforeach()
file(CONFIGURE OUTPUT reproduce/embedded.inc CONTENT "@embedded@" @ONLY)

tunefarm_library(worker
  SOURCES agent.cpp channel.cpp device_lock.cpp devices/opencl.cpp devices/replay.cpp discovery.cpp
          executor.cpp measure/contents.cpp measure/guarded_buffer.cpp measure/kernel_device.cpp
          measure/sampling.cpp measure/variant.cpp measure/workload.cpp phases.cpp reproduce/readme.cpp
          reproduce/reproduce.cpp reproduce/tables.cpp runner.cpp runner_process.cpp
  USES tunefarm_wire tunefarm_launch)
