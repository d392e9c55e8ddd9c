# The settings of a build that pip starts. It finds the conda environment, activated or not, and
# comes before project() so that a machine without a compiler gets the same advice.

execute_process(COMMAND ${Python_EXECUTABLE} -c "import sys; print(sys.base_prefix)"
                OUTPUT_VARIABLE python_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
find_path(LODESTREAM_ENVIRONMENT include/lazperf/lazperf.hpp NO_DEFAULT_PATH
          HINTS ${python_prefix} ENV CONDA_PREFIX ${CMAKE_CURRENT_SOURCE_DIR}/.env)
if(NOT LODESTREAM_ENVIRONMENT)
  # The way out follows, from pyproject.toml.
  message(FATAL_ERROR "Lodestream's native libraries are not installed for this Python.")
endif()

list(PREPEND CMAKE_PREFIX_PATH ${LODESTREAM_ENVIRONMENT})
file(GLOB compiler ${LODESTREAM_ENVIRONMENT}/bin/*-conda-linux-gnu-g++)
if(compiler)
  set(CMAKE_CXX_COMPILER ${compiler} CACHE FILEPATH "")
endif()
set(LODESTREAM_PYTHON ON CACHE BOOL "")
