# Node.js, for the peers from npm. The benchmark installs it into build/peers/node.
channels:
  - conda-forge
dependencies:
  - nodejs=24
