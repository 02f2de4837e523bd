# The loop around a small model's steps gains from optimisation. In the other files it would only slow the build.
training_loop = static_library('training-loop', 'train.cpp', dependencies: [reel_dep, optional_mpi_dep])

# These come first in the link, so their optimised copies of shared inline functions are the ones that are kept.
optimised = [training_loop.extract_all_objects(recursive: false)]
if not with_install
  optimised = [reel_lib.extract_objects(library_source)] + optimised
endif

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
    'package.cpp',
    'ranks.cpp',
    'run.cpp',
    'show.cpp',
    'spec.cpp',
    'yaml.cpp',
  ),
  cpp_args: ['-DREEL_VERSION="@0@"'.format(meson.project_version())] + (curl_dep.found() ? ['-DREEL_CURL'] : []),
  dependencies: [reel_dep, reel_images_dep, cli11_dep, yaml_dep, inja_dep, crypto_dep, curl_dep, optional_mpi_dep],
  objects: optimised,
  override_options: with_install ? [] : ['optimization=0'],
  install: with_install,
  install_rpath: with_install ? '$ORIGIN' / fs.relative_to(libdir, get_option('prefix') / get_option('bindir')) : '',
)
