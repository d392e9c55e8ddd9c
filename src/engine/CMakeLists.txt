lodestream_library(engine
  SOURCES scene.cpp
          building/build.cpp building/cache.cpp
          inspecting/element.cpp inspecting/inventory.cpp inspecting/picking.cpp
          options/options.cpp options/scene_file.cpp options/scene_writing.cpp options/sources.cpp
          options/values.cpp
          slicing/dimensions.cpp slicing/slicer.cpp
          styling/authored.cpp styling/channels.cpp styling/coloring.cpp styling/framing.cpp
          styling/overview.cpp styling/placing.cpp styling/restyling.cpp styling/style_lines.cpp
          styling/style_mesh.cpp styling/style_points.cpp styling/style_splats.cpp
          styling/styling.cpp styling/units.cpp styling/windows.cpp
          viewing/exposure.cpp viewing/figure.cpp viewing/stage.cpp viewing/studio.cpp
          viewing/view.cpp
  PUBLIC lodestream_formats lodestream_output lodestream_render lodestream_stream lodestream_tiler
  PRIVATE nlohmann_json::nlohmann_json)
# The subfolders share their headers, so a unity build takes them as one.
get_target_property(own_sources lodestream_engine SOURCES)
set_source_files_properties(${own_sources} PROPERTIES UNITY_GROUP engine)
add_subdirectory(cluster)
add_subdirectory(luxar)
# They run once, and the optimiser would take long over the JSON library.
set_source_files_properties(options/scene_file.cpp options/scene_writing.cpp
                            PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
target_compile_definitions(lodestream_engine PRIVATE LODESTREAM_VERSION="${PROJECT_VERSION}")
add_subdirectory(luxar_export)
