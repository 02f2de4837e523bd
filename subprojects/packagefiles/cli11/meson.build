project('CLI11', 'cpp', version: '2.7.2', license: 'BSD-3-Clause')

meson.override_dependency('CLI11', declare_dependency(include_directories: 'include'))
