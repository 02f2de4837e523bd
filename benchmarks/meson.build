default_workloads = '-DREEL_WORKLOADS="@0@"'.format(meson.current_source_dir() / 'peers' / 'workloads.json')
train_step_deps = [cli11_dep, json_dep, declare_dependency(compile_args: default_workloads)]
executable('train_step', 'train_step.cpp', dependencies: [reel_dep, train_step_deps, optional_mpi_dep])
executable(
  'train_step_header_only',
  'train_step.cpp',
  dependencies: [reel_header_only_dep, train_step_deps],
  build_by_default: false,
)
executable('matmul', 'matmul.cpp', dependencies: [reel_dep, cli11_dep])
executable('gpu_ops', 'gpu_ops.cpp', dependencies: reel_dep)
executable('op_cost', 'op_cost.cpp', dependencies: reel_dep)
executable('summaries', 'summaries.cpp', dependencies: reel_dep)
executable('input_pipeline', 'input_pipeline.cpp', dependencies: [reel_dep, cli11_dep])
foreach reader : ['csv', 'tfrecord']
  executable('read_' + reader, 'readers' / reader + '.cpp', dependencies: [reel_dep, cli11_dep])
endforeach
if with_images
  executable('read_images', 'readers/images.cpp', dependencies: [reel_dep, reel_images_dep, cli11_dep])
endif
subdir('ops')
