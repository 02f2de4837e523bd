# The libraries to install. On x86-64 each is built three times, and glibc's loader takes the best that the processor
# can run: it looks in glibc-hwcaps/x86-64-v4 and -v3 under each folder of its path before the folder itself.
cpp = meson.get_compiler('cpp')
with_glibc = cpp.get_define('__GLIBC__', prefix: '#include <cstdlib>') != ''

levels = {'base': []}
if host_machine.cpu_family() == 'x86_64' and with_glibc
  levels = {'base': ['-march=x86-64'], 'x86-64-v3': ['-march=x86-64-v3'], 'x86-64-v4': ['-march=x86-64-v4']}
endif

# Calls stay inside the library, so a program's copies of inline functions do not replace its own. Variables are shared.
shared_args = cpp.get_supported_arguments('-fno-semantic-interposition')
shared_link_args = cpp.get_supported_link_arguments('-Wl,-Bsymbolic-functions')
# Or each read of a thread's variable is a call. dlopen allows it only while those variables are small.
if with_glibc
  shared_args += '-ftls-model=initial-exec'
endif

c_objects = static_library(
  'c-interface',
  c_sources,
  cpp_args: library_args + shared_args + levels['base'],
  dependencies: [headers_dep, dlpack_dep],
)
c_version = cpp.get_define('REEL_C_API_VERSION', prefix: '#include <reel/c_api.h>', include_directories: headers)

# The arguments of shared_library, by level.
for_cpp = {}
for_c = {}
foreach level, level_args : levels
  objects = static_library(level, library_source, cpp_args: library_args + shared_args + level_args, dependencies: headers_dep)
  folder = level == 'base' ? get_option('libdir') : get_option('libdir') / 'glibc-hwcaps' / level
  own_tbb = '$ORIGIN' / fs.relative_to(libdir / 'reel', get_option('prefix') / folder)
  common = {
    'link_whole': [objects, c_objects],
    'dependencies': headers_dep,
    'install': true,
    'install_dir': folder,
    'install_rpath': tbb_dep.type_name() == 'internal' ? own_tbb : '',
  }
  # A program holds inline code of the headers, so it runs only with the release that it was built with.
  for_cpp += {level: common + {'link_args': shared_link_args, 'soversion': meson.project_version()}}
  for_c += {level: common + {'link_args': c_link_args, 'soversion': c_version}}
endforeach

# The build folder has the loader's layout too, so tests run what will be installed.
tuned = []
foreach level : levels.keys()
  if level != 'base'
    subdir('glibc-hwcaps' / level)
  endif
endforeach
reel_lib = shared_library('reel', link_depends: tuned, kwargs: for_cpp['base'])
reel_c_lib = shared_library('reel_c', link_depends: tuned, kwargs: for_c['base'])
