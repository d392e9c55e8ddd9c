lodestream_library(tiler
  SOURCES bucket_tiler.cpp buckets.cpp coarsen.cpp cut.cpp forest.cpp kernels.cpp lattice.cpp layer_build.cpp dimensions.cpp
          meeting.cpp spacing.cpp tiler.cpp
  PUBLIC lodestream_store
  PRIVATE hwy::hwy hwy::hwy_contrib)
