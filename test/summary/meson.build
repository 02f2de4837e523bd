test(
  'summary',
  executable(
    'test-summary',
    files('traced.cpp', 'writer.cpp'),
    dependencies: [reel_dep, catch2_dep],
    link_with: test_support,
    override_options: ['optimization=0'],
  ),
)

write_runs = executable('write-runs', 'write_runs.cpp', dependencies: reel_dep, override_options: ['optimization=0'])
test(
  'summary-tensorboard',
  python,
  args: [with_tensorflow, files('check.py'), write_runs],
  workdir: meson.project_source_root(),
  timeout: 180,
)

test(
  'profiling',
  executable(
    'test-profiling',
    files('profiler.cpp', 'table.cpp'),
    dependencies: [reel_dep, catch2_dep],
    override_options: ['optimization=0'],
  ),
)
