# What builds and launches kernels. Applications link this too, through the runtime library.
tunefarm_library(launch
  SOURCES accelerator.cpp binary_files.cpp combined_source.cpp cuda/architecture.cpp cuda/carried_code.cpp
          cuda/compiler.cpp cuda/cubin.cpp
          cuda/devices.cpp cuda/driver.cpp cuda/fit.cpp cuda/host_code.cpp cuda/host_headers.cpp cuda/nvrtc.cpp
          cuda/program.cpp cuda/signature.cpp cuda/toolkit.cpp cuda/unit.cpp driver_threads.cpp opencl/api.cpp opencl/builds.cpp
          opencl/devices.cpp opencl/kernel.cpp opencl/program.cpp opencl/typedefs.cpp
  USES tunefarm_problem
  LINKS ${CMAKE_DL_LIBS})

foreach(backend cuda opencl)
  tunefarm_embed(${backend}/driver_calls.inc FILES ${backend}/reproduce/${backend}.c)
  tunefarm_embed(${backend}/makefile.inc FILES ${backend}/reproduce/${backend}.mk)
endforeach()
tunefarm_embed(cuda/tools.inc FILES cuda/tuning/tools.cu)
tunefarm_embed(data/tools.inc FILES data/generator.c data/survey.c data/kernels.c)
tunefarm_embed(opencl/tools.inc FILES opencl/tuning/tools.cl)

# What only tuning needs.
tunefarm_library(backends
  SOURCES backend.cpp cuda/tuning/accelerator.cpp cuda/tuning/backend.cpp cuda/tuning/compute_sanitizer.cpp
          cuda/tuning/data_tools.cpp cuda/tuning/launches.cpp cuda/tuning/memory.cpp cuda/tuning/programs.cpp
          cuda/tuning/sharing.cpp
          cuda/tuning/sensors.cpp cuda/tuning/stopwatch.cpp cuda/tuning/tools.cpp data/elements.cpp data/host_loops.cpp
          data/on_host.cpp data/patterns.cpp hip/backend.cpp hip/runtime.cpp opencl/tuning/accelerator.cpp
          opencl/tuning/backend.cpp opencl/tuning/data_tools.cpp opencl/tuning/memory.cpp opencl/tuning/pocl_cache.cpp
          registry.cpp sanitizing.cpp driver_needs.cpp gpu_access.cpp
  USES tunefarm_launch)
# Only -O3 vectorizes loops of unknown length.
set_source_files_properties(data/host_loops.cpp PROPERTIES COMPILE_OPTIONS -O3 SKIP_UNITY_BUILD_INCLUSION ON)
