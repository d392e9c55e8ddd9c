# What `cmake --install` gives. The component `lod` is a whole package by itself.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lodestream)

set_target_properties(lodestream_lod PROPERTIES EXPORT_NAME lod)
set_target_properties(lodestream_lod_c PROPERTIES EXPORT_NAME lod_c)
install(TARGETS lodestream_lod lodestream_lod_c EXPORT lodestream-lod COMPONENT lod)
install(EXPORT lodestream-lod NAMESPACE lodestream:: DESTINATION ${package_dir} COMPONENT lod)
install(FILES include/lodestream/lod.h include/lodestream/lod.hpp
        DESTINATION include/lodestream COMPONENT lod)
install(DIRECTORY include/lodestream/lod DESTINATION include/lodestream COMPONENT lod)

write_basic_package_version_file(${PROJECT_BINARY_DIR}/lodestream-config-version.cmake
                                 COMPATIBILITY SameMinorVersion)
install(FILES cmake/lodestream-config.cmake ${PROJECT_BINARY_DIR}/lodestream-config-version.cmake
        DESTINATION ${package_dir} COMPONENT lod)

if(LODESTREAM_LOD_ONLY)
  return()
endif()

set(engine_folders ${folders})
list(REMOVE_ITEM engine_folders lod cli)
foreach(folder IN LISTS engine_folders)
  set_target_properties(lodestream_${folder} PROPERTIES EXPORT_NAME ${folder})
  install(TARGETS lodestream_${folder} EXPORT lodestream-engine)
endforeach()
set_target_properties(lodestream_library PROPERTIES EXPORT_NAME lodestream)
# Programs find the modules that are loaded on first use by their run path.
target_link_options(lodestream_library INTERFACE
  $<INSTALL_INTERFACE:LINKER:-rpath,$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}>)
install(TARGETS lodestream_library EXPORT lodestream-engine)
install(TARGETS lodestream)
set(modules lodestream_arrow lodestream_assimp)
install(TARGETS ${modules} DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(EXPORT lodestream-engine NAMESPACE lodestream:: DESTINATION ${package_dir})
install(DIRECTORY include/lodestream TYPE INCLUDE)

include(cmake/package.cmake)
