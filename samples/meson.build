# mnist is header-only, as a newcomer's first program would be; the others link the library and build in a moment.
mnist = executable('mnist', 'mnist.cpp', dependencies: [reel_header_only_dep, cli11_dep, optional_mpi_dep])
cifar10 = executable('cifar10', 'cifar10.cpp', dependencies: [reel_dep, cli11_dep, optional_mpi_dep])
mlp = executable('mlp', 'mlp.cpp', dependencies: reel_dep)
pinn = executable('pinn', 'pinn.cpp', dependencies: [reel_dep, cli11_dep])
curve_fit = executable('curve_fit', 'curve_fit.cpp', dependencies: [reel_dep, cli11_dep])
datasets = executable('datasets', 'datasets.cpp', dependencies: reel_dep)
cifar_records = executable('cifar_records', 'cifar_records.cpp', dependencies: [reel_dep, cli11_dep])
pretrained = executable('pretrained', 'pretrained.cpp', dependencies: [reel_dep, cli11_dep])
char_lm = executable('char_lm', 'char_lm.cpp', dependencies: [reel_dep, cli11_dep])
while_function = executable('while_function', 'while_function.cpp', dependencies: reel_dep)
while_function_c = executable('while_function_c', 'while_function.c', dependencies: reel_c_dep, override_options: ['c_std=c99'])
first_program = executable('first_program', 'first_program.cpp', dependencies: reel_dep)

if with_tests
  foreach name, program : {
    'char_lm': char_lm,
    'cifar10': cifar10,
    'cifar_records': cifar_records,
    'curve_fit': curve_fit,
    'datasets': datasets,
    'first_program': first_program,
    'mlp': mlp,
    'mnist': mnist,
    'mnist_cnn': mnist,
    'pinn': pinn,
    'while_function': while_function,
    'while_function_c': while_function_c,
  }
    test('sample-' + name, find_program('python3'), args: [files('check_samples.py'), name, program])
  endforeach
  test('sample-mnist-errors', find_program('python3'), args: [files('check_samples.py'), 'mnist_errors', mnist])
  foreach name, program : with_mpi ? {'mnist_ranks': mnist, 'cifar10_ranks': cifar10} : {}
    test(
      'sample-' + name,
      find_program('python3'),
      args: [files('check_samples.py'), name, program, mpirun.full_path()],
      # Ranks wait for each other at every step, so they crawl if one has to wait for a core.
      is_parallel: false,
    )
  endforeach
  if with_cuda
    test(
      'sample-curve_fit-cuda',
      find_program('python3'),
      args: [files('check_samples.py'), 'curve_fit_on_gpu', curve_fit],
      depends: emulated_libraries,
      kwargs: emulated,
    )
  endif
  foreach model : ['resnet18', 'distilgpt2']
    test(
      'sample-pretrained-' + model,
      find_program('python3'),
      args: [with_torch, files('check_pretrained.py'), model, pretrained],
      workdir: meson.project_source_root(),
      timeout: 120,
    )
  endforeach
endif
