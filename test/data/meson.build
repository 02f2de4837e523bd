data_tests = executable(
  'test-data',
  files('mnist.cpp', 'pipelines.cpp'),
  dependencies: [reel_dep, catch2_dep],
  override_options: ['optimization=0'],
)
test('data', data_tests)

python = find_program('python3')
with_tensorflow = ['-m', 'tools.with_tensorflow']
subdir('arrays')
subdir('csv')
subdir('images')
subdir('tfrecord')
