# Compiles the files of each directory as one, which takes about half as long. So the names in their
# anonymous namespaces must differ. -DCMAKE_UNITY_BUILD=OFF suits editing better.

# lodestream_unite(DIRECTORY) groups the sources of each target in and under DIRECTORY.
function(lodestream_unite directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    if(NOT sources)
      continue()
    endif()
    set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
    # GCC would take the files for headers, whose types must not hold anonymous ones.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${directory})
      cmake_path(GET source PARENT_PATH parent)
      cmake_path(GET parent FILENAME group)
      # A Highway kernel includes its own file again for each instruction set.
      file(STRINGS ${source} kernel REGEX "foreach_target\\.h")
      get_source_file_property(chosen ${source} TARGET_DIRECTORY ${target} UNITY_GROUP)
      if(NOT kernel AND NOT chosen)
        set_source_files_properties(${source} TARGET_DIRECTORY ${target}
                                    PROPERTIES UNITY_GROUP ${group})
      endif()
    endforeach()
  endforeach()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    lodestream_unite(${child})
  endforeach()
endfunction()
