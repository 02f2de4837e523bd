# The references do the heavy loops. The tests themselves only call, so optimising them would only slow the build.
test_support = static_library(
  'test_support',
  files('support/matchers.cpp', 'support/plain.cpp', 'support/reference.cpp'),
  dependencies: [reel_dep, catch2_dep],
  override_options: ['optimization=3'],
  build_by_default: false,
)

programs = {
  'kernels': files('kernels/loops.cpp', 'kernels/matmul.cpp'),
}

foreach name, sources : programs
  program = executable(
    'test-' + name,
    sources,
    dependencies: [reel_dep, catch2_dep],
    link_with: test_support,
    override_options: ['optimization=0'],
  )
  test(name, program)
endforeach
