add_executable(lodestream arguments.cpp commands.cpp main.cpp terminal.cpp)
target_link_libraries(lodestream PRIVATE
  lodestream::lodestream CLI11::CLI11 indicators::indicators nlohmann_json::nlohmann_json)
target_compile_definitions(lodestream PRIVATE LODESTREAM_VERSION="${PROJECT_VERSION}")
# Nothing here is hot, and the optimiser would take longer over it than over the whole engine.
target_compile_options(lodestream PRIVATE -O0)
