# What builds and launches kernels. Applications link this too, through the runtime library.
tunefarm_library(launch
  SOURCES accelerator.cpp binary_files.cpp combined_source.cpp cuda/architecture.cpp cuda/compiler.cpp cuda/cubin.cpp
          cuda/devices.cpp cuda/driver.cpp cuda/fit.cpp cuda/host_headers.cpp cuda/nvrtc.cpp cuda/program.cpp
          cuda/signature.cpp cuda/unit.cpp driver_threads.cpp opencl/accelerator.cpp opencl/api.cpp opencl/builds.cpp
          opencl/devices.cpp opencl/kernel.cpp opencl/program.cpp opencl/typedefs.cpp
  USES tunefarm_problem
  LINKS ${CMAKE_DL_LIBS})

foreach(backend cuda opencl)
  tunefarm_embed(${backend}/driver_calls.inc FILES ${backend}/reproduce/${backend}.c)
  tunefarm_embed(${backend}/makefile.inc FILES ${backend}/reproduce/${backend}.mk)
endforeach()
tunefarm_embed(cuda/tools.inc FILES cuda/tuning/tools.cu)

# What only tuning needs.
tunefarm_library(backends
  SOURCES backend.cpp cuda/tuning/accelerator.cpp cuda/tuning/backend.cpp cuda/tuning/compute_sanitizer.cpp
          cuda/tuning/launches.cpp cuda/tuning/memory.cpp cuda/tuning/sensors.cpp cuda/tuning/stopwatch.cpp
          cuda/tuning/tools.cpp opencl/tuning/backend.cpp opencl/tuning/pocl_cache.cpp registry.cpp sanitizing.cpp
  USES tunefarm_launch)
