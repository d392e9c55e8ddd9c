# Everything that building, testing and linting need. `make` installs it into .env/.
name: lodestream
channels:
  - conda-forge
dependencies:
  # Toolchain
  - gxx=15
  - binutils
  - sysroot_linux-64=2.28
  - cmake=4
  - ninja=1
  - ccache=4
  - pkg-config
  - patchelf=0
  # Libraries
  - assimp=6
  - blosc=1.21
  - bzip2=1
  - cli11=2
  - cpp-httplib=0.43
  - fast_float=8
  - fmt=12
  - font-ttf-dejavu-sans-mono=2.37 # it holds DejaVuSans.ttf
  - freetype=2.14
  - glm=1.0
  - indicators=2.3
  - laszip=3.4
  - laz-perf=3.4
  - libarrow=25
  - libcrc32c=1.1
  - libcurl=8
  - libhwy=1.4
  - libjpeg-turbo=3
  - liblzma-devel=5
  - libparquet=25
  - libpng=1.6
  - libvulkan-loader=1
  - libwebp-base=1
  - libzip=1
  - lz4-c=1.10
  - meshoptimizer=1
  - nlohmann_json=3.12
  - webgpu-headers
  - wgpu-native=27
  - zlib=1
  - zstd=1.5
  - ffmpeg=9
  # The Python package
  - python=3.12
  - nanobind=2
  - scikit-build-core=1
  - pip
  - numpy=2
  - tqdm=4
  - dask-core=2026
  - distributed=2026
  # Tests and benchmarks
  - gtest=1.18
  - benchmark=1.9
  - mesa-lavapipe=26
  - pytest=9
  - pytest-xdist=3
  - pandas=3
  - polars=1
  - zarr=3
  - laspy=2.7
  - lazrs-python=0.8
  - pyarrow-core=25
  - openssl=3
  - pillow=12
  - playwright=1.58 # the driver, which must match the next; the browser is the system's
  - playwright-python=1.58
  - time=1
  # Linters
  - clang-22
  - compiler-rt22 # libFuzzer
  - clang-tools=22
  - ruff=0.16
  - mypy=1.20
  - biome=2.4
  - typescript=5.9
