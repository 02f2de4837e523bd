# What tools/checks/install.py installs into .env/packaging.
name: reel-packaging
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake=4
  - rattler-build=0.63
