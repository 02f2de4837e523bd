io_tests = executable(
  'test-io',
  files('checkpoint.cpp', 'safetensors.cpp', 'xtensor.cpp'),
  dependencies: [reel_dep, catch2_dep, xtensor_dep],
  override_options: ['optimization=0'],
)
test('io', io_tests)
