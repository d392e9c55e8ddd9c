# Compiler settings, and the two functions with which each folder declares its targets.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The run path also leads to what is loaded on first use. It is the same before and after installing,
# since CMake would reserve room for a change with empty entries, which mean the working folder.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Where libraries are installed")
include(GNUInstallDirs)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH $ORIGIN $ORIGIN/${bin_to_lib})
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

add_compile_options(-Wall -Wextra -Wshadow -fno-math-errno -fno-semantic-interposition)
if(LODESTREAM_SANITIZE)
  add_compile_options(-fsanitize=${LODESTREAM_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${LODESTREAM_SANITIZE})
  if(LODESTREAM_SANITIZE MATCHES address)
    # ASan finds these faults too, and their checks are slow to compile.
    add_compile_options(-fno-sanitize=null,object-size)
  endif()
endif()

# Highway compiles each kernel once per instruction set. On x86 these four are left: SSE2, SSE4,
# AVX2 and AVX-512 (the Ice Lake and Zen 4 flavours run the AVX-512 code). On its own,
# lodestream::lod also builds with versions of Highway that lack some of these names.
if(NOT LODESTREAM_LOD_ONLY)
  add_compile_definitions(
    "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)")
endif()

# lodestream_precompile(TARGET HOST [HEADER...] [OPTIONS flag...] [LINK target...]) has TARGET use
# common_headers.hpp and each HEADER as HOST has compiled them. Parsing them would take a quarter of
# a sanitizer build. The release build goes without, so that it notices a missing #include.
function(lodestream_precompile target host)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "OPTIONS;LINK")
  if(NOT LODESTREAM_SANITIZE OR LODESTREAM_LOD_ONLY)
    return()
  endif()
  set(needs fmt::fmt glm::glm-header-only Threads::Threads ${arg_LINK}) # their flags must match
  if(NOT TARGET ${host})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
    add_library(${host} OBJECT ${PROJECT_BINARY_DIR}/empty.cpp)
    target_link_libraries(${host} PRIVATE ${needs})
    target_compile_options(${host} PRIVATE ${arg_OPTIONS})
    target_precompile_headers(${host} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/common_headers.hpp
                              ${arg_UNPARSED_ARGUMENTS})
  endif()
  target_link_libraries(${target} PRIVATE ${needs})
  target_precompile_headers(${target} REUSE_FROM ${host})
endfunction()

# lodestream_library(NAME SOURCES file... [PUBLIC target...] [PRIVATE target...])
# defines the static library lodestream_NAME.
function(lodestream_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(lodestream_${name} STATIC ${arg_SOURCES})
  target_compile_features(lodestream_${name} PUBLIC cxx_std_20)
  target_include_directories(lodestream_${name} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>
    $<INSTALL_INTERFACE:include>)
  target_link_libraries(lodestream_${name} PUBLIC ${arg_PUBLIC} PRIVATE ${arg_PRIVATE})
  lodestream_precompile(lodestream_${name} lodestream_headers)
endfunction()

# lodestream_test(NAME SOURCES file... LINK target...) defines the test program NAME_test.
function(lodestream_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINK")
  add_executable(${name}_test ${arg_SOURCES})
  # As a library's flags, which its precompiled headers have.
  set_target_properties(${name}_test PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_test PRIVATE ${arg_LINK} GTest::gmock_main)
  # Test bodies gain nothing from the optimiser, and compile several times faster without it.
  target_compile_options(${name}_test PRIVATE -O0 -fPIC)
  lodestream_precompile(${name}_test lodestream_test_headers <gmock/gmock.h> OPTIONS -O0
                        LINK GTest::gmock)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()
