# What ./dev installs into .env/torch, for the benchmarks and for the comparison of results. Pinned, because
# PyTorch changes its corner cases from one version to the next.
name: reel-torch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch-cpu=2.14
  - numpy
  - safetensors
