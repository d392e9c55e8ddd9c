# The libraries behind the whole engine. environment.yml installs them all.

find_package(Threads REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(Crc32c CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(glm CONFIG REQUIRED)
find_package(indicators CONFIG REQUIRED)
find_package(LAZPERF CONFIG REQUIRED)
find_package(libjpeg-turbo CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(PNG REQUIRED)
find_package(zstd CONFIG REQUIRED)
find_library(LASZIP_LIBRARY laszip REQUIRED)
