set(toolkits $ENV{CUDA_HOME} $ENV{CUDA_PATH} /usr/local/cuda $ENV{CONDA_PREFIX})
find_path(STANDIN_CUDA_INCLUDE cuda.h HINTS ${toolkits} PATH_SUFFIXES include targets/x86_64-linux/include)
find_library(STANDIN_NVRTC NAMES libnvrtc.so.13 nvrtc HINTS ${toolkits}
             PATH_SUFFIXES lib64 lib targets/x86_64-linux/lib)
if(STANDIN_CUDA_INCLUDE)
  file(STRINGS ${STANDIN_CUDA_INCLUDE}/cuda.h is_cuda_13 REGEX "^#define CUDA_VERSION 13")
endif()
if(NOT is_cuda_13 OR NOT EXISTS ${STANDIN_CUDA_INCLUDE}/cublas_v2.h OR NOT STANDIN_NVRTC OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  message(STATUS "The stand-in CUDA driver is left out: it needs x86-64, and the toolkit of CUDA 13")
  return()
endif()

file(REAL_PATH ${STANDIN_NVRTC} nvrtc)
function(standin_part name kind)
  add_library(standin_${name} ${kind} ${ARGN})
  set_target_properties(standin_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                        POSITION_INDEPENDENT_CODE ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/standin)
  target_include_directories(standin_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_include_directories(standin_${name} SYSTEM PRIVATE ${STANDIN_CUDA_INCLUDE})
  target_compile_options(standin_${name} PRIVATE -O1 -fno-semantic-interposition ${TUNEFARM_WARNINGS})
  target_compile_definitions(standin_${name} PRIVATE
    STANDIN_COMPILER="${CMAKE_CXX_COMPILER}" STANDIN_SOURCE="${PROJECT_SOURCE_DIR}"
    STANDIN_CUDA_INCLUDE="${STANDIN_CUDA_INCLUDE}" STANDIN_NVRTC="${nvrtc}")
  if(kind STREQUAL SHARED)
    target_link_libraries(standin_${name} PRIVATE standin_support ${CMAKE_DL_LIBS})
    target_link_options(standin_${name} PRIVATE
      LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete LINKER:-z,defs)
  endif()
endfunction()

standin_part(support STATIC cards.cpp cubin.cpp folder.cpp occupancy.cpp)
# Kernels spend their time in this part of the driver.
standin_part(execution OBJECT barriers.cpp blocks.cpp shared_memory.cpp ptx/access.cpp ptx/conversions.cpp
             ptx/interpreter.cpp ptx/loads.cpp ptx/mbarriers.cpp ptx/mma.cpp ptx/numbers.cpp ptx/parser.cpp
             ptx/progress.cpp ptx/scalars.cpp ptx/synchronising.cpp ptx/syntax.cpp ptx/tma.cpp ptx/wgmma.cpp)
target_compile_options(standin_execution PRIVATE -O2)
standin_part(driver SHARED contexts.cpp copies.cpp devices.cpp errors.cpp graphs.cpp host_code.cpp inline_asm.cpp launches.cpp
             memory.cpp modules.cpp mps.cpp old_names.cpp sensors.cpp streams.cpp tensor_maps.cpp virtual_memory.cpp)
standin_part(nvml SHARED nvml.cpp)
standin_part(spy SHARED host_source.cpp nvrtc_spy.cpp)
standin_part(blas SHARED cublas.cpp)
standin_part(abi_check OBJECT abi_check.cpp)
set_target_properties(standin_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1)
set_target_properties(standin_nvml PROPERTIES OUTPUT_NAME nvidia-ml SUFFIX .so.1)
set_target_properties(standin_spy PROPERTIES OUTPUT_NAME nvrtc-spy)
set_target_properties(standin_blas PROPERTIES OUTPUT_NAME cublasLt SUFFIX .so.13)
target_link_libraries(standin_driver PRIVATE standin_execution)
target_link_libraries(standin_nvml PRIVATE standin_driver)
target_link_libraries(standin_blas PRIVATE standin_driver)

add_custom_target(cuda_standin)
add_dependencies(cuda_standin standin_driver standin_nvml standin_spy standin_blas standin_abi_check)

# The cases share their compiled kernels, so they are one test.
add_executable(standin_checks checks/ptx_test.cpp)
target_include_directories(standin_checks PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(standin_checks SYSTEM PRIVATE ${STANDIN_CUDA_INCLUDE})
target_compile_options(standin_checks PRIVATE -O0 ${TUNEFARM_WARNINGS})
target_compile_definitions(standin_checks PRIVATE
  STANDIN_SOURCE="${PROJECT_SOURCE_DIR}" STANDIN_CUDA_INCLUDE="${STANDIN_CUDA_INCLUDE}")
target_link_libraries(standin_checks PRIVATE standin_driver standin_spy standin_support GTest::gmock_main)
add_test(NAME StandIn.EmulatesPtx COMMAND standin_checks)
# A real driver on the library path would otherwise come first.
set_tests_properties(StandIn.EmulatesPtx PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/tests/standin)
