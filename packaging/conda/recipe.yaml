# The Python package and the command line, linked to conda-forge's libraries.
#
#     rattler-build build --recipe packaging/conda --channel conda-forge

package:
  name: lodestream
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  script:
    - export CMAKE_GENERATOR=Ninja
    - ${{ PYTHON }} -m pip install . --verbose --no-deps --no-build-isolation -C install.components=python

requirements:
  build:
    - ${{ compiler('cxx') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
  host:
    - python
    - pip
    - nanobind 2.*
    - scikit-build-core 1.*
    # As in environment.yml.
    - assimp 6.*
    - blosc 1.21.*
    - bzip2 1.*
    - cli11 2.*
    - cpp-httplib 0.43.*
    - fast_float 8.*
    - fmt 12.*
    - font-ttf-dejavu-sans-mono 2.37.*
    - freetype 2.14.*
    - glm 1.0.*
    - indicators 2.3.*
    - laszip 3.4.*
    - laz-perf 3.4.*
    - libarrow 25.*
    - libcrc32c 1.1.*
    - libcurl 8.*
    - libhwy 1.4.*
    - libjpeg-turbo 3.*
    - liblzma-devel 5.*
    - libparquet 25.*
    - libpng 1.6.*
    - libwebp-base 1.*
    - libzip 1.*
    - lz4-c 1.10.*
    - meshoptimizer 1.*
    - nlohmann_json 3.12.*
    - webgpu-headers
    - wgpu-native 27.*
    - zlib 1.*
    - zstd 1.5.*
  run:
    - python
    - numpy >=1.26
    - tqdm >=4.66
    - ffmpeg 9.* gpl_* # the builds with x264
    - libvulkan-loader
    # These export no requirement of their own.
    - ${{ pin_compatible('laszip', upper_bound='x.x') }}
    - ${{ pin_compatible('laz-perf', upper_bound='x.x') }}
    - ${{ pin_compatible('meshoptimizer', upper_bound='x.x') }}

tests:
  - python:
      imports:
        - lodestream
  - script:
      - printf 'x,y,z\n0,0,0\n1,2,3\n3,1,2\n' >points.csv
      - XDG_CACHE_HOME=$PWD/cache lodestream render points.csv --orbit --frames 3 --size 64x48 -o points.mp4
      - test -s points.mp4

about:
  summary: Pictures and films of point clouds, splats, lines and meshes far larger than memory
  license: MIT
  license_file: LICENSE
