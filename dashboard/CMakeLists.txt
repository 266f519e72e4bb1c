# The pages, and the chart library, become strings of the program.
tunefarm_embed(style.inc FILES pages/style.css)
tunefarm_embed(script.inc FILES chart.js/chart.min.js pages/elements.js pages/source.js pages/charts.js pages/fleet.js
               pages/heat_map.js pages/trials.js pages/campaign.js pages/profiles.js pages/main.js)

tunefarm_library(dashboard
  SOURCES api.cpp digest.cpp metrics.cpp portability.cpp report_file.cpp server.cpp summary.cpp pages.cpp
  USES tunefarm_views
  LINKS ${httplib})
set_source_files_properties(pages.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -Wno-overlength-strings)
