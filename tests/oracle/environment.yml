# What Luxar needs for its replacement levels, without PyPI's gigabytes of CUDA.
name: oracle
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pytorch-cpu=2
  - libblas=*=*openblas
  - numba
  - scipy
  - pillow
  - pytest=9
