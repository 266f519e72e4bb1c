#include "dashboard/pages.h"

namespace tunefarm::dashboard {

std::string_view style_sheet() {
  return
#include "dashboard/style.inc"
      ;
}

std::string_view script() {
  return
#include "dashboard/script.inc"
      ;
}

std::string page_with(std::string_view head) {
  return R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tunefarm</title>
<link rel="icon" href="data:,">
)" + std::string(head) +
         R"(
</head>
<body><noscript>This page needs JavaScript.</noscript></body>
</html>
)";
}

}  // namespace tunefarm::dashboard
