pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
find_file(CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)

# The pages, and the chart library, become strings of the program.
function(embed name)
  set(text "")
  foreach(file ${ARGN})
    file(READ ${file} contents)
    string(APPEND text "${contents}\n")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endforeach()
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.new "R\"embedded(${text})embedded\"")
  file(COPY_FILE ${CMAKE_CURRENT_BINARY_DIR}/${name}.new ${CMAKE_CURRENT_BINARY_DIR}/${name}.inc ONLY_IF_DIFFERENT)
endfunction()
embed(style pages/style.css)
embed(script ${CHART_JS} pages/elements.js pages/source.js pages/charts.js pages/fleet.js pages/heat_map.js
      pages/trials.js pages/campaign.js pages/profiles.js pages/main.js)

tunefarm_library(dashboard
  SOURCES api.cpp digest.cpp metrics.cpp portability.cpp report_file.cpp server.cpp summary.cpp pages.cpp
  USES tunefarm_views
  LINKS PkgConfig::httplib)
set_source_files_properties(pages.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -Wno-overlength-strings)
