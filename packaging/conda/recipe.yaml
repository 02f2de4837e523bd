# rattler-build build --experimental --recipe packaging/conda
context:
  version: ${{ (load_from_file("../../meson.build") | split("'"))[5] }}

package:
  name: reel
  version: ${{ version }}

source:
  path: ../..

build:
  script:
    # The standard library's assertions hold the names of its files.
    - export CXXFLAGS="$CXXFLAGS -fmacro-prefix-map=$BUILD_PREFIX=toolchain"
    - meson setup $MESON_ARGS --wrap-mode=nofallback -Dtests=false -Dsamples=false -Dbenchmarks=false
      -Dcommand=enabled -Dcuda=disabled -Dmpi=disabled -Doptimization=2 build-conda
    - meson compile -C build-conda -j $CPU_COUNT
    - meson install -C build-conda --no-rebuild --strip --quiet

requirements:
  build:
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - meson >=1.3
    - ninja
    - pkg-config
  host:
    - xsimd 13.2.*
    - tbb-devel >=2022
    - zlib
    - nlohmann_json >=3.11
    - dlpack >=1
    - libpng
    - libjpeg-turbo
    - cli11 >=2.4
    - yaml-cpp
    - inja >=3.4
    - openssl
    - libcurl
  run:
    # For header-only programs.
    - xsimd 13.2.*
    - tbb-devel >=2022
    - zlib
    - nlohmann_json >=3.11
  run_exports:
    - ${{ pin_subpackage("reel", upper_bound="x.x.x") }}

tests:
  - script:
      - reel --version
      - pkg-config --print-errors --exists reel reel-c reel-header-only reel-images
    requirements:
      run:
        - pkg-config

about:
  summary: A C++20 library for training neural networks
  license: Apache-2.0
  license_file: LICENSE
