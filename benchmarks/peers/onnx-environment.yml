# What ./dev installs into .env/onnx, to check and run exported models.
name: reel-onnx
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - onnx=1.21
  - onnxruntime=1.26=*cpu
