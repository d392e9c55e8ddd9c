target_sources(lodestream_formats PRIVATE graph.cpp lines.cpp obj.cpp ply.cpp spool.cpp swc.cpp
                                          tracks.cpp writer.cpp)
