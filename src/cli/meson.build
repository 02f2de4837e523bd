# The loop around a small model's steps gains from optimisation. In the other files it would only slow the build.
training_loop = static_library('training-loop', 'train.cpp', dependencies: [reel_dep, optional_mpi_dep])

# These come first in the link, so their optimised copies of shared inline functions are the ones that are kept.
library_objects = with_install ? [] : [reel_lib.extract_objects(library_source)]
optimised = library_objects + [training_loop.extract_all_objects(recursive: false)]

# From a spec's text to its model. The fuzzer links these too.
spec_sources = files('console.cpp', 'expression.cpp', 'model.cpp', 'node.cpp', 'operations.cpp', 'spec.cpp', 'yaml.cpp')

reel_command = executable(
  'reel',
  spec_sources,
  files('build.cpp', 'data.cpp', 'main.cpp', 'package.cpp', 'ranks.cpp', 'run.cpp', 'score.cpp', 'show.cpp'),
  cpp_args: ['-DREEL_VERSION="@0@"'.format(meson.project_version())] + (curl_dep.found() ? ['-DREEL_CURL'] : []),
  dependencies: [reel_dep, reel_images_dep, cli11_dep, yaml_dep, inja_dep, crypto_dep, curl_dep, optional_mpi_dep],
  objects: optimised,
  override_options: with_install ? [] : ['optimization=0'],
  install: with_install,
  install_rpath: with_install ? '$ORIGIN' / fs.relative_to(libdir, get_option('prefix') / get_option('bindir')) : '',
)
