graph_tests = files(
  'captures.cpp',
  'chains.cpp',
  'control.cpp',
  'dense_fusion.cpp',
  'layers.cpp',
  'named_runs.cpp',
  'state.cpp',
  'text.cpp',
  'trace.cpp',
)

test(
  'graph',
  executable(
    'test-graph',
    graph_tests,
    dependencies: [reel_dep, catch2_dep],
    link_with: test_support,
    override_options: ['optimization=0'],
  ),
)
