# The module lodestream._core. With the package's files, which are linked beside it, it imports
# from this folder of the build tree: PYTHONPATH=build/python.

find_package(Python 3.12 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/lodestream)
file(GLOB bindings CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(lodestream_python STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS ${bindings})
# The warnings of nanobind's own library are not ours to mend.
get_target_property(nanobind_library lodestream_python LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX "^nanobind")
target_compile_options(${nanobind_library} PRIVATE -w)
target_link_libraries(lodestream_python PRIVATE lodestream::lodestream)
target_compile_definitions(lodestream_python PRIVATE LODESTREAM_VERSION="${PROJECT_VERSION}")
# Nothing here is hot.
target_compile_options(lodestream_python PRIVATE -O0)
# The engine's symbols stay private, whatever else the process has loaded.
target_link_options(lodestream_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(lodestream_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

file(MAKE_DIRECTORY ${package})
# For the modules that are loaded on first use.
file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/lib SYMBOLIC)
file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lodestream
     lodestream/*.py lodestream/*.pyi lodestream/py.typed)
foreach(file IN LISTS files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/lodestream/${file} ${package}/${file} SYMBOLIC)
endforeach()
