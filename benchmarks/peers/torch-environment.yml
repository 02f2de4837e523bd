# What ./dev bench installs into .env/torch. Unpinned: reel is compared with the newest PyTorch.
name: reel-torch
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch-cpu
  - numpy
  - safetensors
