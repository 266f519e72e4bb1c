cmake_minimum_required(VERSION 3.22)
project(tunefarm VERSION 0.1.0 LANGUAGES NONE DESCRIPTION "Distributed autotuning of OpenCL and CUDA kernels")

option(TUNEFARM_TESTS "Build the tests and benchmarks" OFF)
option(TUNEFARM_FUZZ "Build the fuzzer, as tests/fuzz/run does" OFF)
option(TUNEFARM_WERROR "Treat warnings in the product's source as errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
include(deploy/dependencies.cmake)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Fused arithmetic would make a search's decisions depend on the processor.
add_compile_options(-ffp-contract=off)

set(TUNEFARM_WARNINGS -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Wno-missing-field-initializers
                      $<$<BOOL:${TUNEFARM_WERROR}>:-Werror>)
# GCC warns of every reference from a look-up whose key is a temporary.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  list(APPEND TUNEFARM_WARNINGS -Wno-dangling-reference)
endif()

# One target for a folder. USES is what its headers need, LINKS what only its sources do.
function(tunefarm_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;LINKS" ${ARGN})
  add_library(tunefarm_${name} STATIC ${ARG_SOURCES})
  target_include_directories(tunefarm_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_include_directories(tunefarm_${name} SYSTEM PUBLIC ${PROJECT_BINARY_DIR})
  target_compile_options(tunefarm_${name} PRIVATE ${TUNEFARM_WARNINGS})
  target_link_libraries(tunefarm_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_LINKS})
  # Headers take most of a compiler's time, so it reads a few sources at once.
  set_target_properties(tunefarm_${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
endfunction()

# Makes files part of the program, as `output` in the build folder, which a source includes. It holds one string
# of all their contents or, with KEY, a {"key", "contents"} row for each. KEY is STEM or FILENAME.
function(tunefarm_embed output)
  cmake_parse_arguments(ARG "" "KEY" "FILES" ${ARGN})
  set(text "")
  foreach(file ${ARG_FILES})
    file(READ ${file} contents)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    if(ARG_KEY)
      cmake_path(GET file ${ARG_KEY} key)
      string(APPEND text "{\"${key}\", R\"embedded(${contents})embedded\"},\n")
    else()
      string(APPEND text "R\"embedded(${contents})embedded\"\n")
      # A file's last line may be a comment, which must not swallow the first line of the next.
      if(NOT contents MATCHES "\n$")
        string(APPEND text "\"\\n\"\n")
      endif()
    endif()
  endforeach()
  # An unchanged file keeps its date, so that nothing is compiled again.
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  file(WRITE ${path}.new "${text}")
  file(COPY_FILE ${path}.new ${path} ONLY_IF_DIFFERENT)
endfunction()

foreach(folder common problem common/wire backends simulator layout search choice db coordinator worker kernels
               app views dashboard cli runtime)
  add_subdirectory(${folder})
endforeach()
# The shared library for applications holds these too.
foreach(name common problem launch layout search choice)
  target_compile_options(tunefarm_${name} PRIVATE -fPIC -fno-semantic-interposition)
endforeach()
if(TUNEFARM_SELF_CONTAINED)
  # Drivers bring the machine's C++ library into the process, and must not bind to parts of ours.
  target_link_options(tunefarm_common INTERFACE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a,--as-needed)
  target_link_options(tunefarm_runtime PRIVATE -static-libgcc)
  set_target_properties(tunefarm_runtime PROPERTIES INSTALL_RPATH "" INSTALL_REMOVE_ENVIRONMENT_RPATH ON)
endif()
if(SKBUILD)
  include(deploy/wheel.cmake)
else()
  include(deploy/packaging.cmake)
endif()
if(TUNEFARM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(TUNEFARM_FUZZ)
  add_executable(fuzz_messages tests/fuzz/messages.cpp)
  target_link_libraries(fuzz_messages PRIVATE tunefarm_coordinator -fsanitize=fuzzer)
  add_executable(fuzz_hlo tests/fuzz/hlo.cpp)
  target_link_libraries(fuzz_hlo PRIVATE tunefarm_layout -fsanitize=fuzzer)
endif()
