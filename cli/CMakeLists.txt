tunefarm_library(cli
  SOURCES asking.cpp best.cpp check.cpp control.cpp coordinator.cpp devices.cpp export.cpp flag_values.cpp generate.cpp import.cpp problem_argument.cpp
          json.cpp lab_view.cpp listing.cpp members.cpp pin.cpp portfolio_view.cpp profiles.cpp progress.cpp
          recheck.cpp reproduce.cpp results.cpp space.cpp status.cpp store_access.cpp submission.cpp submit.cpp
          table.cpp tune.cpp wall_clock.cpp worker.cpp
          backup.cpp prune.cpp restore.cpp device_file.cpp explain.cpp probe.cpp roofline.cpp
          layout.cpp layout_view.cpp output_file.cpp
  USES tunefarm_coordinator tunefarm_worker tunefarm_kernels)

add_executable(tunefarm main.cpp flags/command_line.cpp flags/lab.cpp flags/profiles.cpp flags/store.cpp
                        flags/hardware.cpp flags/tuning.cpp)
target_compile_definitions(tunefarm PRIVATE TUNEFARM_VERSION="${PROJECT_VERSION}")
target_compile_options(tunefarm PRIVATE ${TUNEFARM_WARNINGS})
target_link_libraries(tunefarm PRIVATE tunefarm_cli CLI11::CLI11)
# As one unit, for CLI11 is slow to compile.
set_target_properties(tunefarm PROPERTIES UNITY_BUILD ON RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(TARGET tunefarm-sim)
  add_dependencies(tunefarm tunefarm-sim)
endif()
install(TARGETS tunefarm)
