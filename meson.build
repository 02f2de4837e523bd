project(
  'reel',
  'cpp',
  version: '0.1.0', # CMakeLists.txt and the conda recipe read this line
  license: 'Apache-2.0',
  meson_version: '>=1.3',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=3', 'pkgconfig.relocatable=true'],
)

fs = import('fs')
libdir = get_option('prefix') / get_option('libdir')

with_install = get_option('install') and not meson.is_subproject()
with_tests = get_option('tests') and not meson.is_subproject()
with_samples = get_option('samples') and not meson.is_subproject()
with_benchmarks = get_option('benchmarks') and not meson.is_subproject()
with_programs = with_tests or with_samples or with_benchmarks

# Of what the headers need. CMakeLists.txt and the installed packages take these too.
oldest = {'xsimd': '13.2', 'tbb': '2022', 'zlib': '1.2.11', 'nlohmann_json': '3.11'}

# A dependency that is missing or too old is built from its wrap in subprojects/.
quiet = ['werror=false', 'warning_level=0']
third_party = {'include_type': 'system', 'default_options': quiet}
xsimd_dep = dependency('xsimd', version: ['>=' + oldest['xsimd'], '<14'], kwargs: third_party)
tbb_dep = dependency('tbb', version: '>=' + oldest['tbb'], kwargs: third_party)
zlib_dep = dependency('zlib', version: '>=' + oldest['zlib'], kwargs: third_party)
json_dep = dependency('nlohmann_json', version: '>=' + oldest['nlohmann_json'], kwargs: third_party)
xtensor_dep = dependency('xtensor', version: '>=0.27', required: with_programs, kwargs: third_party)
cli11_dep = dependency('CLI11', version: '>=2.4', required: with_programs or get_option('command').enabled(), kwargs: third_party)
catch2_dep = dependency(
  'catch2-with-main',
  version: '>=3.7',
  required: with_tests,
  include_type: 'system',
  default_options: quiet + ['tests=false', 'cpp_std=c++20'],
)

# Only the C interface needs this header, which has no pkg-config file. As a subproject, reel can do without.
if meson.get_compiler('cpp').has_header_symbol('dlpack/dlpack.h', 'DLManagedTensorVersioned')
  dlpack_dep = declare_dependency()
else
  dlpack = subproject('dlpack', required: not meson.is_subproject())
  dlpack_dep = dlpack.found() ? dlpack.get_variable('dlpack_dep') : dependency('', required: false)
endif

# Only reel/data/images.hpp needs these.
png_dep = dependency('libpng', version: '>=1.6', required: get_option('images'), kwargs: third_party)
jpeg_dep = dependency('libjpeg', version: '>=2', required: get_option('images'), kwargs: third_party)
with_images = png_dep.found() and jpeg_dep.found()

# These travel with the dependency because Meson puts its arguments after CXXFLAGS, where conda may set another -march.
native_args = []
if get_option('native') and not meson.is_cross_build()
  native_args = meson.get_compiler('cpp').get_supported_arguments('-march=native', '-mtune=native')
endif

# The CUDA back end needs only the Toolkit's headers: it opens the libraries when a program asks for a GPU.
cuda_headers = '-isystem' + get_option('toolkit') / 'include'
with_cuda = get_option('cuda').allowed()
foreach header : ['cuda.h', 'nvrtc.h', 'cublasLt.h', 'cudnn.h']
  with_cuda = with_cuda and meson.get_compiler('cpp').has_header(header, args: cuda_headers, required: get_option('cuda'))
endforeach
cuda_args = with_cuda ? ['-DREEL_CUDA', cuda_headers] : []

headers = include_directories('include')
headers_dep = declare_dependency(
  include_directories: headers,
  compile_args: cuda_args,
  dependencies: [xsimd_dep, tbb_dep, zlib_dep, json_dep, dependency('threads'), dependency('dl')],
)
reel_header_only_dep = declare_dependency(compile_args: native_args, dependencies: headers_dep)

library_source = files('src/reel.cpp')
c_sources = files(
  'src/c_api/arguments.cpp',
  'src/c_api/builder.cpp',
  'src/c_api/building.cpp',
  'src/c_api/dlpack.cpp',
  'src/c_api/graphs.cpp',
  'src/c_api/handles.cpp',
  'src/c_api/op_table.cpp',
  'src/c_api/tensors.cpp',
)
# The C interface sees only declarations. reel.cpp overrides that.
library_args = ['-DREEL_COMPILED', '-DREEL_VERSION="@0@"'.format(meson.project_version())]
c_exports = meson.current_source_dir() / 'src/c_api/exports.map'
c_link_args = meson.get_compiler('cpp').get_supported_link_arguments('-Wl,--version-script=' + c_exports)

if with_install
  subdir('src/shared')
  reel_dep = declare_dependency(link_with: reel_lib, compile_args: '-DREEL_COMPILED', dependencies: headers_dep)
else
  reel_lib = static_library(
    'reel',
    library_source,
    dlpack_dep.found() ? c_sources : [],
    cpp_args: library_args,
    dependencies: [reel_header_only_dep, dlpack_dep],
    pic: true,
    build_by_default: not meson.is_subproject(),
  )
  reel_dep = declare_dependency(link_with: reel_lib, compile_args: '-DREEL_COMPILED', dependencies: reel_header_only_dep)

  # The same objects, for C and other languages.
  reel_c_lib = shared_library(
    'reel_c',
    link_whole: reel_lib,
    link_args: c_link_args,
    dependencies: reel_header_only_dep,
    build_by_default: not meson.is_subproject(),
  )
endif
reel_c_dep = declare_dependency(include_directories: headers, link_with: reel_c_lib)

meson.override_dependency('reel', reel_dep)
if dlpack_dep.found()
  meson.override_dependency('reel-c', reel_c_dep)
endif
meson.override_dependency('reel-header-only', reel_header_only_dep)

reel_images_dep = dependency('', required: false)
if with_images
  reel_images_dep = declare_dependency(dependencies: [reel_dep, png_dep, jpeg_dep])
  meson.override_dependency('reel-images', reel_images_dep)
  meson.override_dependency(
    'reel-images-header-only',
    declare_dependency(dependencies: [reel_header_only_dep, png_dep, jpeg_dep]),
  )
endif

# Only reel/distributed.hpp needs MPI.
mpi_dep = dependency('ompi-c', version: '>=4.1', required: get_option('mpi'), include_type: 'system')
with_mpi = mpi_dep.found()
reel_distributed_dep = mpi_dep
if with_mpi
  mpirun = find_program('mpirun', dirs: mpi_dep.get_variable('prefix') / 'bin', required: with_tests)
  reel_distributed_dep = declare_dependency(dependencies: [reel_dep, mpi_dep])
  meson.override_dependency('reel-distributed', reel_distributed_dep)
  meson.override_dependency('reel-distributed-header-only', declare_dependency(dependencies: [reel_header_only_dep, mpi_dep]))
endif
# For programs that include reel/maybe_distributed.hpp.
optional_mpi_dep = with_mpi ? declare_dependency(compile_args: '-DREEL_WITH_MPI', dependencies: mpi_dep) : []

# Only the command needs these. inja installs no file for pkg-config, so its header is looked for first.
command = get_option('command').disable_if(meson.is_subproject())
yaml_dep = dependency('yaml-cpp', version: '>=0.7', required: command, kwargs: third_party)
if meson.get_compiler('cpp').has_header('inja/inja.hpp', dependencies: json_dep)
  inja_dep = declare_dependency()
else
  inja_dep = dependency('inja', version: '>=3.4', required: command, kwargs: third_party)
endif
crypto_dep = dependency('libcrypto', version: '>=1.1', required: command, include_type: 'system')
# Without it the command works, but cannot download.
curl_dep = dependency('libcurl', version: '>=7.85', required: false, include_type: 'system')
with_command = yaml_dep.found() and inja_dep.found() and cli11_dep.found() and crypto_dep.found() and with_images
if with_command
  subdir('src/cli')
endif

if with_install
  subdir('packaging')
endif

if with_programs
  add_languages('c', native: false)
endif
if with_tests
  subdir('test')
  if with_command
    subdir('test/cli')
    subdir('test/fuzz')
  endif
  subdir('tools/tests')
  subdir('docs')
endif
if with_samples
  subdir('samples')
endif
if with_benchmarks
  subdir('benchmarks')
endif
