data_tests = executable(
  'test-data',
  files(
    'background.cpp',
    'cursors.cpp',
    'describe.cpp',
    'mnist.cpp',
    'pipelines.cpp',
    'randomness.cpp',
    'records.cpp',
    'stages.cpp',
  ),
  dependencies: [reel_dep, catch2_dep],
  link_with: test_support,
  cpp_args: '-DREEL_TEST_SOURCES="@0@"'.format(meson.current_source_dir()),
  override_options: ['optimization=0'],
)
test('data', data_tests)
test(
  'data-exit',
  executable('exit-in-a-pass', 'exit_in_a_pass.cpp', dependencies: reel_dep, override_options: ['optimization=0']),
)

python = find_program('python3')
with_tensorflow = ['-m', 'tools.with_peer', 'tf']
test(
  'data-stages-peer',
  python,
  args: [
    with_tensorflow,
    files('stages_peer.py'),
    executable('run-stages', 'run_stages.cpp', dependencies: reel_dep, override_options: ['optimization=0']),
  ],
  workdir: meson.project_source_root(),
  timeout: 90,
)
subdir('arrays')
subdir('csv')
subdir('images')
subdir('tfrecord')
