include("${CMAKE_CURRENT_LIST_DIR}/tunefarm-targets.cmake")
