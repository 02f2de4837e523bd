if not with_cuda
  test('cuda', python, args: ['-c', 'print("the CUDA Toolkit and cuDNN are not installed"); exit(77)'])
  subdir_done()
endif

cuda_tests = {
  'attention': files('attention.cpp'),
  'convolution': files('convolution.cpp'),
  'host-side': files('host_side.cpp', 'pipelines.cpp', 'summaries.cpp'),
  'indexing': files('indexing.cpp'),
  'kernels': files('kernels.cpp'),
  'losses': files('draws.cpp', 'losses.cpp'),
  'norms': files('norms.cpp'),
  'recurrent': files('recurrent.cpp'),
  'runtime': files('runtime.cpp'),
  'traces': files('traces.cpp'),
  'training': files('training.cpp'),
}

emulator = shared_module(
  'emulator',
  files(
    'emulator/cublas.cpp',
    'emulator/cudnn.cpp',
    'emulator/cudnn_graph.cpp',
    'emulator/cudnn_rnn.cpp',
    'emulator/driver.cpp',
    'emulator/graphs.cpp',
    'emulator/grid.cpp',
    'emulator/memory.cpp',
    'emulator/nvrtc.cpp',
  ),
  cpp_args: [
    cuda_headers,
    '-DREEL_EMULATOR_CXX="@0@"'.format(meson.get_compiler('cpp').cmd_array()[-1]),
    '-DREEL_EMULATOR_BUILTINS="@0@"'.format(meson.current_source_dir() / 'emulator' / 'builtins.inc'),
  ],
  build_by_default: false,
)
emulated_libraries = custom_target(
  command: [python, meson.project_source_root() / 'tools' / 'cuda' / 'emulated.py', emulator, 'touch', '@OUTPUT@'],
  output: 'emulated-libraries.stamp',
)
emulated_cache = meson.current_build_dir() / 'emulated-cache'
emulated = {
  'env': {'LD_LIBRARY_PATH': meson.current_build_dir() / 'emulated-libraries', 'XDG_CACHE_HOME': emulated_cache},
  'workdir': meson.project_source_root(),
  'timeout': 120,
}

cuda_programs = []
foreach name, sources : cuda_tests
  cuda_programs += executable(
    'test-cuda-' + name,
    sources,
    dependencies: [reel_dep, catch2_dep, xtensor_dep],
    link_with: test_support,
    override_options: ['optimization=0'],
  )
  test('cuda-' + name, cuda_programs[-1], depends: emulated_libraries, kwargs: emulated)
endforeach
alias_target('cuda-tests', cuda_programs, op_table)

test(
  'cuda-table',
  python,
  args: ['-m', 'tools.cuda.table', op_table.full_path()],
  depends: [emulated_libraries, op_table],
  protocol: 'tap',
  is_parallel: false,
  kwargs: emulated,
)
# Last, since it compiles the kernels that the others ran.
test(
  'cuda-nvrtc',
  python,
  args: ['-m', 'tools.cuda.compile_kernels', emulated_cache],
  workdir: meson.project_source_root(),
  is_parallel: false,
  priority: -1,
  timeout: 120,
)

test(
  'cuda-absent',
  executable('test-cuda-absent', 'absent.cpp', dependencies: [reel_dep, catch2_dep], link_with: test_support),
  env: {'CUDA_VISIBLE_DEVICES': ''},
)
