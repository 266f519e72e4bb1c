tunefarm_library(launch
  SOURCES accelerator.cpp binary_files.cpp opencl_accelerator.cpp opencl_api.cpp opencl_devices.cpp opencl_kernel.cpp
          opencl_program.cpp cuda/architecture.cpp cuda/compiler.cpp cuda/cubin.cpp cuda/devices.cpp cuda/driver.cpp
          cuda/fit.cpp cuda/nvrtc.cpp cuda/program.cpp cuda/signature.cpp cuda/unit.cpp
          combined_source.cpp opencl_builds.cpp cuda/host_headers.cpp driver_threads.cpp
  USES tunefarm_common
  LINKS ${CMAKE_DL_LIBS})
