project('inja', 'cpp', version: '3.5.0', license: 'MIT')

meson.override_dependency('inja', declare_dependency(include_directories: 'include'))
