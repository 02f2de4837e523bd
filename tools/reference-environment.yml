# What ./dev reference installs into .env/reference.
name: reel-reference
channels:
  - conda-forge
  - nodefaults
dependencies:
  - doxygen=1.18.0
