file(GLOB templates CONFIGURE_DEPENDS templates/*.txt)
tunefarm_embed(templates.inc KEY STEM FILES ${templates})

tunefarm_library(kernels
  SOURCES builtin.cpp
          generator/code.cpp generator/draft.cpp generator/generator.cpp generator/packing.cpp
          generator/problem_file.cpp generator/reference.cpp generator/sizes.cpp generator/steps.cpp
          generator/templates.cpp generator/term_facts.cpp generator/tolerance.cpp
          generator/folding.cpp generator/transposition.cpp generator/device_kinds.cpp
          generator/one_pass.cpp generator/one_pass_space.cpp generator/row_fusion.cpp generator/row_values.cpp
          language/operations.cpp language/parser.cpp language/program.cpp language/scanner.cpp language/typing.cpp
          generator/product.cpp generator/product_space.cpp generator/opencl_product.cpp generator/cuda_product.cpp
          generator/tensor_product.cpp generator/tensor_space.cpp
          starter/code.cpp starter/dialect.cpp starter/names.cpp starter/unit.cpp starter/reading.cpp
          starter/polynomial.cpp starter/indexing.cpp starter/grid.cpp starter/guesses.cpp starter/starter.cpp
  USES tunefarm_problem)
# It runs once, for a millisecond.
target_compile_options(tunefarm_kernels PRIVATE -O0)
set_source_files_properties(generator/templates.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
