tunefarm_library(cli
  SOURCES output.cpp progress.cpp
  USES tunefarm_dashboard)

# Any program that links these objects is tunefarm, with whatever back ends it registers.
add_library(tunefarm_main OBJECT main.cpp command_line.cpp completion.cpp first_steps.cpp hardware.cpp lab.cpp
                                 profiles.cpp shared_flags.cpp sharing.cpp store.cpp tuning.cpp)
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
# The program prefers a server of this name beside itself.
if(TUNEFARM_SERVER)
  file(REAL_PATH ${TUNEFARM_SERVER} server)
  file(CREATE_LINK ${server} ${PROJECT_BINARY_DIR}/tunefarm-redis SYMBOLIC)
endif()
