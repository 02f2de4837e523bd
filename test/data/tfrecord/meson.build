test(
  'data-tfrecord',
  executable(
    'test-data-tfrecord',
    files('examples.cpp', 'records.cpp'),
    dependencies: [reel_dep, catch2_dep],
    link_with: test_support,
    override_options: ['optimization=0'],
  ),
)

tfrecord_copy = executable('tfrecord-copy', 'copy.cpp', dependencies: reel_dep, override_options: ['optimization=0'])
foreach name, part : {'peer': 'generated', 'real-peer': 'real'}
  test(
    'data-tfrecord-' + name,
    python,
    args: [with_tensorflow, files('check.py'), tfrecord_copy, part],
    workdir: meson.project_source_root(),
    timeout: 120,
  )
endforeach
