# What `make package`, `make wheel` and `make python` install: docs/install.md describes them.
# None of these components is part of a plain `cmake --install`.

include(cmake/bundle.cmake)
# Whatever the engine looks for with src/base/companions.hpp, and what wgpu opens in its turn.
set(companions ${modules} ffmpeg libblosc.so.1 libbz2.so.1.0 libcurl.so.4 liblz4.so.1 liblzma.so.5
               libwgpu_native.so libvulkan.so.1)

# The command line as a bundle.
lodestream_bundle(archive PROGRAMS lodestream COMPANIONS ${companions})
install(FILES LICENSE README.md DESTINATION . COMPONENT archive EXCLUDE_FROM_ALL)
install(DIRECTORY docs DESTINATION . COMPONENT archive EXCLUDE_FROM_ALL)
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} lodestream archive /)
  set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
  include(CPack)
endif()

if(NOT LODESTREAM_PYTHON)
  return()
endif()

# The compiled part of the Python package: `wheel` as a bundle, and `python` linked to the
# environment. scikit-build-core adds the rest.
lodestream_bundle(wheel DESTINATION lodestream PROGRAMS lodestream MODULES lodestream_python
                  COMPANIONS ${companions})
install(TARGETS lodestream_python DESTINATION lodestream COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS lodestream DESTINATION lodestream/bin COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS ${modules} DESTINATION lodestream/lib COMPONENT python EXCLUDE_FROM_ALL)
