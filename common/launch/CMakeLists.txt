tunefarm_library(launch
  SOURCES opencl_accelerator.cpp opencl_api.cpp opencl_devices.cpp opencl_kernel.cpp opencl_program.cpp
  USES tunefarm_common
  LINKS ${CMAKE_DL_LIBS})
