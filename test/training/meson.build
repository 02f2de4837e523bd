with_torch = ['-m', 'tools.with_peer', 'torch']
unoptimised = {'override_options': ['optimization=0']}

test(
  'training',
  executable(
    'test-training',
    files('checkpoints.cpp', 'groups.cpp', 'metrics.cpp', 'schedules.cpp'),
    dependencies: [reel_dep, catch2_dep],
    link_with: test_support,
    cpp_args: '-DREEL_TEST_SOURCES="@0@"'.format(meson.current_source_dir()),
    kwargs: unoptimised,
  ),
)

resumable = executable('resumable', 'resumable.cpp', dependencies: reel_dep, kwargs: unoptimised)
test('training-resume', python, args: [files('check_resume.py'), resumable])

layer_runs = executable('layer_runs', 'layer_runs.cpp', dependencies: reel_dep, kwargs: unoptimised)
optimizer_runs = executable('optimizer_runs', 'optimizer_runs.cpp', dependencies: reel_dep, kwargs: unoptimised)
workload_steps = executable(
  'workload_steps',
  'workload_steps.cpp',
  dependencies: [reel_dep, cli11_dep, json_dep],
  kwargs: unoptimised,
)
foreach name, check : {
  'layers': [files('check_layers.py'), layer_runs],
  'optimizers': [files('check_optimizers.py'), optimizer_runs],
  'workloads': [files('check_workloads.py'), workload_steps],
  'workloads-f64': [files('check_workloads.py'), workload_steps, '--dtype', 'f64'],
}
  test(
    'training-@0@-peer'.format(name),
    python,
    args: [with_torch, check],
    workdir: meson.project_source_root(),
    timeout: 180,
  )
endforeach

# For tools/checks/long_run.py.
executable('long-run', 'long_run.cpp', dependencies: reel_dep, build_by_default: false)
