project('libpng', 'c', version: '1.6.58', license: 'libpng-2.0')

sources = []
foreach part : ' error get mem pread read rio rtran rutil set trans wio write wtran wutil'.split(' ')
  sources += 'png@0@.c'.format(part)
endforeach
configure_file(input: 'scripts/pnglibconf.h.prebuilt', output: 'pnglibconf.h', copy: true)

dependencies = [dependency('zlib'), meson.get_compiler('c').find_library('m', required: false)]
png = static_library('png', sources, c_args: '-DPNG_ARM_NEON_OPT=0', dependencies: dependencies)
meson.override_dependency('libpng', declare_dependency(link_with: png, include_directories: '.'))
