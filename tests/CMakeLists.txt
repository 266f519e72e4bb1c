find_package(GTest REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)
include(GoogleTest)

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
tunefarm_tests(farm)
target_link_libraries(farm_tests PRIVATE tunefarm_runtime OpenCL)

add_executable(gemm_versus_openblas bench/gemm_versus_openblas.cpp)
target_link_libraries(gemm_versus_openblas PRIVATE tunefarm_cli PkgConfig::openblas)
add_executable(search_probe bench/search_probe.cpp)
target_link_libraries(search_probe PRIVATE tunefarm_search)
add_executable(choice_cost bench/choice_cost.cpp)
target_link_libraries(choice_cost PRIVATE tunefarm_runtime tunefarm_launch Threads::Threads)
add_executable(descriptors_probe bench/descriptors_probe.cpp)
target_link_libraries(descriptors_probe PRIVATE tunefarm_common)
