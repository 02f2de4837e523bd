if not with_mpi
  test('distributed', python, args: ['-c', 'print("Open MPI is not installed"); exit(77)'])
  subdir_done()
endif

on_every_rank = executable(
  'on_every_rank',
  files('data_parallel.cpp', 'group.cpp'),
  dependencies: [reel_distributed_dep, catch2_dep],
  kwargs: unoptimised,
)
check_ranks = ['-B', files('check_ranks.py'), mpirun.full_path(), on_every_rank]
test('distributed-one', python, args: [check_ranks, '[any]', '0', '1'], protocol: 'tap')
test('distributed-several', python, args: [check_ranks, '[any],[several]', '2', '4'], protocol: 'tap', timeout: 60)

failing = executable('failing', 'failing.cpp', dependencies: [reel_header_only_dep, mpi_dep], kwargs: unoptimised)
test('distributed-failures', python, args: ['-B', files('check_failures.py'), mpirun.full_path(), failing], protocol: 'tap')

sharding = executable('sharding', 'sharding.cpp', dependencies: reel_distributed_dep, kwargs: unoptimised)
foreach name : ['sharding', 'network']
  test('distributed-' + name, python, args: ['-B', files('check_' + name + '.py'), mpirun.full_path(), sharding], timeout: 60)
endforeach

if with_cuda and meson.get_compiler('cpp').has_header('nccl.h', args: cuda_headers)
  emulated_nccl = shared_library('nccl', 'nccl.cpp', soversion: '2', cpp_args: cuda_headers, dependencies: mpi_dep)
  test(
    'distributed-nccl',
    python,
    args: [check_ranks, '[gpu]', '2'],
    depends: [emulated_libraries, emulated_nccl],
    env: emulated['env'] + {'LD_LIBRARY_PATH': ':'.join(emulated['env']['LD_LIBRARY_PATH'], meson.current_build_dir())},
    protocol: 'tap',
    timeout: 120,
  )
else
  test('distributed-nccl', python, args: ['-c', 'print("the CUDA Toolkit, cuDNN and NCCL are not installed"); exit(77)'])
endif
