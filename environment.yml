# The toolchain and libraries that ./dev installs into .env/dev.
name: reel
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cxx-compiler=2.0.0
  - meson=1.12.0
  - ninja
  - pkg-config
  - xtensor=0.27.1
  - xsimd=13.2.0 # the newest that xtensor 0.27.1 accepts
  - tbb-devel=2023.1.0
  - zlib=1.3
  - libpng=1.6
  - libjpeg-turbo=3
  - nlohmann_json=3.12.0
  - dlpack=1.3
  - catch2=3.16.0
  - cli11=2.7.2
  - yaml-cpp=0.8.0
  - inja=3.5.0
  - openssl=3
  - libcurl=8
  - openmpi=5.0
