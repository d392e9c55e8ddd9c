target_sources(lodestream_formats PRIVATE branches.cpp graph.cpp lineages.cpp lines.cpp obj.cpp
                                          ply.cpp spool.cpp swc.cpp track_ids.cpp tracks.cpp
                                          writer.cpp)
