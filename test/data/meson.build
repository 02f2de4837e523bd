data_tests = executable(
  'test-data',
  files('mnist.cpp', 'pipelines.cpp'),
  dependencies: [reel_dep, catch2_dep],
  override_options: ['optimization=0'],
)
test('data', data_tests)
