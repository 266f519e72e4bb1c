tunefarm_library(choice
  SOURCES borrowing.cpp bundle_reader.cpp bundle_writer.cpp chain.cpp compatibility.cpp freshness.cpp
          inquiry.cpp padding.cpp pinning.cpp
  USES tunefarm_common tunefarm_search)
