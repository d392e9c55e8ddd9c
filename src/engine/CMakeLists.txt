lodestream_library(engine
  SOURCES authored.cpp build.cpp cache.cpp
          channels.cpp coloring.cpp dimensions.cpp exposure.cpp figure.cpp
          framing.cpp options.cpp overview.cpp placing.cpp restyling.cpp
          element.cpp inventory.cpp picking.cpp studio.cpp scene.cpp scene_file.cpp
          slicer.cpp sources.cpp
          stage.cpp style_lines.cpp style_mesh.cpp style_points.cpp style_splats.cpp
          styling.cpp units.cpp values.cpp view.cpp windows.cpp
  PUBLIC lodestream_formats lodestream_output lodestream_render lodestream_stream lodestream_tiler
  PRIVATE nlohmann_json::nlohmann_json)
add_subdirectory(cluster)
add_subdirectory(luxar)
# It is read once, and the optimiser would take long over the JSON library.
set_source_files_properties(scene_file.cpp PROPERTIES COMPILE_OPTIONS -O0
                            SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(lodestream_engine PRIVATE LODESTREAM_VERSION="${PROJECT_VERSION}")
add_subdirectory(luxar_export)
