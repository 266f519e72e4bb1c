set(embedded "")
file(GLOB templates CONFIGURE_DEPENDS templates/*.txt)
foreach(file ${templates})
  file(READ ${file} contents)
  cmake_path(GET file STEM name)
  string(APPEND embedded "{\"${name}\", R\"embedded(${contents})embedded\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/templates.new "${embedded}")
file(COPY_FILE ${CMAKE_CURRENT_BINARY_DIR}/templates.new ${CMAKE_CURRENT_BINARY_DIR}/templates.inc ONLY_IF_DIFFERENT)

tunefarm_library(kernels
  SOURCES builtin.cpp generator/code.cpp generator/draft.cpp generator/folding.cpp generator/generator.cpp
          generator/packing.cpp generator/problem_file.cpp generator/product.cpp generator/reference.cpp
          generator/sizes.cpp generator/steps.cpp generator/templates.cpp generator/tolerance.cpp generator/turn.cpp
          language/operations.cpp language/parser.cpp language/program.cpp language/scanner.cpp language/typing.cpp
          starter/reading.cpp starter/starter.cpp
  USES tunefarm_common)
# It runs once, for a millisecond.
target_compile_options(tunefarm_kernels PRIVATE -O0)
set_source_files_properties(generator/templates.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
