project('yaml-cpp', 'cpp', version: '0.8.0', license: 'MIT', default_options: ['cpp_std=c++17'])

sources = files(
  'src/binary.cpp',
  'src/convert.cpp',
  'src/depthguard.cpp',
  'src/directives.cpp',
  'src/emit.cpp',
  'src/emitfromevents.cpp',
  'src/emitter.cpp',
  'src/emitterstate.cpp',
  'src/emitterutils.cpp',
  'src/exceptions.cpp',
  'src/exp.cpp',
  'src/memory.cpp',
  'src/node.cpp',
  'src/node_data.cpp',
  'src/nodebuilder.cpp',
  'src/nodeevents.cpp',
  'src/null.cpp',
  'src/ostream_wrapper.cpp',
  'src/parse.cpp',
  'src/parser.cpp',
  'src/regex_yaml.cpp',
  'src/scanner.cpp',
  'src/scanscalar.cpp',
  'src/scantag.cpp',
  'src/scantoken.cpp',
  'src/simplekey.cpp',
  'src/singledocparser.cpp',
  'src/stream.cpp',
  'src/tag.cpp',
)

args = ['-DYAML_CPP_STATIC_DEFINE']
# The release uses <cstdint> without including it.
library = static_library('yaml-cpp', sources, include_directories: 'include', cpp_args: args + ['-include', 'cstdint'])
meson.override_dependency(
  'yaml-cpp',
  declare_dependency(link_with: library, include_directories: 'include', compile_args: args),
)
