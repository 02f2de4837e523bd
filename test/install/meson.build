# A stranger's project, and no part of reel's build. tools/checks/install.py gives it subprojects/reel.wrap.
project('stranger', 'cpp', default_options: ['cpp_std=c++20'])

executable('compiled', 'main.cpp', dependencies: dependency('reel'))
executable('header_only', 'main.cpp', dependencies: dependency('reel-header-only'))
