tunefarm_embed(chooser.inc FILES header/interface.c header/expressions.c header/plans.c header/chooser.c)

tunefarm_library(choice
  SOURCES borrowing.cpp bundle_reader.cpp bundle_writer.cpp chain.cpp compatibility.cpp freshness.cpp
          inquiry.cpp padding.cpp pinning.cpp wrong_results.cpp
          c_header.cpp c_tables.cpp decisions.cpp
  USES tunefarm_common tunefarm_search)
