set(gpus 8800gtx gtx280 m2090 gtx680 k20c k20x hd7970 v100 a100 rtx3070 h100) # in the order that users see
list(TRANSFORM gpus REPLACE .+ "gpus/\\0.toml")
tunefarm_embed(gpus.inc KEY STEM FILES ${gpus})
add_subdirectory(plugin)

tunefarm_library(simulator
  SOURCES accel_sim.cpp accelerator.cpp binder.cpp built_in.cpp gpu.cpp model/coalescing.cpp model/estimate.cpp
          model/findings.cpp model/group_work.cpp model/memory_system.cpp model/occupancy.cpp model/sampling.cpp
          model/traffic.cpp shrinking.cpp
  USES tunefarm_launch tunefarm_layout
  LINKS Eigen3::Eigen)
