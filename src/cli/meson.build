# The time of a run is spent in the library, so optimising these would only slow the build.
reel_command = executable(
  'reel',
  files(
    'build.cpp',
    'console.cpp',
    'data.cpp',
    'expression.cpp',
    'main.cpp',
    'model.cpp',
    'node.cpp',
    'operations.cpp',
    'run.cpp',
    'spec.cpp',
    'train.cpp',
    'yaml.cpp',
  ),
  cpp_args: '-DREEL_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [reel_dep, reel_images_dep, cli11_dep, yaml_dep, inja_dep],
  override_options: ['optimization=0'],
)
