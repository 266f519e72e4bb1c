# The channel between a supervisor and its runners, and the plain types that both know.
tunefarm_library(channel
  SOURCES channel.cpp device.cpp device_id.cpp phases.cpp sealed_bytes.cpp
  USES tunefarm_backends tunefarm_simulator tunefarm_wire)

add_subdirectory(sandbox)
add_subdirectory(supervisor)
add_subdirectory(runner)

tunefarm_embed(reproduce/embedded.inc KEY FILENAME FILES reproduce/folder/host.h reproduce/folder/host.c)
tunefarm_embed(probe/kernels.inc FILES probe/kernels.txt)

# All that commands link: the supervisor and the runner, and the probe and reproductions, which are built on them.
tunefarm_library(worker
  SOURCES probe/device_file.cpp probe/probe.cpp probe/probe_runner.cpp probe/strides.cpp reproduce/commands.cpp
          reproduce/readme.cpp reproduce/reproduce.cpp reproduce/tables.cpp
  USES tunefarm_supervisor tunefarm_runner)
