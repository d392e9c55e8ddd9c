# What `make wheel` and `make python` give scikit-build-core in place of the project, so that it
# packs what build/ holds and compiles nothing again.

cmake_minimum_required(VERSION 3.25)
project(lodestream_from_build LANGUAGES NONE)
install(SCRIPT ${PROJECT_SOURCE_DIR}/../../build/cmake_install.cmake ALL_COMPONENTS)
