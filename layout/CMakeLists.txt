tunefarm_library(layout
  SOURCES chips/built_in.cpp chips/chips.cpp chips/ipu.cpp chips/ipu_cycles.cpp chips/processor.cpp
          chips/tensor_cores.cpp chips/tpu.cpp model.cpp orders.cpp padding.cpp terms.cpp verifier.cpp
  USES tunefarm_problem)
