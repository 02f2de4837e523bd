# What ./dev installs into .env/tf: tf.data to time against, the readers that reel's are compared with, and TensorBoard.
name: reel-tf
channels:
  - conda-forge
  - nodefaults
dependencies:
  - tensorflow-cpu=2.19
  - numpy
  - pandas
  - pillow
