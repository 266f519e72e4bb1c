tunefarm_library(cli
  SOURCES asking.cpp backup.cpp best.cpp check.cpp compare.cpp compare_device.cpp compare_trials.cpp
          control.cpp coordinator.cpp device_file.cpp
          devices.cpp doctor.cpp explain.cpp export.cpp flag_values.cpp generate.cpp import.cpp init.cpp layout.cpp
          layout_view.cpp members.cpp output_file.cpp pin.cpp probe.cpp problem_argument.cpp profiles.cpp
          progress.cpp prune.cpp recheck.cpp repair.cpp report.cpp reproduce.cpp restore.cpp results.cpp roofline.cpp
          space.cpp status.cpp store_access.cpp submission.cpp submit.cpp tune.cpp wall_clock.cpp worker.cpp
  USES tunefarm_dashboard tunefarm_worker tunefarm_kernels)

# Any program that links these objects is tunefarm, with whatever back ends it registers.
add_library(tunefarm_main OBJECT main.cpp flags/command_line.cpp flags/lab.cpp flags/profiles.cpp flags/store.cpp
                                 flags/first_steps.cpp flags/hardware.cpp flags/sharing.cpp flags/tuning.cpp)
target_compile_definitions(tunefarm_main PRIVATE TUNEFARM_VERSION="${PROJECT_VERSION}")
target_compile_options(tunefarm_main PRIVATE ${TUNEFARM_WARNINGS})
target_link_libraries(tunefarm_main PUBLIC tunefarm_cli PRIVATE CLI11::CLI11)
# As one unit, for CLI11 is slow to compile.
set_target_properties(tunefarm_main PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(tunefarm)
target_link_libraries(tunefarm PRIVATE tunefarm_main)
set_target_properties(tunefarm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(TARGET tunefarm-sim)
  add_dependencies(tunefarm tunefarm-sim)
endif()
install(TARGETS tunefarm)
