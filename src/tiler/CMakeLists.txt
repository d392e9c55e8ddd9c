lodestream_library(tiler
  SOURCES bucket_tiler.cpp buckets.cpp coarsener.cpp cut.cpp dimensions.cpp forest.cpp kernels.cpp
          lattice.cpp layer_build.cpp meeting.cpp plan.cpp point_coarsener.cpp
          scattered.cpp scratch.cpp shared_build.cpp sorted_records.cpp spacing.cpp
          splat_coarsener.cpp tiler.cpp tiling.cpp
  PUBLIC lodestream_store
  PRIVATE hwy::hwy hwy::hwy_contrib)
add_subdirectory(lines)
add_subdirectory(mesh)
