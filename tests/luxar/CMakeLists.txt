# The Python tests beside it run this, and compare what it prints with what Luxar reads.
add_executable(luxar_dump dump.cpp)
target_link_libraries(luxar_dump PRIVATE lodestream_luxar nlohmann_json::nlohmann_json)
target_compile_options(luxar_dump PRIVATE -O0)

lodestream_test(luxar_view SOURCES view_test.cpp LINK lodestream_engine)
