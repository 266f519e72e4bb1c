# conda-forge has no Oclgrind, and the machine's own would not fit its compiler.
if(NOT uses_conda)
  find_library(OCLGRIND_LIBRARY oclgrind)
endif()
if(OCLGRIND_LIBRARY)
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${OCLGRIND_LIBRARY} OUTPUT_VARIABLE needs)
endif()
# The plugin is written for LLVM 14, which must be the very LLVM that Oclgrind links.
if(needs MATCHES "libLLVM[-.so]+14")
  find_path(OCLGRIND_LLVM_INCLUDE llvm/IR/Module.h PATHS /usr/lib/llvm-14/include NO_DEFAULT_PATH)
  find_library(OCLGRIND_LLVM_LIBRARY LLVM-14)
endif()
if(NOT OCLGRIND_LLVM_INCLUDE OR NOT OCLGRIND_LLVM_LIBRARY)
  message(STATUS "No simulated devices: they need Oclgrind on LLVM 14, and the headers of both")
  return()
endif()

add_library(tunefarm-sim MODULE checker.cpp costs.cpp listing.cpp machine.cpp optimizer.cpp program.cpp skipper.cpp
                                tracer.cpp unset_values.cpp)
target_include_directories(tunefarm-sim PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(tunefarm-sim SYSTEM PRIVATE ${OCLGRIND_LLVM_INCLUDE})
# Oclgrind has no run-time types. Three of its private members are needed: Context::m_plugins, Program::m_module and
# WorkGroup::m_groupSize.
target_compile_options(tunefarm-sim PRIVATE ${TUNEFARM_WARNINGS} -fno-rtti -fno-access-control)
target_compile_definitions(tunefarm-sim PRIVATE NDEBUG)
target_link_libraries(tunefarm-sim PRIVATE ${OCLGRIND_LIBRARY} ${OCLGRIND_LLVM_LIBRARY})
set_target_properties(tunefarm-sim PROPERTIES UNITY_BUILD ON LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS tunefarm-sim LIBRARY DESTINATION lib/tunefarm)
