# A cross compiler and an emulator, for ./dev check-all portable-aarch64.
name: reel-aarch64
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx_impl_linux-aarch64=15
  - qemu-execve-aarch64=10
