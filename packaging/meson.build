# The headers, and the files by which pkg-config and CMake find an installed reel.
install_subdir('../include/reel', install_dir: get_option('includedir'))
install_data('../LICENSE', install_dir: get_option('datadir') / 'doc' / 'reel')

needed_by_headers = ['xsimd < 14']
foreach name, version : oldest
  needed_by_headers += f'@name@ >= @version@'
endforeach
compiled = {'libraries': ['-L${libdir}', '-lreel', '-pthread'], 'extra_cflags': ['-DREEL_COMPILED', '-pthread']}
packages = {
  'reel': compiled + {'description': 'Trains neural networks in C++20'},
  'reel-header-only': {
    'description': 'reel, compiled into the program',
    'requires': needed_by_headers,
    'libraries': ['-pthread', '-ldl'],
    'extra_cflags': '-pthread',
  },
  'reel-c': {'description': 'The C interface of reel', 'libraries': ['-L${libdir}', '-lreel_c']},
}
foreach mode : ['', '-header-only']
  packages += {
    'reel-images' + mode: {'description': 'reel with its image readers', 'requires': ['reel' + mode, 'libpng', 'libjpeg']},
    'reel-distributed' + mode: {'description': 'reel on several processes', 'requires': ['reel' + mode, 'ompi-c']},
  }
endforeach
foreach name, package : packages
  import('pkgconfig').generate(name: name, kwargs: package)
endforeach

cmake_folder = get_option('libdir') / 'cmake' / 'reel'
cmake_values = oldest + {
  'version': meson.project_version(),
  'c_version': c_version,
  'includedir': fs.relative_to(get_option('prefix') / get_option('includedir'), get_option('prefix') / cmake_folder),
}
foreach file : ['reel-config.cmake', 'reel-config-version.cmake']
  configure_file(input: 'cmake' / file + '.in', output: file, configuration: cmake_values, install_dir: cmake_folder)
endforeach
