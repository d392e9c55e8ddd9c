# VTK, drawing off screen with Mesa's llvmpipe. The benchmark installs it into build/peers/vtk.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - vtk-base=9.7
  - mesalib=26
  - libegl
  - numpy=2
  - laspy=2.7
