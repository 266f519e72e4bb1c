set(embedded "")
foreach(file gemm.toml gemm.cl gemm_reference.cl gemm-cuda.toml gemm-cuda.cu gemm-cuda_reference.cu)
  file(READ ${file} contents)
  string(APPEND embedded "{\"${file}\", R\"embedded(${contents})embedded\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
endforeach()
file(CONFIGURE OUTPUT embedded.inc CONTENT "@embedded@" @ONLY)

tunefarm_library(kernels SOURCES builtin.cpp USES tunefarm_common)
