lodestream_library(lod
  SOURCES camera.cpp choose.cpp fit.cpp frame.cpp index.cpp ladder.cpp loads.cpp memory.cpp panel.cpp pick.cpp
          pool.cpp registry.cpp requests.cpp selection.cpp show.cpp watch.cpp
  PRIVATE hwy::hwy)
add_library(lodestream::lod ALIAS lodestream_lod)
