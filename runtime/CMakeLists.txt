include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(tunefarm_runtime SHARED arguments.cpp asking.cpp binary_cache.cpp c_interface.cpp chooser.cpp launcher.cpp
                                    cuda_launcher.cpp cuda_context_state.cpp describing.cpp programs.cpp scratch_pool.cpp)
target_include_directories(tunefarm_runtime PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_compile_options(tunefarm_runtime PRIVATE ${TUNEFARM_WARNINGS} -fno-semantic-interposition)
target_link_libraries(tunefarm_runtime PRIVATE tunefarm_choice tunefarm_launch Threads::Threads)
# Choices last as long as the process, so the library is never unloaded.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(tunefarm_runtime PRIVATE LINKER:--version-script=${exports},--as-needed,-z,defs,-z,nodelete)
# As one unit, which compiles sooner, and lets a repeated choice be inlined.
set_target_properties(tunefarm_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 LINK_DEPENDS ${exports}
                      OUTPUT_NAME tunefarm EXPORT_NAME runtime SOVERSION 1)
# Whatever builds the program leaves a tree that installs.
add_dependencies(tunefarm tunefarm_runtime)

file(RELATIVE_PATH includes_from_libraries ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(tunefarm.pc.in tunefarm.pc @ONLY)
write_basic_package_version_file(tunefarm-config-version.cmake COMPATIBILITY AnyNewerVersion)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME runtime)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/tunefarm)
install(TARGETS tunefarm_runtime EXPORT tunefarm INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT tunefarm NAMESPACE tunefarm:: FILE tunefarm-targets.cmake DESTINATION ${package})
install(FILES tunefarm-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/tunefarm-config-version.cmake DESTINATION ${package})
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/tunefarm.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
