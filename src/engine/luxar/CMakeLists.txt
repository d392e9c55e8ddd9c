target_sources(lodestream_engine PRIVATE colormaps.cpp luxar_scene.cpp styling.cpp)
