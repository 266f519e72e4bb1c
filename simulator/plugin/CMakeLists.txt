find_library(OCLGRIND_LIBRARY oclgrind)
if(OCLGRIND_LIBRARY)
  # It must be the very LLVM that Oclgrind links.
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${OCLGRIND_LIBRARY} OUTPUT_VARIABLE needs)
  string(REGEX MATCH "libLLVM[-.so]+([0-9]+)" needs "${needs}")
  find_path(OCLGRIND_LLVM_INCLUDE llvm/IR/Module.h PATHS /usr/lib/llvm-${CMAKE_MATCH_1}/include NO_DEFAULT_PATH)
  find_library(OCLGRIND_LLVM_LIBRARY LLVM-${CMAKE_MATCH_1})
endif()
if(NOT OCLGRIND_LLVM_INCLUDE)
  message(STATUS "No simulated devices: the headers of Oclgrind, or of its LLVM, are missing")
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
