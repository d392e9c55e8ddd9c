target_sources(lodestream_engine PRIVATE build.cpp build_task.cpp inputs.cpp rounds.cpp)
