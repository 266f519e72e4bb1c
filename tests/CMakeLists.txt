find_package(GTest REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)
include(GoogleTest)
add_subdirectory(cuda)

# Each test program is one translation unit: GoogleTest's headers cost more to compile than the tests do.
function(tunefarm_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cpp)
  add_executable(${name}_tests ${sources})
  set_target_properties(${name}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_compile_options(${name}_tests PRIVATE -O0 -Wall -Wextra -Wno-missing-field-initializers)
  target_compile_definitions(${name}_tests PRIVATE TUNEFARM_BINARY="$<TARGET_FILE:tunefarm>"
                                                   TUNEFARM_SOURCE="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${name}_tests PRIVATE tunefarm_cli PkgConfig::zmq GTest::gmock_main)
  add_dependencies(${name}_tests tunefarm)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 600)
endfunction()

tunefarm_tests(unit)
tunefarm_tests(hopper)
tunefarm_tests(farm)
target_link_libraries(farm_tests PRIVATE tunefarm_runtime OpenCL)

add_library(opencl_standin MODULE opencl/layer.cpp)
target_compile_options(opencl_standin PRIVATE -O1 ${TUNEFARM_WARNINGS})
add_dependencies(farm_tests opencl_standin)
# This test calls OpenCL in its own process, whose loader reads its layers only once.
foreach(driver nvidia rocm)
  add_test(NAME Runtime.LaunchesWorkGroupsOf1024/${driver}
           COMMAND farm_tests --gtest_filter=Runtime.LaunchesWorkGroupsOf1024)
  set_tests_properties(Runtime.LaunchesWorkGroupsOf1024/${driver} PROPERTIES
                       ENVIRONMENT "OPENCL_LAYERS=$<TARGET_FILE:opencl_standin>;STANDIN_OPENCL=${driver}")
endforeach()

add_executable(tunefarm_with_backend backend/host_c.cpp)
target_link_libraries(tunefarm_with_backend PRIVATE tunefarm_main ${CMAKE_DL_LIBS})
target_compile_definitions(farm_tests PRIVATE TUNEFARM_BINARY_WITH_BACKEND="$<TARGET_FILE:tunefarm_with_backend>")
add_dependencies(farm_tests tunefarm_with_backend)

add_executable(statement_checks statements/cases.cpp statements/main.cpp statements/pairs.cpp statements/subject.cpp
               statements/tensor_cases.cpp)
set_target_properties(statement_checks PROPERTIES UNITY_BUILD ON)
target_compile_options(statement_checks PRIVATE -Og -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(statement_checks PRIVATE tunefarm_cli Eigen3::Eigen PkgConfig::openblas)
add_executable(data_checks data/main.cpp)
target_compile_options(data_checks PRIVATE -Og -Wall -Wextra -Wno-missing-field-initializers)
target_link_libraries(data_checks PRIVATE tunefarm_backends)
foreach(device opencl oclgrind standin)
  if(NOT device STREQUAL standin OR TARGET cuda_standin)
    add_test(NAME Statements.AreRightOn/${device}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/statements/on ${PROJECT_BINARY_DIR} ${device} quick)
    set_tests_properties(Statements.AreRightOn/${device} PROPERTIES COST 100) # the longest start first
    # That many elements take two work-groups.
    add_test(NAME DeviceData.IsTheHostsOn/${device}
             COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/statements/on ${PROJECT_BINARY_DIR} ${device} 2101)
    set_tests_properties(DeviceData.IsTheHostsOn/${device} PROPERTIES ENVIRONMENT CHECKS=data_checks)
  endif()
endforeach()

add_test(NAME Python COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/run)
set_tests_properties(Python PROPERTIES COST 100 TIMEOUT 900)
add_test(NAME Jax COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/layouts/run)
set_tests_properties(Jax PROPERTIES COST 50 TIMEOUT 900)
add_test(NAME Triton COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/python/tensors/run)
set_tests_properties(Triton PROPERTIES COST 200 TIMEOUT 1500 SKIP_RETURN_CODE 77)

# Only tests/bench/blas installs these peers.
add_executable(blas_race EXCLUDE_FROM_ALL bench/blas_race.cpp bench/blas_peers.cpp)
target_link_libraries(blas_race PRIVATE tunefarm_runtime tunefarm_backends PkgConfig::openblas clblast OpenCL)
add_executable(search_probe bench/search_probe.cpp)
target_link_libraries(search_probe PRIVATE tunefarm_search)
add_executable(choice_cost bench/choice_cost.cpp)
target_link_libraries(choice_cost PRIVATE tunefarm_runtime tunefarm_backends Threads::Threads)
add_executable(descriptors_probe bench/descriptors_probe.cpp)
target_link_libraries(descriptors_probe PRIVATE tunefarm_common)
add_executable(gpu_checks gpu_checks/data_tools.cpp gpu_checks/main.cpp gpu_checks/measuring.cpp gpu_checks/verdicts.cpp
                          gpu_checks/kernels.cpp gpu_checks/workers.cpp)
set_target_properties(gpu_checks PROPERTIES UNITY_BUILD ON)
target_compile_options(gpu_checks PRIVATE -O1)
target_link_libraries(gpu_checks PRIVATE tunefarm_runtime tunefarm_backends)
