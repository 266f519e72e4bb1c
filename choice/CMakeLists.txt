set(chooser "")
foreach(file interface.c expressions.c plans.c chooser.c)
  file(READ header/${file} contents)
  string(APPEND chooser "R\"embedded(${contents}\n)embedded\"\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS header/${file})
endforeach()
file(CONFIGURE OUTPUT chooser.inc CONTENT "@chooser@" @ONLY)

tunefarm_library(choice
  SOURCES borrowing.cpp bundle_reader.cpp bundle_writer.cpp chain.cpp compatibility.cpp freshness.cpp
          inquiry.cpp padding.cpp pinning.cpp wrong_results.cpp
          c_header.cpp c_tables.cpp decisions.cpp
  USES tunefarm_common tunefarm_search)
