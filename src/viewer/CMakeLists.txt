# The assembler includes the page's files, so an edit to one costs a moment.
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB_RECURSE page_files CONFIGURE_DEPENDS ${web}/*.html ${web}/*.js ${web}/*.css ${web}/*.svg)
set(contents "")
set(rows "")
foreach(path IN LISTS page_files)
  file(RELATIVE_PATH name ${web} ${path})
  string(MD5 hash ${name})
  set(begin lodestream_page_${hash})
  string(APPEND contents "extern \"C\" const char ${begin}[], ${begin}_end[];\n"
    "asm(\".pushsection .rodata; .hidden ${begin}, ${begin}_end\\n\"\n"
    "    \"${begin}: .incbin \\\"${path}\\\"\\n${begin}_end: .popsection\");\n")
  string(APPEND rows "{\"${name}\", ${begin}, ${begin}_end},\n")
endforeach()
set(page ${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp)
file(CONFIGURE OUTPUT ${page} @ONLY CONTENT [[// ccache:disable
#include "viewer/page_files.hpp"
@contents@const lodestream::viewer::PageFile lodestream::viewer::kPageFiles[] = {
@rows@{nullptr, nullptr, nullptr}};
]])
set_source_files_properties(${page} PROPERTIES OBJECT_DEPENDS "${page_files}")

lodestream_library(viewer
  SOURCES downloads.cpp guest.cpp host.cpp lobby.cpp pacer.cpp protocol.cpp shoot.cpp tab.cpp
          viewer.cpp web_server.cpp ${page}
  PUBLIC lodestream_capture
  PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(lodestream_viewer SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
# Nothing in them is hot, and the optimiser would take long over their libraries.
set_source_files_properties(protocol.cpp web_server.cpp PROPERTIES COMPILE_OPTIONS -O0
                            SKIP_PRECOMPILE_HEADERS ON)
