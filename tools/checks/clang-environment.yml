# A current Clang with its sanitizers and libFuzzer, for ./dev check-all. The libraries are those of environment.yml.
name: reel-clang
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=22.1.0
  - compiler-rt=22.1.0
  - libgcc-devel_linux-64=15 # Clang looks for the C++ library beside the newest of these
  - libstdcxx-devel_linux-64=15
