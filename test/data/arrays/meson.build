test(
  'data-arrays',
  executable(
    'test-data-arrays',
    files('arrays.cpp', 'byte_reader.cpp'),
    dependencies: [reel_dep, catch2_dep],
    link_with: test_support,
    override_options: ['optimization=0'],
  ),
)

test(
  'data-arrays-peer',
  python,
  args: [
    with_tensorflow,
    files('check.py'),
    executable('arrays-convert', files('convert.cpp'), dependencies: reel_dep, override_options: ['optimization=0']),
  ],
  workdir: meson.project_source_root(),
)
