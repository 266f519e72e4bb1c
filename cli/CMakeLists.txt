tunefarm_library(cli
  SOURCES best.cpp control.cpp coordinator.cpp devices.cpp export.cpp flag_values.cpp import.cpp json.cpp
          lab_view.cpp members.cpp progress.cpp reproduce.cpp results.cpp space.cpp status.cpp
          store_access.cpp submission.cpp submit.cpp table.cpp tune.cpp worker.cpp
  USES tunefarm_coordinator tunefarm_worker tunefarm_kernels)

add_executable(tunefarm main.cpp)
target_compile_definitions(tunefarm PRIVATE TUNEFARM_VERSION="${PROJECT_VERSION}")
target_compile_options(tunefarm PRIVATE ${TUNEFARM_WARNINGS})
target_link_libraries(tunefarm PRIVATE tunefarm_cli CLI11::CLI11)
set_target_properties(tunefarm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS tunefarm)
