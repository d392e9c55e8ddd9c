lodestream_library(formats
  SOURCES common_grid.cpp crs.cpp dimensions.cpp exporting.cpp field_copier.cpp formats.cpp
          known.cpp listing.cpp merge.cpp npy.cpp opening.cpp parquet.cpp points.cpp text.cpp
          arrow/load.cpp
          las/fields.cpp las/header.cpp las/laszip.cpp las/laz.cpp las/reader.cpp
          las/record_maker.cpp las/writer.cpp
          pcd/lzf.cpp pcd/reader.cpp
          ply/header.cpp ply/indexed_writer.cpp ply/reader.cpp ply/rows.cpp ply/writer.cpp
          table/binary_table.cpp table/dates.cpp table/labels.cpp table/layout.cpp table/names.cpp
          table/numbers.cpp table/packer.cpp table/roles.cpp table/source.cpp table/survey.cpp
          table/table.cpp
          text_table/dialect.cpp text_table/open_text.cpp text_table/rows.cpp
          text_table/text_table.cpp text_table/write_csv.cpp
  PUBLIC lodestream_scene
  PRIVATE FastFloat::fast_float LAZPERF::lazperf ${LASZIP_LIBRARY} nlohmann_json::nlohmann_json)
add_subdirectory(lines)
add_subdirectory(mesh)
add_subdirectory(splats)

# Loaded on first use, from the run path; nothing links to it.
add_library(lodestream_arrow SHARED arrow/csv.cpp arrow/parquet.cpp)
target_include_directories(lodestream_arrow PRIVATE ${PROJECT_SOURCE_DIR}/include
                           ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lodestream_arrow PRIVATE Arrow::arrow_shared Parquet::parquet_shared
                      glm::glm-header-only)
set_target_properties(lodestream_arrow PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} CXX_VISIBILITY_PRESET hidden)
add_dependencies(lodestream_formats lodestream_arrow)
