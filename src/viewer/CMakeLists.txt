lodestream_library(viewer
  SOURCES downloads.cpp errand_thread.cpp guest.cpp host.cpp lobby.cpp pacer.cpp protocol.cpp
          shoot.cpp tab.cpp viewer.cpp web_server.cpp
  PUBLIC lodestream_capture
  PRIVATE nlohmann_json::nlohmann_json)
include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
lodestream_embed(lodestream_viewer lodestream::viewer page_files ${PROJECT_SOURCE_DIR}/web
                 *.html *.js *.css *.svg)
target_include_directories(lodestream_viewer SYSTEM PRIVATE ${HTTPLIB_INCLUDE_DIR})
# Nothing in them is hot, and the optimiser would take long over their libraries.
set_source_files_properties(protocol.cpp web_server.cpp PROPERTIES COMPILE_OPTIONS -O0
                            SKIP_PRECOMPILE_HEADERS ON)
