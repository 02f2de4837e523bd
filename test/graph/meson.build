graph_tests = files(
  'captures.cpp',
  'chains.cpp',
  'control.cpp',
  'dense_fusion.cpp',
  'layers.cpp',
  'named_runs.cpp',
  'programs.cpp',
  'saved.cpp',
  'saved_faults.cpp',
  'state.cpp',
  'text.cpp',
  'trace.cpp',
)

run_saved = executable('run-saved', 'run_saved.cpp', dependencies: reel_dep, override_options: ['optimization=0'])

test(
  'graph',
  executable(
    'test-graph',
    graph_tests,
    dependencies: [reel_dep, catch2_dep],
    link_with: test_support,
    cpp_args: '-DREEL_TEST_SOURCES="@0@"'.format(meson.current_source_dir()),
    override_options: ['optimization=0'],
  ),
  env: {'REEL_RUN_SAVED': run_saved.full_path()},
  depends: run_saved,
)
