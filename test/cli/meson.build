foreach name : ['specs', 'runs', 'data', 'downloads', 'examples']
  test(
    'command-' + name,
    find_program('python3'),
    args: ['-B', files('check_' + name + '.py'), reel_command],
    timeout: 120,
  )
endforeach
foreach name, peer : {'layers': 'torch', 'export': 'onnx'}
  test(
    'command-' + name,
    find_program('python3'),
    args: ['-m', 'tools.with_peer', peer, files('check_' + name + '.py'), reel_command],
    workdir: meson.project_source_root(),
    timeout: 120,
  )
endforeach
if with_cuda
  test(
    'command-cuda',
    find_program('python3'),
    args: ['-B', files('check_gpu.py'), reel_command],
    depends: emulated_libraries,
    kwargs: emulated,
  )
endif
if with_mpi
  test(
    'command-ranks',
    find_program('python3'),
    args: ['-B', files('check_ranks.py'), reel_command, mpirun.full_path()],
    is_parallel: false,
    timeout: 120,
  )
endif
