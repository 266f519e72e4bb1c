tunefarm_library(supervisor
  SOURCES agent.cpp broker.cpp builds.cpp card_claim.cpp compile_check.cpp compiler_pool.cpp crew.cpp device_lock.cpp
          discovery.cpp executor.cpp interruptible_thread.cpp problem_folders.cpp runner_process.cpp sanitizer.cpp
          shared_cache.cpp suspension_guard.cpp
  USES tunefarm_sandbox)
