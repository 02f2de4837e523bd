# What ./dev lint installs into .env/lint. Without conda, tools/lint.py takes the same versions from PyPI.
name: reel-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1.0
  - clang-22=22.1.0 # has the built-in headers that clang-tidy needs
  - ruff=0.16.9
  - mypy=2.3.0
  - shellcheck=0.11.0
