# The benchmark installs PDAL into build/peers/pdal.
channels:
  - conda-forge
dependencies:
  - libpdal-core=2.10
