# What splat-transform needs to draw through WebGPU on Mesa's lavapipe. The benchmark installs it
# into build/peers/splat-transform, and then the program itself from npm.
channels:
  - conda-forge
dependencies:
  - nodejs=24
  - mesa-lavapipe=26
  - libvulkan-loader
