project('zlib', 'c', version: '1.3.2', license: 'Zlib')

sources = files(
  'adler32.c',
  'compress.c',
  'crc32.c',
  'deflate.c',
  'gzclose.c',
  'gzlib.c',
  'gzread.c',
  'gzwrite.c',
  'infback.c',
  'inffast.c',
  'inflate.c',
  'inftrees.c',
  'trees.c',
  'uncompr.c',
  'zutil.c',
)

args = meson.get_compiler('c').has_header('unistd.h') ? ['-DHAVE_UNISTD_H'] : []
zlib = static_library('z', sources, c_args: args)
meson.override_dependency('zlib', declare_dependency(link_with: zlib, include_directories: '.'))
