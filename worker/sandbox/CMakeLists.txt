# What a supervisor grants a runner, and how the runner gives up all else.
tunefarm_library(sandbox
  SOURCES allowance.cpp confine.cpp denials.cpp file_rules.cpp readable_paths.cpp sandbox.cpp system_call_filter.cpp
  USES tunefarm_channel
  LINKS PkgConfig::seccomp)
