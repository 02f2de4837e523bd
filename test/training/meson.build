test(
  'training',
  executable(
    'test-training',
    files('checkpoints.cpp', 'groups.cpp', 'metrics.cpp', 'schedules.cpp'),
    dependencies: [reel_dep, catch2_dep],
    link_with: test_support,
    cpp_args: '-DREEL_TEST_SOURCES="@0@"'.format(meson.current_source_dir()),
    override_options: ['optimization=0'],
  ),
)

with_torch = ['-m', 'tools.with_peer', 'torch']

foreach name, source : {'layers': 'layer_runs', 'optimizers': 'optimizer_runs'}
  program = executable(source, source + '.cpp', dependencies: [reel_dep, json_dep], override_options: ['optimization=0'])
  test(
    'training-@0@-peer'.format(name),
    python,
    args: [with_torch, files('check_@0@.py'.format(name)), program],
    workdir: meson.project_source_root(),
    timeout: 120,
  )
endforeach

resumable = executable('resumable', 'resumable.cpp', dependencies: reel_dep, override_options: ['optimization=0'])
test('training-resume', python, args: [files('check_resume.py'), resumable])
