# Only the decoder, and without the vector code, which needs an assembler.
project('libjpeg-turbo', 'c', version: '3.2.0', license: 'IJG AND BSD-3-Clause')

settings = {
  'BUILD': 'reel',
  'CMAKE_PROJECT_NAME': meson.project_name(),
  'COPYRIGHT_YEAR': '1991-2026',
  'D_ARITH_CODING_SUPPORTED': 1,
  'HIDDEN': '__attribute__((visibility("hidden")))',
  'INLINE': 'inline __attribute__((always_inline))',
  'JPEG_LIB_VERSION': 62,
  'LIBJPEG_TURBO_VERSION_NUMBER': 3002000,
  'SIMD_ARCHITECTURE': 'NONE',
  'SIZE_T': meson.get_compiler('c').sizeof('size_t'),
  'THREAD_LOCAL': '__thread',
  'VERSION': meson.project_version(),
}
foreach header : ['jconfig.h', 'jconfigint.h', 'jversion.h']
  configure_file(input: 'src' / header + '.in', output: header, format: 'cmake@', configuration: settings)
endforeach

# The sources that are compiled once, and those that are compiled for each number of bits in a sample.
once = '''jaricom jcomapi jdapimin jdarith jdatasrc jdhuff jdinput jdlhuff jdmarker jdmaster jdphuff jerror jmemmgr
          jmemnobs jpeg_nbits'''.split()
lossless = 'jdapistd jdcolor jddiffct jdlossls jdmainct jdpostct jdsample jutils'.split()
lossy = 'jdcoefct jddctmgr jdmerge jidctflt jidctfst jidctint jidctred jquant1 jquant2'.split()
sources = []
foreach name : once
  sources += 'src/@0@.c'.format(name)
endforeach
foreach bits, names : {'8': lossless + lossy, '12': lossless + lossy, '16': lossless}
  foreach name : names
    sources += 'src/wrapper/@0@-@1@.c'.format(name, bits)
  endforeach
endforeach

includes = include_directories('.', 'src')
jpeg = static_library('jpeg', sources, include_directories: includes)
meson.override_dependency('libjpeg', declare_dependency(link_with: jpeg, include_directories: includes))
