tunefarm_library(backends
  SOURCES accelerator.cpp binary_files.cpp combined_source.cpp cuda/architecture.cpp cuda/compiler.cpp cuda/cubin.cpp
          cuda/devices.cpp cuda/driver.cpp cuda/fit.cpp cuda/host_headers.cpp cuda/nvrtc.cpp cuda/program.cpp
          cuda/signature.cpp cuda/unit.cpp driver_threads.cpp opencl/accelerator.cpp opencl/api.cpp opencl/builds.cpp
          opencl/devices.cpp opencl/kernel.cpp opencl/program.cpp
  USES tunefarm_problem
  LINKS ${CMAKE_DL_LIBS})
