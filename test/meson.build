# The references do the heavy loops. The tests themselves only call, so optimising them would only slow the build.
test_support = static_library(
  'test_support',
  files('support/convolution.cpp', 'support/matchers.cpp', 'support/plain.cpp', 'support/reference.cpp'),
  dependencies: [reel_dep, catch2_dep],
  cpp_args: '-fno-sanitize=all', # or a sanitized run spends most of its time here
  override_options: ['optimization=3'],
  build_by_default: false,
)

programs = {
  'attention': files('nn/attention.cpp', 'nn/init.cpp'),
  'autograd': files(
    'autograd/anomaly.cpp',
    'autograd/checkpoint.cpp',
    'autograd/custom.cpp',
    'autograd/derivatives.cpp',
    'autograd/hooks.cpp',
    'autograd/programs.cpp',
  ),
  'convolution': files('nn/convolution.cpp'),
  'core': files('core/half.cpp', 'core/name_scope.cpp', 'core/print.cpp', 'core/random.cpp', 'core/tape.cpp', 'core/tensor.cpp'),
  'kernels': files(
    'kernels/convolution.cpp',
    'kernels/epilogue.cpp',
    'kernels/gemm_plan.cpp',
    'kernels/lanes.cpp',
    'kernels/loops.cpp',
    'kernels/matmul.cpp',
    'kernels/streaming.cpp',
  ),
  'nn': files('nn/modules.cpp', 'nn/optimizers.cpp', 'nn/scopes.cpp'),
  'norms': files('nn/norms.cpp'),
  'recurrent': files('nn/recurrent.cpp'),
  'runtime': files('runtime/build_info.cpp', 'runtime/memory.cpp', 'runtime/threads.cpp'),
  'single-thread': files('runtime/single_thread.cpp'),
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

# Linking with the flag makes the processor flush denormal numbers.
test(
  'fast-maths',
  executable(
    'test-fast-maths',
    'core/fast_maths.cpp',
    dependencies: [reel_dep, catch2_dep],
    cpp_args: '-ffast-math',
    link_args: '-ffast-math',
    override_options: ['optimization=1'],
  ),
)

subdir('data')
subdir('graph')
subdir('header_only')
subdir('io')
subdir('ops')
subdir('onnx')
subdir('summary')
subdir('training')
subdir('c_api')
subdir('cuda')
subdir('distributed')
