tunefarm_embed(chooser.inc FILES header/interface.c header/expressions.c header/plans.c header/chooser.c)

tunefarm_library(choice
  SOURCES assurance_format.cpp borrowing.cpp candidates.cpp chain.cpp compatibility.cpp decision_table.cpp
          device_groups.cpp freshness.cpp inquiry.cpp padding.cpp pinning.cpp size_conditions.cpp size_evidence.cpp
          stages.cpp wrong_results.cpp
          answer_json.cpp result_json.cpp
          bundle_reader.cpp bundle_writer.cpp c_decisions.cpp c_header.cpp c_tables.cpp
  USES tunefarm_common tunefarm_search)
