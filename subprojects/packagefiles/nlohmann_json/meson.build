project('nlohmann_json', 'cpp', version: '3.12.0', license: 'MIT')

meson.override_dependency('nlohmann_json', declare_dependency(include_directories: 'include'))
